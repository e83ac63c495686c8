// Package api serves a hub's verbs over HTTP.
package api

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// An Authenticator returns who a bearer token stands for, or an error with status 401.
type Authenticator func(ctx context.Context, token string) (hub.Principal, error)

// OneToken knows a single token.
func OneToken(token string, p hub.Principal) Authenticator {
	return func(_ context.Context, offered string) (hub.Principal, error) {
		if subtle.ConstantTimeCompare([]byte(offered), []byte(token)) != 1 {
			return hub.Principal{}, protocol.Errorf(http.StatusUnauthorized, "the hub does not know this token")
		}
		return p, nil
	}
}

// A route is a verb, where it is served and the least role that may call it.
type route struct {
	pattern string
	role    hub.Role
	serve   handler
}

type handler func(*http.Request, hub.Principal) (any, error)

// anyone is the role of a route that takes no token.
const anyone hub.Role = 0

// Private serves h to those whom authenticate knows, and nothing to anyone else.
func Private(h *hub.Hub, authenticate Authenticator, log *slog.Logger) http.Handler {
	return newMux(routes(h), authenticate, log)
}

// Public serves h to the holders of its own tokens, and lets anyone check its
// health or redeem a code. behindProxy says that X-Forwarded-For can be believed.
func Public(h *hub.Hub, behindProxy bool, log *slog.Logger) http.Handler {
	return newMux(append(routes(h), publicRoutes(h, behindProxy)...), h.Authenticate, log)
}

func newMux(routes []route, authenticate Authenticator, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			response, err := route.call(r, authenticate)
			if err != nil {
				fail(w, r, err, log)
				return
			}
			write(w, http.StatusOK, response)
		})
	}
	return limit(mux)
}

func (route route) call(r *http.Request, authenticate Authenticator) (any, error) {
	if route.role == anyone {
		return route.serve(r, hub.Principal{})
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	p, err := authenticate(r.Context(), token)
	if err != nil {
		return nil, err
	}
	if p.Role < route.role {
		return nil, protocol.Errorf(http.StatusForbidden, "this needs the %s role, and the token has %s", route.role, p.Role)
	}
	return route.serve(r, p)
}

// verb adapts a method of the hub whose request is the JSON body. Unknown
// fields are ignored, because clients of different ages send different ones.
func verb[Request, Response any](method func(context.Context, hub.Principal, Request) (Response, error)) handler {
	return func(r *http.Request, p hub.Principal) (any, error) {
		if r.ContentLength > protocol.MaxRequest {
			return nil, tooLarge(protocol.MaxRequest)
		}
		body, err := io.ReadAll(r.Body)
		if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return nil, tooLarge(over.Limit)
		}
		if errors.Is(err, errTooMuchInFlight) || errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, protocol.Later(http.StatusServiceUnavailable, "%v", err)
		}
		var request Request
		if err == nil && len(body) > 0 {
			err = json.Unmarshal(body, &request)
		}
		if err != nil {
			return nil, protocol.Errorf(http.StatusBadRequest, "the body is not the JSON that %s takes: %v", r.URL.Path, err)
		}
		return method(r.Context(), p, request)
	}
}

func tooLarge(limit int64) error {
	return protocol.Errorf(http.StatusRequestEntityTooLarge, "the request is over the limit of %d bytes", limit)
}

func fail(w http.ResponseWriter, r *http.Request, err error, log *slog.Logger) {
	failure, ok := errors.AsType[*protocol.Error](err)
	if !ok && errors.Is(err, context.DeadlineExceeded) {
		failure = protocol.Later(http.StatusServiceUnavailable, "the hub is overloaded, and did not come to this request in time")
	} else if !ok {
		failure = protocol.Errorf(http.StatusInternalServerError, "%v", err)
	}
	if failure.Status >= http.StatusInternalServerError && r.Context().Err() == nil {
		log.Error("request failed", "path", r.URL.Path, "error", err)
	}
	if failure.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(failure.RetryAfter.Seconds()))))
	}
	write(w, failure.Status, failure)
}

func write(w http.ResponseWriter, status int, response any) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferWithin)) // in process there is no connection
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(response) // only a caller that has gone makes it fail
}
