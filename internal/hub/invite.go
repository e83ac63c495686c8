package hub

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

const codeLifetime = 24 * time.Hour

// A principal's name becomes its account's in the credential store, so it follows the same rule.
var principalName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`) })

// CheckInvite refuses a name, role or pool that no hub would take.
func CheckInvite(req protocol.InviteRequest) error {
	switch {
	case !principalName().MatchString(req.Name):
		return badRequest("the name %q must be up to 64 letters, digits, dots, hyphens and underscores, and begin with a letter or digit", req.Name)
	case req.Name == Local.Name:
		return badRequest("the name %s stands for whoever can open the store; choose another", req.Name)
	case req.Role != "" && roleNamed(req.Role) == 0:
		return badRequest("there is no role %q; use agent, operator or admin", req.Role)
	case slices.ContainsFunc(req.Pools, func(pool string) bool { return strings.TrimSpace(pool) == "" || strings.Contains(pool, ":") }):
		return badRequest("a pool is named like a step's label: not blank, and with no colon")
	}
	return nil
}

// Invite makes a single-use code for a name. It replaces any earlier code for that name.
func (h *Hub) Invite(ctx context.Context, _ Principal, req protocol.InviteRequest) (*protocol.InviteResponse, error) {
	if err := CheckInvite(req); err != nil {
		return nil, err
	}
	role := cmp.Or(roleNamed(req.Role), Agent)
	if role == Agent && len(req.Pools) == 0 {
		req.Pools = []string{protocol.DefaultPool}
	}
	response := &protocol.InviteResponse{Reply: replyf("invited %s", req.Name), Code: newSecret("ojc_")}
	err := h.store.Update(ctx, func(tx *store.Tx) error {
		if old := tx.PrincipalNamed(req.Name); old != nil && standingOf(old, tx.Now) == active {
			return conflict("%s already has a token; choose another name, or run `owenwork hub revoke %[1]s` first", req.Name)
		}
		p := store.Principal{
			Name: req.Name, Code: hashSecret(response.Code), Role: role.String(), Pools: req.Pools, ExpiresAt: tx.Now.Add(codeLifetime),
		}
		tx.PutPrincipal(p)
		if response.Access = access(&p, tx.Now); role >= Operator {
			response.Link = newLink(tx, tx.Origin(), store.Pass{Code: p.Code})
		}
		return nil
	})
	return response, explain(err)
}

// Redeem trades a code for a token.
func (h *Hub) Redeem(ctx context.Context, req protocol.RedeemRequest) (*protocol.RedeemResponse, error) {
	if req.Code == "" {
		return nil, badRequest("code is required")
	}
	var response *protocol.RedeemResponse
	err := h.store.Update(ctx, func(tx *store.Tx) error {
		p := tx.PrincipalWithCode(hashSecret(req.Code))
		if err := redeemable(p, req.For, tx.Now); err != nil {
			return err
		}
		// owenloop tells the two kinds of token apart by their prefixes.
		token := newSecret("mcpat_")
		if roleNamed(p.Role) == Agent {
			token = newSecret("olp_")
		}
		p.Token, p.JoinedAt = hashSecret(token), tx.Now
		p.Device = protocol.Device{Hostname: clip(req.Device.Hostname, 200), Platform: clip(req.Device.Platform, 200)}
		tx.PutPrincipal(*p)
		response = &protocol.RedeemResponse{Token: token, AgentName: p.Name, Pools: p.Pools, Role: p.Role}
		return nil
	})
	return response, explain(err)
}

func redeemable(p *store.Principal, purpose string, now time.Time) error {
	if p == nil {
		return &protocol.Error{Status: http.StatusNotFound, Slug: "invalid_code", Message: "the hub has no such code"}
	}
	switch state, agent := standingOf(p, now), roleNamed(p.Role) == Agent; {
	case state == active:
		return protocol.Errorf(http.StatusGone, "the code has already been used")
	case state != invited:
		return protocol.Errorf(http.StatusGone, "the code is %s", state)
	case purpose == protocol.ForAgent && !agent:
		return conflict("the code is an %s's, and still good; redeem it with `owenwork login`", p.Role)
	case purpose == protocol.ForPerson && agent:
		return conflict("the code is an agent's, and still good; redeem it with `owenwork join`")
	}
	return nil
}

// Tokens lists who has been invited, and what became of it.
func (h *Hub) Tokens(ctx context.Context, _ Principal, _ struct{}) (*protocol.TokensResponse, error) {
	tokens := []protocol.Access{}
	err := h.store.View(ctx, func(tx *store.Tx) error {
		for _, p := range tx.Principals() {
			tokens = append(tokens, access(&p, tx.Now))
		}
		return nil
	})
	return &protocol.TokensResponse{Reply: replyf("%d token(s)", len(tokens)), Tokens: tokens}, explain(err)
}

// Revoke ends a principal's token or code, at every hub by the time it returns. Its leases then lapse
// like any silent runner's. [Local] has neither, and loses its links and sessions.
func (h *Hub) Revoke(ctx context.Context, _ Principal, req protocol.RevokeRequest) (*protocol.Ack, error) {
	ack := &protocol.Ack{Reply: replyf("revoked %s", req.Name), OK: true}
	err := h.store.Update(ctx, func(tx *store.Tx) error {
		switch p := tx.PrincipalNamed(req.Name); {
		case req.Name == Local.Name:
			ack.Reply = replyf("ended %d link(s) and session(s) of %s; `owenwork hub link` prints a new one", tx.DropLocalPasses(), req.Name)
		case p == nil:
			var names []string
			for _, p := range tx.Principals() {
				names = append(names, p.Name)
			}
			return notFound("nobody named %q has been invited%s", req.Name, suggest(req.Name, names))
		case p.RevokedAt.IsZero():
			p.RevokedAt = tx.Now
			tx.PutPrincipal(*p)
			tx.Forget(p.Name)
		default:
			ack.Reply = replyf("%s was already revoked", req.Name)
		}
		return nil
	})
	if err == nil {
		time.Sleep(trustFor)
	}
	return ack, explain(err)
}

// Where a principal stands.
const (
	invited = "invited"
	expired = "expired"
	active  = "active"
	revoked = "revoked"
)

func standingOf(p *store.Principal, now time.Time) string {
	switch {
	case !p.RevokedAt.IsZero():
		return revoked
	case p.Token != "":
		return active
	case now.After(p.ExpiresAt):
		return expired
	}
	return invited
}

func access(p *store.Principal, now time.Time) protocol.Access {
	a := protocol.Access{
		Name: p.Name, Role: p.Role, Pools: append([]string{}, p.Pools...),
		State: standingOf(p, now), JoinedAt: protocol.At(p.JoinedAt), Device: p.Device,
	}
	// The code of someone who uses only the dashboard expires, and their session does not.
	if a.State == expired && now.Before(p.SessionEnds) {
		a.State = active
	}
	if a.State == invited {
		a.ExpiresAt = protocol.At(p.ExpiresAt)
	}
	return a
}
