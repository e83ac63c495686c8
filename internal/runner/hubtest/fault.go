package hubtest

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"owenwork/internal/protocol"
)

// A Fault answers a request in place of the hub, which it may still ask.
type Fault func(w http.ResponseWriter, r *http.Request, hub http.Handler)

// Break makes fault answer these verbs, until it is called again with nil.
func (h *Hub) Break(fault Fault, verbs ...string) {
	h.update(func() {
		for _, verb := range verbs {
			h.faults[verb] = fault
		}
	})
}

// Times limits a fault to the first n requests.
func (f Fault) Times(n int64) Fault {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		if seen.Add(1) <= n {
			f(w, r, hub)
		} else {
			hub.ServeHTTP(w, r)
		}
	}
}

// Answer fails with an HTTP status.
func Answer(status int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		reply(w, protocol.Errorf(status, "%s", http.StatusText(status)))
	}
}

// Reply answers with a response, or a [*protocol.Error].
func Reply(response any) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { reply(w, response) }
}

// Throttle asks the caller to come back after some seconds.
func Throttle(seconds string) Fault {
	return func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		w.Header().Set("Retry-After", seconds)
		Answer(http.StatusTooManyRequests)(w, r, hub)
	}
}

// Hang never answers.
func Hang() Fault {
	return func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }
}

// LoseAnswer lets the hub act, and then fails as a gateway would.
func LoseAnswer() Fault {
	return func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		hub.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	}
}
