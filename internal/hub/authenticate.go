package hub

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"
	"time"

	"owenwork/internal/hub/store"
)

// newSecret returns a code or a token. With 130 random bits, a plain hash of it is safe to store.
func newSecret(prefix string) string { return prefix + strings.ToLower(rand.Text()) }

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Authenticate returns the principal that a token stands for.
func (h *Hub) Authenticate(ctx context.Context, token string) (Principal, error) {
	if token == "" {
		return Principal{}, unauthorized("a bearer token is required; `owenwork hub invite` on the hub gives a code for one")
	}
	return h.authenticate(ctx, hashSecret(token))
}

func (h *Hub) authenticate(ctx context.Context, hash string) (Principal, error) {
	p, trusted := h.trust.get(hash)
	if trusted {
		return p, nil
	}
	asked := time.Now()
	err := h.store.View(ctx, func(tx *store.Tx) error {
		switch stored := tx.PrincipalWithToken(hash); {
		case stored == nil:
			return unauthorized("the hub does not know this token")
		case !stored.RevokedAt.IsZero():
			return unauthorized("the token of " + stored.Name + " has been revoked")
		default:
			p = principalOf(stored)
			p.token = hash
			return nil
		}
	})
	if err == nil {
		h.trust.put(p, asked)
	}
	return p, explain(err)
}

func principalOf(stored *store.Principal) Principal {
	return Principal{Name: stored.Name, Role: roleNamed(stored.Role), Pools: stored.Pools}
}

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
