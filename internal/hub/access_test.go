package hub_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

func (b *bench) invite(name, role string) string {
	b.Helper()
	return ok(b.hub.Invite(b.ctx, person, protocol.InviteRequest{Name: name, Role: role}))(b).Code
}

func (b *bench) redeem(code, purpose string) (*protocol.RedeemResponse, error) {
	return b.hub.Redeem(b.ctx, protocol.RedeemRequest{Code: code, For: purpose})
}

func (b *bench) revoke(name string) {
	b.Helper()
	ok(b.hub.Revoke(b.ctx, person, protocol.RevokeRequest{Name: name}))(b)
}

func TestACodeWorksOnceAndOnlyForItsKind(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		replaced, agent, admin := b.invite("box", ""), b.invite("box", ""), b.invite("root", "admin")
		b.refused(http.StatusNotFound, "no such code", second(b.redeem(replaced, "")))
		b.refused(http.StatusConflict, "owenwork join", second(b.redeem(agent, protocol.ForPerson)))
		b.refused(http.StatusConflict, "owenwork login", second(b.redeem(admin, protocol.ForAgent)))

		token := ok(b.redeem(agent, protocol.ForAgent))(b).Token
		p := ok(b.hub.Authenticate(b.ctx, token))(b)
		equal(b, fmt.Sprintln(token[:4], p.Name, p.Role, p.Pools), "olp_ box agent [default]\n")
		b.refused(http.StatusGone, "already been used", second(b.redeem(agent, "")))
		b.refused(http.StatusUnauthorized, "does not know", second(b.hub.Authenticate(b.ctx, admin)))
		b.refused(http.StatusConflict, "already has a token", second(b.hub.Invite(b.ctx, person, protocol.InviteRequest{Name: "box"})))

		b.restart(25 * time.Hour)
		b.refused(http.StatusGone, "expired", second(b.redeem(admin, "")))
		if store.IsURL(b.db) {
			return
		}
		stored := string(ok(os.ReadFile(b.db))(b))
		for _, secret := range []string{agent, admin, token} {
			equal(b, strings.Contains(stored, secret[4:]), false)
		}
	})
}

func TestRevokingEndsATokenACodeAndAParkedClaim(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		b.take("write")
		unused, token := b.invite("spare", ""), ok(b.redeem(b.invite("box", ""), ""))(b).Token
		p, parked := ok(b.hub.Authenticate(b.ctx, token))(b), make(chan error)
		go func() {
			parked <- second(b.hub.WhatsNext(b.ctx, p, protocol.WhatsNextRequest{Claim: true, WaitMs: 60_000}))
		}()
		b.pass(time.Second)

		b.revoke("box")
		b.revoke("spare")
		b.start()
		b.refused(http.StatusUnauthorized, "revoked", <-parked)
		b.offered("write")
		b.refused(http.StatusGone, "revoked", second(b.redeem(unused, "")))

		ok(b.redeem(b.invite("box", ""), ""))(b)
		b.refused(http.StatusUnauthorized, "does not know", second(b.hub.Authenticate(b.ctx, token)))
	})
}

func TestSameRunnerKeepsAnInstanceOnWhoeverClaimsFirst(t *testing.T) {
	yaml := "x: {owenwork: {sameRunner: true}}\nsteps:\n" + command("a", "", "x", "") + command("b", "", "y", "") + command("c", "x", "z", ", maxAttempts: 2")
	scenario(t, yaml, func(b *bench) {
		other := hub.Principal{Name: "other", Role: hub.Agent}
		toOther := func(req protocol.WhatsNextRequest) string {
			return steps(ok(b.hub.WhatsNext(b.ctx, other, req))(b).Orders)
		}
		first := ref(b.claim(protocol.WhatsNextRequest{})[0])
		b.restart(0)
		equal(b, toOther(protocol.WhatsNextRequest{Claim: true})+toOther(protocol.WhatsNextRequest{Workflow: b.id}), "")
		equal(b, ok(b.hub.Wake(b.ctx, other, 1))(b).Changed, false)
		ok(b.hub.Presence(b.ctx, other, protocol.PresenceRequest{Name: "elsewhere"}))(b)
		equal(b, fmt.Sprint(b.status().Runner, b.status().Unserved), "runner[default]")

		b.submit(first, "x", passed, "green closed")
		b.submit(b.offered("b", "c")[1], "z", broken, "submitted closed failed")
		equal(b, steps(<-b.park(b.ctx, protocol.WhatsNextRequest{})), "c ")

		b.start()
		equal(b, toOther(protocol.WhatsNextRequest{Claim: true, Limit: 9}), "a b ")
	})
}

func TestABundleIsServedAtTheHashThatAnOrderNames(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		b.push(mixed)
		order := b.claim(protocol.WhatsNextRequest{})[0]
		bundle := ok(b.hub.Bundle(b.ctx, runner, order.Def, order.DefDigest))(b)
		equal(b, fmt.Sprint(bundle.Version, bundle.Steps[0].Name), "1write")
		b.refused(http.StatusNotFound, "has the hash", second(b.hub.Bundle(b.ctx, runner, order.Def, "0000")))
	})
}

func TestNoHubBelievesATokenOnceItsRevocationIsAnswered(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		other := ok(hub.Open(b.ctx, hub.InBubble(b.db)))(b)
		defer other.Close()
		token := ok(b.redeem(b.invite("box", ""), ""))(b).Token
		ok(other.Authenticate(b.ctx, token))(b)
		b.revoke("box")
		b.refused(http.StatusUnauthorized, "revoked", second(other.Authenticate(b.ctx, token)))
	})
}
