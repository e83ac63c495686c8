package lease

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

// A fixture is one claimed run, in fake time, with a wall clock that can be moved alone.
type fixture struct {
	*testing.T
	hub  *hubtest.Hub
	cfg  Config
	skew atomic.Int64
}

func inBubble(t *testing.T, dialect hubtest.Dialect, test func(*fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, hub: hubtest.New(t, dialect)}
		step := hubtest.Command("step", "true")
		step.Owes = []protocol.Owed{{Path: "a"}, {Path: "b"}}
		f.cfg = Config{
			Claim: Claim{Client: protocol.NewLocalClient(f.hub), Run: f.hub.Claim(step)},
			Log:   slog.New(slog.DiscardHandler),
			Now:   func() time.Time { return time.Now().Add(time.Duration(f.skew.Load())) },
		}
		test(f)
	})
}

func (f *fixture) hold() context.Context {
	l, err := Acquire(f.Context(), f.cfg)
	if err != nil {
		f.Fatal(err)
	}
	held, stop := l.Hold(f.Context())
	f.Cleanup(stop)
	return held
}

// after lets d pass, and then expects the lease to have ended with want, or with nil to be held.
func (f *fixture) after(held context.Context, d time.Duration, want error) {
	f.Helper()
	time.Sleep(d)
	synctest.Wait()
	if got := context.Cause(held); !errors.Is(got, want) {
		f.Fatalf("after a further %s: got %v, want %v", d, got, want)
	}
}

func (f *fixture) outage(fault hubtest.Fault) { f.hub.Break(fault, "heartbeat", "get_order") }

func (f *fixture) beats() int { return len(f.hub.Calls("heartbeat")) }

func TestFirstContactTellsHowARunEnded(t *testing.T) {
	for outcome, want := range map[string]error{
		"ok": ErrCompleted, "failed": ErrCompleted, "no_work": ErrReleased, "released": ErrReleased, "": ErrLost,
	} {
		inBubble(t, hubtest.Plain, func(f *fixture) {
			f.hub.End(f.cfg.Run, outcome)
			if _, err := Acquire(f.Context(), f.cfg); !errors.Is(err, want) {
				f.Errorf("outcome %q: got %v, want %v", outcome, err, want)
			}
		})
	}
}

func TestARefusalEndsTheLeaseAtOnce(t *testing.T) {
	for status, want := range map[int]error{401: ErrUnauthorized, 403: ErrForbidden, 404: ErrLost} {
		inBubble(t, hubtest.Plain, func(f *fixture) {
			held := f.hold()
			f.outage(hubtest.Answer(status))
			f.after(held, DefaultInterval, want)

			began := time.Now()
			if _, err := Acquire(f.Context(), f.cfg); !errors.Is(err, want) || time.Since(began) > 0 {
				f.Errorf("first contact: got %v after %s, want %v", err, time.Since(began), want)
			}
		})
	}
}

func TestFirstContactIsTriedUntilTheOrderMustHaveLapsed(t *testing.T) {
	inBubble(t, hubtest.Plain, func(f *fixture) {
		f.outage(hubtest.Answer(503).Times(5))
		if _, err := Acquire(f.Context(), f.cfg); err != nil {
			f.Fatal(err)
		}
		f.outage(hubtest.Answer(503))
		began := time.Now()
		if _, err := Acquire(f.Context(), f.cfg); !errors.Is(err, ErrUnreachable) || time.Since(began) != contactWindow {
			f.Errorf("got %v after %s", err, time.Since(began))
		}
	})
}

func TestBeatsFallWellInsideTheLease(t *testing.T) {
	for terms, want := range map[*protocol.Lease]int{{}: 2, {TTLMs: 300_000}: 2, {TTLMs: 30_000}: 12, {Lasting: true}: 120} {
		inBubble(t, hubtest.Extended, func(f *fixture) {
			f.hub.Terms = *terms
			f.after(f.hold(), 2*time.Minute, nil)
			if f.beats() != want {
				f.Errorf("%+v: %d beats in two minutes, want %d", terms, f.beats(), want)
			}
		})
	}
}

func TestAFailedBeatIsExplainedByAskingForTheOrder(t *testing.T) {
	for _, dialect := range hubtest.Dialects {
		for outcome, want := range map[string]error{"": ErrLost, "ok": ErrCompleted, "released": ErrReleased} {
			inBubble(t, dialect, func(f *fixture) {
				held := f.hold()
				f.hub.End(f.cfg.Run, outcome)
				f.after(held, DefaultInterval, want)
			})
		}
	}
}

func TestAnOutageEndsTheLeaseOnlyWhenItMustHaveLapsed(t *testing.T) {
	for dialect, ttl := range map[hubtest.Dialect]time.Duration{hubtest.Extended: 5 * time.Minute, hubtest.Plain: 2 * time.Hour} {
		inBubble(t, dialect, func(f *fixture) {
			held := f.hold()
			f.outage(hubtest.Answer(503))
			f.after(held, DefaultInterval+10*time.Second, nil)
			if f.beats() < 5 {
				f.Errorf("%d tries in the first ten seconds", f.beats())
			}
			f.after(held, ttl-DefaultInterval-11*time.Second, nil)
			f.after(held, time.Second, ErrUnreachable)
		})
	}
}

func TestAShortOutageIsForgotten(t *testing.T) {
	inBubble(t, hubtest.Extended, func(f *fixture) {
		held := f.hold()
		for range 3 {
			f.outage(hubtest.Answer(503))
			f.after(held, 3*time.Minute, nil)
			f.outage(nil)
			f.after(held, time.Minute, nil)
		}
	})
}

func TestALastingLeaseOutlivesAnyOutageAndAStrangersRefusal(t *testing.T) {
	inBubble(t, hubtest.Extended, func(f *fixture) {
		f.hub.Terms, f.cfg.Roaming = protocol.Lease{Lasting: true}, true
		held := f.hold()
		f.outage(hubtest.Answer(http.StatusUnauthorized))
		f.skew.Store(int64(1000 * time.Hour))
		f.after(held, 10*time.Minute, nil)
		f.outage(nil)
		f.hub.End(f.cfg.Run, "released")
		f.after(held, time.Second, ErrReleased)
	})
}

func TestAHubThatNeverAnswersDoesNotStopTheBeats(t *testing.T) {
	inBubble(t, hubtest.Extended, func(f *fixture) {
		f.hub.Terms.TTLMs = 9000
		held := f.hold()
		f.outage(hubtest.Hang().Times(2)) // a beat and its probe
		f.after(held, 8*time.Second, nil)
		if f.beats() < 2 {
			f.Errorf("%d beats", f.beats())
		}
		f.outage(hubtest.Hang())
		f.after(held, 15*time.Second, ErrUnreachable)
	})
}

func TestBeatsHonourRetryAfter(t *testing.T) {
	inBubble(t, hubtest.Plain, func(f *fixture) {
		held := f.hold()
		f.outage(hubtest.Throttle("100"))
		f.after(held, DefaultInterval+99*time.Second, nil)
		if probes := len(f.hub.Calls("get_order")) - 1; f.beats() != 1 || probes != 0 {
			f.Errorf("%d beats and %d probes", f.beats(), probes)
		}
	})
}

func TestTheLeaseIsCheckedWithinSecondsOfAClockJump(t *testing.T) {
	for _, jump := range []time.Duration{time.Hour, -time.Hour} {
		inBubble(t, hubtest.Extended, func(f *fixture) {
			held := f.hold()
			f.after(held, time.Second, nil)
			f.hub.End(f.cfg.Run, "")
			f.skew.Store(int64(jump))
			f.after(held, glance, ErrLost)
		})
	}
}

func TestTheRealClockIsReadAsWallTimeAlone(t *testing.T) {
	if now := new(Lease).now(); now.String() != now.Round(0).String() {
		t.Errorf("%s has a monotonic reading", now)
	}
}

func TestMaxLeaseEndsALeaseThatIsStillRenewed(t *testing.T) {
	inBubble(t, hubtest.Extended, func(f *fixture) {
		f.hub.Terms = protocol.Lease{Lasting: true, ExpiresInMs: 90_500}
		held := f.hold()
		f.after(held, 90*time.Second, nil)
		f.after(held, 500*time.Millisecond, ErrExpired)
	})
}

func TestPay(t *testing.T) {
	outcome := func(o protocol.Outcome, closed bool) hubtest.Fault {
		return hubtest.Reply(protocol.SubmitResponse{Outcome: o, Closed: closed})
	}
	for name, test := range map[string]struct {
		fault   hubtest.Fault
		submits int
		want    error
	}{
		"a judge's partial approval is accepted": {outcome(protocol.Approved, false), 2, nil},
		"nothing is sent once the run is closed": {outcome(protocol.Submitted, true), 1, nil},
		"a schema refusal is final":              {outcome(protocol.SchemaRejected, false), 1, ErrRejected},
		"a stale result closes the run":          {outcome(protocol.BornRejected, false), 1, ErrReleased},
		"a request too large is final":           {hubtest.Answer(413), 1, ErrRejected},
		"another's run is not ours to pay":       {hubtest.Answer(403), 1, ErrForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, hubtest.Plain, func(f *fixture) {
				f.hub.Break(test.fault, "submit")
				_, err := f.cfg.Pay(f.Context(), []string{"a", "b"}, []byte("{}"), nil)
				if submits := len(f.hub.Calls("submit")); !errors.Is(err, test.want) || submits != test.submits {
					f.Errorf("got %v after %d submits", err, submits)
				}
			})
		})
	}
}

func TestPayReturnsWhatIsStillOwed(t *testing.T) {
	inBubble(t, hubtest.Plain, func(f *fixture) {
		f.hub.Break(hubtest.Answer(503).Times(1), "submit")
		unpaid, err := f.cfg.Pay(f.Context(), []string{"a", "b"}, []byte("{}"), nil)
		if err == nil || Ended(err) || !slices.Equal(unpaid, []string{"a"}) {
			f.Errorf("got %q, %v", unpaid, err)
		}
	})
}

func TestReleaseIsTriedAfterAStopButNotForEver(t *testing.T) {
	inBubble(t, hubtest.Plain, func(f *fixture) {
		f.hub.Break(hubtest.Hang(), "release")
		stopped, stop := context.WithCancel(f.Context())
		stop()
		began := time.Now()
		if err := f.cfg.Release(stopped, protocol.Interrupted, ""); err == nil || time.Since(began) != releaseTimeout {
			f.Errorf("got %v after %s", err, time.Since(began))
		}
	})
}
