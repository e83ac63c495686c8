package api

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// stuck serves one route, which answers only when free is closed or its request's time is up.
func stuck(free <-chan struct{}) func(body string) *httptest.ResponseRecorder {
	handler := newMux([]route{{"POST /", anyone, verb(func(ctx context.Context, _ hub.Principal, _ struct{}) (any, error) {
		select {
		case <-free:
			return struct{}{}, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})}}, nil, slog.New(slog.DiscardHandler))
	return func(body string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", io.MultiReader(strings.NewReader(body)))) // of no stated length
		return w
	}
}

func wantLater(t *testing.T, w *httptest.ResponseRecorder, why string) {
	t.Helper()
	if w.Code != http.StatusServiceUnavailable || w.Header().Get("Retry-After") != "1" || !strings.Contains(w.Body.String(), why) {
		t.Errorf("got %d %v %s", w.Code, w.Header(), w.Body)
	}
}

func TestARequestThatWaitsTooLongIsToldToComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { wantLater(t, stuck(nil)("{}"), "in time") })
}

func TestLargeRequestsAreBoundedTogetherAndSmallOnesStillPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		free, large := make(chan struct{}), "{}"+strings.Repeat(" ", protocol.MaxRequest-2)
		call := stuck(free)
		var calls sync.WaitGroup
		admit := func(body string) {
			calls.Go(func() {
				if w := call(body); w.Code != http.StatusOK {
					t.Errorf("got %d %s", w.Code, w.Body)
				}
			})
			synctest.Wait()
		}
		for range maxInFlight / protocol.MaxRequest {
			admit(large)
		}
		wantLater(t, call(large), "large requests")
		admit("{}")
		close(free)
		calls.Wait()
		admit(large[:1<<20])
	})
}
