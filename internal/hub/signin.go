package hub

import (
	"cmp"
	"context"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

const (
	// DefaultListen is where a hub is served unless it is told otherwise.
	DefaultListen = "127.0.0.1:8787"
	// SessionLifetime is how long a browser stays signed in.
	SessionLifetime = 14 * 24 * time.Hour
)

// newLink stores a pass that works once, and returns the address that spends it.
func newLink(tx *store.Tx, origin string, pass store.Pass) string {
	secret := newSecret("owl_")
	pass.Secret, pass.ExpiresAt = hashSecret(secret), tx.Now.Add(codeLifetime)
	tx.AddPass(pass)
	return cmp.Or(origin, "http://"+DefaultListen) + "/signin?code=" + secret
}

// Announce returns a link for whoever serves the dashboard at origin. scope is the instance
// of an `up`, or "" for a served hub, whose origin then goes into the links of invitations.
func (h *Hub) Announce(ctx context.Context, origin, scope string) (link string, err error) {
	err = h.store.Update(ctx, func(tx *store.Tx) error {
		if scope == "" {
			tx.SetOrigin(origin)
		}
		link = newLink(tx, origin, store.Pass{Scope: scope})
		return nil
	})
	return link, explain(err)
}

// Link returns a link that signs a browser in as the caller.
func (h *Hub) Link(ctx context.Context, p Principal, _ struct{}) (*protocol.LinkResponse, error) {
	response := &protocol.LinkResponse{Reply: replyf("a link for %s", p.Name)}
	return response, explain(h.store.Update(ctx, func(tx *store.Tx) error {
		var pass store.Pass
		if p.token != "" {
			stored := tx.PrincipalWithToken(p.token)
			if stored == nil {
				return unauthorized("the hub does not know this token")
			}
			pass.Code = stored.Code
		}
		response.Link = newLink(tx, tx.Origin(), pass)
		return nil
	}))
}

// SignIn spends the code of a link, and returns the secret of a new session.
func (h *Hub) SignIn(ctx context.Context, code, scope string) (session string, err error) {
	// A stranger's guess must not cost a write.
	if _, err := h.bearer(ctx, code, scope, false); err != nil {
		return "", err
	}
	err = h.store.Update(ctx, func(tx *store.Tx) error {
		pass := tx.TakePass(hashSecret(code))
		if pass == nil {
			return errNoPass(false)
		}
		session = newSecret("ows_")
		pass.Secret, pass.Session, pass.ExpiresAt = hashSecret(session), true, tx.Now.Add(SessionLifetime)
		if tx.AddPass(*pass); pass.Code == "" {
			return nil
		}
		if p := tx.PrincipalWithCode(pass.Code); p != nil {
			p.SessionEnds = pass.ExpiresAt
			tx.PutPrincipal(*p)
		}
		return nil
	})
	return session, explain(err)
}

// Visitor returns the principal that a session stands for.
func (h *Hub) Visitor(ctx context.Context, session, scope string) (Principal, error) {
	return h.bearer(ctx, session, scope, true)
}

// SignOut ends a session.
func (h *Hub) SignOut(ctx context.Context, session string) error {
	return explain(h.store.Update(ctx, func(tx *store.Tx) error {
		tx.TakePass(hashSecret(session))
		return nil
	}))
}

// bearer reads the principal afresh, so that a revoke or a new invitation ends its passes at once.
func (h *Hub) bearer(ctx context.Context, secret, scope string, session bool) (p Principal, err error) {
	err = h.store.View(ctx, func(tx *store.Tx) error {
		pass := tx.Pass(hashSecret(secret))
		if pass == nil || pass.Session != session || pass.Scope != scope {
			return errNoPass(session)
		}
		if p = Local; pass.Code != "" {
			stored := tx.PrincipalWithCode(pass.Code)
			if stored == nil || !stored.RevokedAt.IsZero() {
				return unauthorized("your access has been revoked")
			}
			p = principalOf(stored)
		}
		return nil
	})
	return p, explain(err)
}

func errNoPass(session bool) error {
	if session {
		return unauthorized("this browser is not signed in")
	}
	return unauthorized("this link has been used, or has expired")
}
