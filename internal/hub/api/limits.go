package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

const (
	// answerWithin is how long a request may wait its turn. It is less than a client's patience, so that it hears why.
	answerWithin = 25 * time.Second
	// transferWithin bounds reading a request, and writing a response, which a stalled client would hang.
	transferWithin = time.Minute
	// maxInFlight bounds the bytes of all the requests that are being served.
	maxInFlight = 4 * protocol.MaxRequest
)

var errTooMuchInFlight = errors.New("the hub is overloaded with large requests")

// limit gives each request a deadline, and bounds their sizes, one by one and together.
func limit(next http.Handler) http.Handler {
	var inFlight atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		within := answerWithin
		if r.URL.Path == "/api/whats_next" {
			within += hub.MaxWait
		}
		ctx, cancel := context.WithTimeout(r.Context(), within)
		defer cancel()
		body := &countedBody{ReadCloser: http.MaxBytesReader(w, r.Body, protocol.MaxRequest), all: &inFlight}
		defer func() { inFlight.Add(-body.own) }()
		r = r.WithContext(ctx)
		r.Body = body
		next.ServeHTTP(w, r)
	})
}

// A countedBody counts bytes as they come, since a request need not say its length.
type countedBody struct {
	io.ReadCloser
	own int64
	all *atomic.Int64
}

func (b *countedBody) Read(p []byte) (int, error) {
	const small = 64 << 10 // a heartbeat always gets through
	n, err := b.ReadCloser.Read(p)
	if b.own += int64(n); b.all.Add(int64(n)) > maxInFlight && b.own > small {
		return n, errTooMuchInFlight
	}
	return n, err
}
