package hub

import (
	"sync"
	"time"
)

// trustFor is how long a token is believed without asking the store again. A revocation
// waits that long before it is answered, by when no hub believes the token any more.
const trustFor = 250 * time.Millisecond

// trust holds the principals that the store has vouched for since a moment less than trustFor ago.
type trust struct {
	mu      sync.Mutex
	since   time.Time
	byToken map[string]Principal
}

func (t *trust) get(token string) (Principal, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.since) >= trustFor {
		t.since, t.byToken = time.Now(), map[string]Principal{}
	}
	p, ok := t.byToken[token]
	return p, ok
}

// put takes a principal that the store was asked for at a time after a get.
func (t *trust) put(p Principal, asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !asked.Before(t.since) {
		t.byToken[p.token] = p
	}
}
