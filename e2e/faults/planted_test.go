package faults

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"owenwork/internal/protocol"
)

// A bug wraps the hubs, so that to the history and to everyone else it is theirs.
type bug func(hubs link) link

func TestTheCheckerCatchesAPlantedBug(t *testing.T) {
	for _, planted := range []struct {
		name     string
		bug      bug
		workflow string
		breaks   promise
	}{
		{"a submit is acknowledged and not stored", forgetFirstSubmit, "chain", durable},
		{"a repeated start makes another instance", startTwice, "chain", once},
		{"a lapsed holder's submit is taken", takeStaleSubmit, "stale", fenced},
		{"one retry runs an irreversible step twice", retryTwice, "doomed", atMostOne},
		{"a step is held and nobody is told why", dropReasons, "doomed", ends},
		{"a retry is acknowledged and not stored", forgetRetry, "doomed", durable},
		{"a member takes the place of another", repeatMember, "stream", once},
		{"a command leaves a process behind", nil, "stray", tidy},
	} {
		t.Run(planted.name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, sqliteFile(t), nil, planted.bug)
			if planted.breaks == tidy {
				c.linger = time.Second
				defer os.Remove(filepath.Join(c.dir, "stay"))
			}
			calm := make(chan struct{})
			close(calm)
			c.operate(calm, slices.Values([]string{planted.workflow}))
			violations := c.finish().check()
			if !slices.ContainsFunc(violations, func(v violation) bool { return v.promise == planted.breaks }) {
				t.Errorf("want a violation of %q, got %q", planted.breaks, violations)
			}
			t.Log(violations)
		})
	}
}

var green = reply{status: http.StatusOK, body: encode(protocol.SubmitResponse{Outcome: protocol.Green, Closed: true})}

func forgetFirstSubmit(hubs link) link {
	var first sync.Once
	return func(ctx context.Context, req request) (reply, error) {
		forget := false
		if req.verb() == "submit" {
			first.Do(func() { forget = true })
		}
		if forget {
			return green, nil
		}
		return hubs(ctx, req)
	}
}

// startTwice acts as a hub would that ignored the id of a request which the network had repeated.
func startTwice(hubs link) link {
	return func(ctx context.Context, req request) (reply, error) {
		if req.verb() == "start_run" {
			twin := req
			twin.body = encode(protocol.StartRequest{Name: decode[protocol.StartRequest](req.body).Name})
			_, _ = hubs(ctx, twin)
		}
		return hubs(ctx, req)
	}
}

// takeStaleSubmit stores a refused value under the run that has the order now, so the store looks sound.
func takeStaleSubmit(hubs link) link {
	var holders sync.Map
	return func(ctx context.Context, req request) (reply, error) {
		answer, err := hubs(ctx, req)
		switch r := decode[protocol.SubmitRequest](req.body); {
		case req.verb() == "get_order":
			holders.Store(r.Workflow, r.Run)
		case req.verb() == "submit" && answer.status == http.StatusConflict:
			holder, _ := holders.Load(r.Workflow)
			r.Run = holder.(string)
			req.body = encode(r)
			return hubs(ctx, req)
		}
		return answer, err
	}
}

// retryTwice forgets that it has carried out a retry, and does so again when the step has stopped once more.
func retryTwice(hubs link) link {
	var retry atomic.Pointer[request]
	return func(ctx context.Context, req request) (reply, error) {
		if req.verb() == "retry_artifact" {
			again, r := req, decode[protocol.RetryRequest](req.body)
			again.body = encode(protocol.RetryRequest{Workflow: r.Workflow, Path: r.Path})
			retry.Store(&again)
		}
		answer, err := hubs(ctx, req)
		if state := decode[protocol.Summary](answer.body).State; state != "" && state != protocol.Running {
			if again := retry.Swap(nil); again != nil {
				_, _ = hubs(ctx, *again)
				return hubs(ctx, req)
			}
		}
		return answer, err
	}
}

func forgetRetry(hubs link) link {
	return func(ctx context.Context, req request) (reply, error) {
		if req.verb() == "retry_artifact" {
			return reply{status: http.StatusOK, body: encode(protocol.Ack{OK: true})}, nil
		}
		return hubs(ctx, req)
	}
}

func repeatMember(hubs link) link {
	return func(ctx context.Context, req request) (reply, error) {
		if r := decode[protocol.SubmitRequest](req.body); req.verb() == "submit" && len(r.Members) > 1 {
			r.Members[0] = r.Members[1]
			req.body = encode(r)
		}
		return hubs(ctx, req)
	}
}

func dropReasons(hubs link) link {
	return func(ctx context.Context, req request) (reply, error) {
		answer, err := hubs(ctx, req)
		if status := decode[protocol.Status](answer.body); len(status.Steps) > 0 {
			status.Steps[0].Detail = ""
			answer = reply{status: answer.status, body: encode(status)}
		}
		return answer, err
	}
}
