package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
	"owenwork/internal/runner/lease"
)

// A clockwork is a proxy in fake time, which therefore must never start a child.
type clockwork struct {
	*testing.T
	hub *hubtest.Hub
	cfg Config
}

func inFakeTime(t *testing.T, dialect hubtest.Dialect, test func(*clockwork)) {
	synctest.Test(t, func(t *testing.T) {
		hub := hubtest.New(t, dialect)
		test(&clockwork{T: t, hub: hub, cfg: Config{
			Client: protocol.NewLocalClient(hub), StateDir: t.TempDir(), CacheDir: t.TempDir(),
			Name: "box", Cap: 1, PollInterval: 5 * time.Second, Log: slog.New(slog.DiscardHandler),
		}})
	})
}

// runFor returns what Run does, and how long it really took.
func (c *clockwork) runFor(d time.Duration) (time.Duration, error) {
	p, err := New(c.cfg)
	if err != nil {
		c.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(c.Context(), d)
	defer cancel()
	began := time.Now()
	err = p.Run(ctx)
	return time.Since(began), err
}

// expectCalls runs the proxy for d, and checks how often it called each verb.
func (c *clockwork) expectCalls(d time.Duration, want map[string]int) {
	c.Helper()
	if took, err := c.runFor(d); err != nil || took != d {
		c.Errorf("got %v after %s", err, took)
	}
	for verb, n := range want {
		if got := len(c.hub.Calls(verb)); got != n {
			c.Errorf("%d calls of %s, want %d", got, verb, n)
		}
	}
}

func TestAQuietHubIsSweptOnlyNowAndThenAndAStopCutsTheWaitShort(t *testing.T) {
	inFakeTime(t, hubtest.Plain, func(c *clockwork) {
		c.expectCalls(121*time.Second, map[string]int{"wake": 25, "whats_next": 5, "presence_ping": 3})
	})
}

func TestOurHubIsNeverPolled(t *testing.T) {
	inFakeTime(t, hubtest.Extended, func(c *clockwork) {
		// The first claim, five that park, and the last one's repeat.
		c.expectCalls(121*time.Second, map[string]int{"wake": 1, "whats_next": 7})
	})
}

func TestAFailedSweepIsOwedThoughNothingChanges(t *testing.T) {
	inFakeTime(t, hubtest.Plain, func(c *clockwork) {
		c.hub.Break(hubtest.Answer(http.StatusBadGateway).Times(2), "whats_next")
		c.expectCalls(20*time.Second, map[string]int{"whats_next": 3})
	})
}

func TestIdleInstancesCostNoCalls(t *testing.T) {
	inFakeTime(t, hubtest.Plain, func(c *clockwork) {
		for i := range 50 {
			c.hub.Offer(hubtest.Step{Order: protocol.Order{Workflow: fmt.Sprint("wf_", i), Step: "waits"}, After: "never"})
		}
		c.expectCalls(time.Second, map[string]int{"whats_next": 1})
	})
}

func TestSweepsHonourRetryAfter(t *testing.T) {
	inFakeTime(t, hubtest.Plain, func(c *clockwork) {
		c.hub.Break(hubtest.Throttle("60"), "whats_next")
		c.expectCalls(61*time.Second, map[string]int{"wake": 2, "whats_next": 2})
	})
}

func TestWhatWeCannotRunIsHandedBackAndThenLeftAlone(t *testing.T) {
	for _, pinned := range []string{"", hubtest.Workflow} {
		inFakeTime(t, hubtest.Plain, func(c *clockwork) {
			c.cfg.Workflow = pinned
			conducted := hubtest.Command("conducted", "true")
			conducted.X = []byte(`{"owenwork":{"routing":"conductor"}}`)
			c.hub.Offer(hubtest.Step{Order: protocol.Order{Step: "agent"}}, conducted)
			c.expectCalls(2*othersDelay-time.Second, map[string]int{"release": 4, "workflows": 1})
		})
	}
}

func TestARevokedTokenStopsTheProxy(t *testing.T) {
	for _, verb := range []string{"wake", "whats_next", "presence_ping"} {
		inFakeTime(t, hubtest.Plain, func(c *clockwork) {
			c.hub.Break(hubtest.Answer(http.StatusUnauthorized), verb)
			if took, err := c.runFor(time.Hour); !errors.Is(err, lease.ErrUnauthorized) || took > 0 {
				c.Errorf("%s: got %v after %s", verb, err, took)
			}
		})
	}
}

func TestAHubThatNeverAnswersDoesNotHoldUpADrain(t *testing.T) {
	inFakeTime(t, hubtest.Plain, func(c *clockwork) {
		c.hub.Break(hubtest.Hang(), "whats_next", "presence_ping")
		if took, err := c.runFor(time.Second); err != nil || took > time.Second+claimGrace {
			c.Errorf("got %v after %s", err, took)
		}
	})
}

func TestAFailingStepCoolsForLongerEachTimeUntilItSucceeds(t *testing.T) {
	c, now, step := newCooling(), time.Now(), firing{"wf_1", "step", ""}
	var got []time.Duration
	for _, delivered := range []bool{false, false, false, false, false, false, true, false} {
		if c.ended(step, delivered, now); !delivered {
			got = append(got, c.retryAt(step).Sub(now))
		}
	}
	if want := "[2s 8s 30s 1m0s 1m30s 1m30s 2s]"; fmt.Sprint(got) != want || !c.retryAt(firing{"wf_1", "other", ""}).IsZero() {
		t.Errorf("got %v, want %s", got, want)
	}
}
