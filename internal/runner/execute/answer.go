package execute

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/state"
	"owenwork/internal/schema"
)

// An answer is an agent's output.json.
type answer struct {
	Outputs map[string]json.RawMessage
	Skip    map[string]string
	Reject  *struct{ Path, Text string }
	Ask     string
}

// readAnswer returns the requests that deliver an agent's answer. It refuses what the
// hub would, while the agent can still correct it and before any part is delivered.
func readAnswer(run protocol.RunRef, order *protocol.Order, text []byte) (*state.Answer, error) {
	var a answer
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&a); err != nil {
		if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ToLower(e.Field), "it"), e.Value)
		}
		return nil, fmt.Errorf(`it must be a JSON object with "outputs", "reject" or "ask": %w`, err)
	}
	asks, delivers := strings.TrimSpace(a.Ask) != "", len(a.Outputs)+len(a.Skip) > 0
	switch {
	case !json.Valid(text): // what follows an approval may take it back
		return nil, errors.New("it must be one JSON object, with nothing after it")
	case asks && a.Reject != nil, delivers && (asks || a.Reject != nil):
		return nil, errors.New(`give only one of "outputs", "reject" and "ask"`)
	case asks:
		return &state.Answer{Ask: &protocol.AskRequest{RunRef: run, Path: order.Owes[0].Path, Question: a.Ask}}, nil
	case a.Reject != nil:
		return rejection(run, order, a.Reject.Path, a.Reject.Text)
	case order.Judge == "":
		return a.delivery(run, order)
	// Whatever else a judge says, it may not mean approval.
	case a.Outputs == nil || delivers:
		return nil, errors.New(`a judge answers {"outputs": {}} to approve, with nothing inside, or else "reject" or "ask"`)
	}
	return &state.Answer{Submits: []protocol.SubmitRequest{{RunRef: run, Path: order.Owes[0].Path, Value: json.RawMessage(`{}`)}}}, nil
}

func rejection(run protocol.RunRef, order *protocol.Order, path, text string) (*state.Answer, error) {
	paths := slices.Sorted(maps.Keys(order.Consumes))
	if order.Judge != "" {
		paths, path = []string{order.Judge}, cmp.Or(path, order.Judge)
	}
	switch {
	case len(paths) == 0:
		return nil, errors.New("this step has no input to reject")
	case !slices.Contains(paths, path):
		return nil, fmt.Errorf("reject.path is %q; it can be %q", path, paths[:min(len(paths), 20)])
	case strings.TrimSpace(text) == "":
		return nil, errors.New("reject.text must say what is wrong")
	}
	return &state.Answer{Reject: &protocol.RejectRequest{RunRef: run, Path: path, Text: text}}, nil
}

// delivery returns the requests that pay every owed path, or all that is wrong with them.
func (a answer) delivery(run protocol.RunRef, order *protocol.Order) (*state.Answer, error) {
	var requests state.Answer
	var flaws []error
	for _, owed := range order.Owes {
		value, given := take(a.Outputs, owed)
		why, skipped := take(a.Skip, owed)
		switch {
		case given && skipped:
			flaws = append(flaws, fmt.Errorf(`%q is in both "outputs" and "skip"`, nameOf(owed)))
		case skipped:
			requests.Skips = append(requests.Skips, protocol.RejectRequest{RunRef: run, Path: owed.Path, Text: why})
		case !given:
			flaws = append(flaws, fmt.Errorf(`"outputs" lacks %q`, nameOf(owed)))
		default:
			submit, err := submission(run, owed, value)
			if err != nil {
				flaws = append(flaws, fmt.Errorf("%q: %w", nameOf(owed), err))
			}
			requests.Submits = append(requests.Submits, submit)
		}
	}
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(a.Outputs)), slices.Sorted(maps.Keys(a.Skip))) {
		flaws = append(flaws, fmt.Errorf("%.100q is not an output of this step", path))
	}
	return &requests, errors.Join(flaws[:min(len(flaws), 20)]...)
}

// take removes and returns what an answer says of an output, under any name that the agent may know it by.
func take[T any](byPath map[string]T, owed protocol.Owed) (value T, found bool) {
	for _, name := range []string{owed.Path, nameOf(owed), nameOf(owed) + "[]"} {
		if value, found = byPath[name]; found {
			delete(byPath, name)
			break
		}
	}
	return value, found
}

func submission(run protocol.RunRef, owed protocol.Owed, value json.RawMessage) (req protocol.SubmitRequest, err error) {
	var shape *schema.Schema
	if hasSchema(owed) {
		shape, _ = schema.Compile(owed.Schema) // one that only the hub can read is left to the hub
	}
	check := func(value json.RawMessage) (json.RawMessage, error) {
		object, err := protocol.Repair(value)
		if err != nil {
			return nil, err
		}
		return object, shape.Validate(object)
	}
	req = protocol.SubmitRequest{RunRef: run, Path: owed.Path, Value: json.RawMessage(`{}`)}
	switch {
	case !owed.Collection:
		req.Value, err = check(value)
		return req, err
	case json.Unmarshal(value, &req.Members) != nil || req.Members == nil:
		return req, errors.New("it is a collection, so it must be an array")
	case len(req.Members) > protocol.MaxMembers:
		return req, protocol.ErrTooMany
	}
	for i, member := range req.Members {
		if req.Members[i], err = check(member); err != nil {
			return req, fmt.Errorf("member %d: %w", i+1, err)
		}
	}
	return req, nil
}
