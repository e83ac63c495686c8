package faults

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// A request is kept whole, so that it can be sent again.
type request struct {
	method, uri string
	header      http.Header
	body        []byte
}

// verb returns the name of the route.
func (r request) verb() string { return strings.TrimPrefix(r.uri, "/api/") }

type reply struct {
	status int
	header http.Header
	body   []byte
}

// A link carries a request towards a hub. After an error, there is no telling whether it arrived.
type link func(context.Context, request) (reply, error)

// A balancer sends requests to the hubs in turn. It does not notice that one is frozen.
type balancer struct {
	transport http.Transport

	mu      sync.Mutex
	origins [hubCount]string
	turn    int
}

func newBalancer(t *testing.T) *balancer {
	b := &balancer{transport: http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}
	t.Cleanup(b.transport.CloseIdleConnections)
	return b
}

// route says where a hub is, or with "" that it is down.
func (b *balancer) route(hub int, origin string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.origins[hub] = origin
}

func (b *balancer) next() (origin string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for range b.origins {
		if b.turn++; b.origins[b.turn%hubCount] != "" {
			break
		}
	}
	return b.origins[b.turn%hubCount]
}

func (b *balancer) send(ctx context.Context, r request) (reply, error) {
	origin := b.next()
	if origin == "" {
		return reply{status: http.StatusBadGateway}, nil
	}
	req, err := http.NewRequestWithContext(ctx, r.method, origin+r.uri, bytes.NewReader(r.body))
	if err != nil {
		return reply{}, err
	}
	req.Header = r.header
	resp, err := b.transport.RoundTrip(req)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, body}, err
}

// A mishap is what the network does to one exchange.
type mishap string

const (
	dropRequest  mishap = "requests dropped"
	dropReply    mishap = "replies dropped"
	delayRequest mishap = "requests delayed"
	delayReply   mishap = "replies delayed"
	repeat       mishap = "requests repeated"
	// overtaken fails at once for its sender, who tries again, and then arrives after all.
	overtaken mishap = "requests overtaken"
)

var mishaps = []mishap{dropRequest, dropReply, delayRequest, delayReply, repeat, repeat, overtaken}

// odds returns in how many such exchanges one meets a mishap. Rare requests need more than their share.
func (r request) odds() int {
	if verb := r.verb(); verb == "whats_next" || verb == "get_order" || verb == "submit" || r.method == http.MethodGet {
		return 60
	}
	return 4
}

var errDropped = errors.New("dropped")

// A relay is the network between the hubs and everyone else.
type relay struct {
	ctx     context.Context
	history *history
	next    link
	// repeats are the requests that nobody is waiting for.
	repeats sync.WaitGroup

	mu   sync.Mutex
	luck *rand.Rand
}

func newRelay(t *testing.T, h *history, next link) *relay {
	r := &relay{ctx: t.Context(), history: h, next: next}
	t.Cleanup(r.repeats.Wait)
	return r
}

// disturb has luck choose mishaps from now on. With nil there are none.
func (r *relay) disturb(luck *rand.Rand) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.luck = luck
}

func (r *relay) choose(req request) (mishap, time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.luck == nil || r.luck.IntN(req.odds()) != 0 {
		return "", 0
	}
	m := mishaps[r.luck.IntN(len(mishaps))]
	r.history.count(string(m))
	if (m == repeat || m == overtaken) && r.luck.IntN(2) == 0 { // nobody waits for it, so it can be much later
		return m, time.Duration(r.luck.Int64N(int64(2 * leaseTTL)))
	}
	return m, span(r.luck)
}

// span returns how long a fault lasts: mostly a moment, and now and then longer than a lease.
func span(luck *rand.Rand) time.Duration {
	if luck.IntN(12) == 0 {
		return leaseTTL + time.Duration(luck.Int64N(int64(leaseTTL/2)))
	}
	return time.Duration(luck.Int64N(int64(leaseTTL / 10)))
}

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var answer reply
	body, err := io.ReadAll(req.Body)
	if err == nil {
		answer, err = r.send(req.Context(), request{req.Method, req.RequestURI, req.Header, body})
	}
	if err != nil {
		panic(http.ErrAbortHandler) // which cuts the connection
	}
	maps.Copy(w.Header(), answer.header)
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // its client may have been killed
}

func (r *relay) send(ctx context.Context, req request) (reply, error) {
	m, delay := r.choose(req)
	switch m {
	case dropRequest:
		return reply{}, errDropped
	case overtaken:
		r.sendLater(req, delay)
		return reply{}, errDropped
	case repeat:
		r.sendLater(req, delay)
	case delayRequest:
		time.Sleep(delay)
	}
	answer, err := r.next(ctx, req)
	switch m {
	case dropReply:
		return reply{}, errDropped
	case delayReply:
		time.Sleep(delay)
	}
	return answer, err
}

func (r *relay) sendLater(req request, delay time.Duration) {
	r.repeats.Go(func() {
		time.Sleep(delay)
		ctx, cancel := context.WithTimeout(r.ctx, leaseTTL) // a claim would wait much longer
		defer cancel()
		_, _ = r.next(ctx, req) // only the history hears the answer
	})
}
