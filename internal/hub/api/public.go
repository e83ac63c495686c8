package api

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

const (
	// An address may get a code wrong this many times at once, and then once in each pause.
	guessBurst = 10
	guessPause = 6 * time.Second
	// maxGuessers bounds the limiter's memory. Past it, the count starts again.
	maxGuessers = 10_000
	// maxPublicRequest is what a stranger can make the hub read.
	maxPublicRequest = 16 << 10
)

// publicRoutes are the two that take no token.
func publicRoutes(h *hub.Hub, behindProxy bool) []route {
	limiter := new(guessLimiter)
	redeem := verb(func(ctx context.Context, _ hub.Principal, req protocol.RedeemRequest) (*protocol.RedeemResponse, error) {
		return h.Redeem(ctx, req)
	})
	return []route{
		{"GET /healthz", anyone, func(r *http.Request, _ hub.Principal) (any, error) {
			if h.Healthy(r.Context()) != nil {
				return nil, protocol.Errorf(http.StatusServiceUnavailable, "the database does not answer")
			}
			return protocol.Reply{Text: "ok"}, nil
		}},
		{"POST /enroll/redeem", anyone, func(r *http.Request, p hub.Principal) (any, error) {
			guess, now := limiter.reserve(clientAddress(r, behindProxy))
			if wait := guess.DelayFrom(now); wait > 0 {
				guess.CancelAt(now)
				failure := protocol.Errorf(http.StatusTooManyRequests, "too many wrong codes from this address")
				failure.RetryAfter = wait
				return nil, failure
			}
			r.Body = http.MaxBytesReader(nil, r.Body, maxPublicRequest)
			response, err := redeem(r, p)
			if err == nil {
				guess.CancelAt(now) // a fleet behind one address may join all at once
			}
			return response, err
		}},
	}
}

type guessLimiter struct {
	mu        sync.Mutex
	byAddress map[string]*rate.Limiter
}

func (g *guessLimiter) reserve(address string) (*rate.Reservation, time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byAddress == nil || len(g.byAddress) > maxGuessers {
		g.byAddress = map[string]*rate.Limiter{}
	}
	if g.byAddress[address] == nil {
		g.byAddress[address] = rate.NewLimiter(rate.Every(guessPause), guessBurst)
	}
	now := time.Now()
	return g.byAddress[address].ReserveN(now, 1), now
}

// clientAddress believes only the last entry of X-Forwarded-For, which is the one that the proxy added.
func clientAddress(r *http.Request, behindProxy bool) string {
	if forwarded := strings.Join(r.Header.Values("X-Forwarded-For"), ","); behindProxy && forwarded != "" {
		return clip(strings.TrimSpace(forwarded[strings.LastIndexByte(forwarded, ',')+1:]))
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

func clip(address string) string { return strings.Clone(address[:min(len(address), 64)]) }
