package api

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// OWENWORK_CORPUS names a folder with a directory of owenloop's examples for each of its versions.
func TestAWorkerDrivesEachOfOwenloopsExamplesToDone(t *testing.T) {
	corpus := os.Getenv("OWENWORK_CORPUS")
	if corpus == "" {
		t.Skip("OWENWORK_CORPUS is not set")
	}
	files, _ := filepath.Glob(filepath.Join(corpus, "owenloop-examples", "*", "*.yaml"))
	if len(files) == 0 {
		t.Fatal("no examples in", corpus)
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file))+"/"+filepath.Base(file), func(t *testing.T) {
			s, ctx := newServer(t), t.Context()
			client := sure(protocol.NewClient(func() (protocol.Endpoint, error) {
				return protocol.Endpoint{Origin: s.url, Token: s.tokens["operator"]}, nil
			}))
			defer client.Close()
			def := sure(workflow.Load(file))
			for _, d := range append(def.Needs(), def) {
				if response := sure(client.Publish(ctx, protocol.PublishRequest{YAML: d.Source(), Files: d.BodyFiles()})); !response.OK {
					t.Fatal(response.Error)
				}
			}
			inputs := map[string]json.RawMessage{}
			for _, input := range def.Inputs {
				inputs[input.Name] = fitting(input.Schema.JSON())
			}
			id := sure(client.Start(ctx, protocol.StartRequest{Name: def.Name, Provide: inputs})).Workflow
			for range 200 {
				for _, handout := range sure(client.WhatsNext(ctx, protocol.WhatsNextRequest{Claim: true})).Orders {
					pay(t, client, protocol.RunRef{Workflow: handout.Workflow, Run: handout.Run})
				}
				if status := sure(client.Status(ctx, id)); status.Done {
					return
				} else if status.State != protocol.Running {
					t.Fatalf("it stopped: %+v", status.Steps)
				}
			}
			t.Fatal("it never ends")
		})
	}
}

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// pay submits what a run owes until it closes, which in an exclusive group is after the first.
func pay(t *testing.T, client *protocol.Client, run protocol.RunRef) {
	t.Helper()
	for _, owed := range sure(client.GetOrder(t.Context(), protocol.ContactRequest{RunRef: run})).Order.Owes {
		req := protocol.SubmitRequest{RunRef: run, Path: owed.Path, Value: fitting(owed.Schema)}
		if owed.Collection {
			req.Value, req.Members = []byte(`{}`), []json.RawMessage{req.Value, req.Value}
		}
		if response := sure(client.Submit(t.Context(), req)); !response.Outcome.Accepted() {
			t.Fatal(response.Text)
		} else if response.Closed {
			return
		}
	}
}

// A shape is as much of a JSON Schema as the examples use.
type shape struct {
	Type                any
	Enum                []any
	Required            []string
	Properties          map[string]shape
	Items               *shape
	AnyOf               []shape
	MinItems, MinLength int
	Minimum             float64
}

func fitting(schema json.RawMessage) json.RawMessage {
	s := shape{Type: "object"}
	_ = json.Unmarshal(schema, &s) // with no schema, any object fits
	return sure(json.Marshal(s.value()))
}

func (s shape) value() any {
	if types, ok := s.Type.([]any); ok {
		s.Type = types[0]
	}
	switch {
	case len(s.Enum) > 0:
		return s.Enum[0]
	case s.Type == nil && len(s.AnyOf) > 0:
		return s.AnyOf[0].value()
	case s.Type == "string": // it passes for both a URL and an email address
		return "https://a@example.test/" + strings.Repeat("x", s.MinLength)
	case s.Type == "number", s.Type == "integer":
		return s.Minimum
	case s.Type == "boolean":
		return true
	case s.Type == "null":
		return nil
	case s.Type == "array" && s.Items == nil:
		return make([]int, s.MinItems)
	case s.Type == "array":
		return slices.Repeat([]any{s.Items.value()}, max(s.MinItems, 1))
	}
	object := map[string]any{}
	for _, name := range slices.AppendSeq(s.Required, maps.Keys(s.Properties)) {
		object[name] = s.Properties[name].value()
	}
	return object
}
