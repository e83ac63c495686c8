package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"owenwork/internal/process"
	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
	"owenwork/internal/runner/state"
)

func TestWhenAChildDiesItsCommandIsKilledAndItsOrderHandedBack(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		cue := processtest.NewCue(f)
		f.hub.Offer(hubtest.Command("step", "[ $OWENWORK_RUN = run_1 ] || exit 0; (trap '' TERM; "+cue.Block()+") & wait"))
		f.run()
		cue.AwaitBegun()
		f.awaitGroup("step").Signal(syscall.SIGKILL)
		cue.AwaitGone()
		if release := f.hub.AwaitEnd("step").Release; release.Cause != protocol.Crashed {
			f.Errorf("got %+v", release)
		}
		f.hub.AwaitReceipt("step")
	})
}

// awaitGroup returns a step's record once it names the command's group, which is written a moment after the command starts.
func (f *fixture) awaitGroup(step string) state.Record {
	for {
		if record := f.record(step); record.Progress.Group.ID != 0 {
			return record
		}
		runtime.Gosched()
	}
}

func TestABusyChildOutlivesADrainAndTheNextProxyCountsIt(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		cue := f.blocking("long")
		_, drain := f.run()
		cue.AwaitBegun()
		drain()

		held, err := f.newProxy().Recover(f.Context())
		if err != nil || !slices.Equal(held, []string{"run_1"}) {
			f.Fatalf("got %q, %v", held, err)
		}
		f.hub.Offer(hubtest.Command("next", "true"))
		wakes := len(f.hub.Calls("wake"))
		f.run()
		f.hub.AwaitCalls("wake", wakes+1)
		f.expectRuns("next", 0)
		cue.Proceed()
		if long, next := f.hub.AwaitReceipt("long"), f.hub.AwaitReceipt("next"); next.StartedAt < long.FinishedAt {
			f.Error("the cap was passed")
		}
		f.expectRuns("long", 1)
	})
}

func TestAnAdoptedChildThatDiesIsSettled(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	cue := f.blocking("step")
	_, drain := f.run()
	cue.AwaitBegun()
	drain()
	f.cfg.Cap = 0
	f.run()
	f.hub.AwaitCalls("wake", 2)
	f.awaitGroup("step").Signal(syscall.SIGKILL)
	if release := f.hub.AwaitEnd("step").Release; release.Cause != protocol.Crashed {
		t.Errorf("got %+v", release)
	}
}

func TestTwoProxiesOnOneStateDirectoryLeaveEachOthersChildrenAlone(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	cue := f.blocking("first")
	f.run()
	cue.AwaitBegun()
	f.hub.Offer(hubtest.Command("second", "true"))
	second, drain := f.run()
	f.hub.AwaitReceipt("second")
	drain()
	if err := second.Interrupt(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	cue.Proceed()
	f.hub.AwaitReceipt("first")
	f.expectRuns("first", 1)
}

// strand leaves a dead child with a saved result for "step".
func (f *fixture) strand() {
	f.hub.Offer(hubtest.Command("step", "echo saved"))
	f.hub.Break(hubtest.Hang(), "submit")
	_, drain := f.run()
	f.hub.AwaitCalls("submit", 1)
	drain()
	f.kill("step")
	f.hub.Break(nil, "submit")
}

func TestRecoverDeliversADeadChildsResult(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		f.strand()
		f.hub.Break(hubtest.Answer(http.StatusBadGateway).Times(1), "submit")
		if _, err := f.newProxy().Recover(f.Context()); err == nil {
			f.Error("a failed delivery went unreported")
		}
		if held, err := f.newProxy().Recover(f.Context()); held != nil || err != nil {
			f.Fatalf("got %q, %v", held, err)
		}
		if run := f.hub.Runs("step")[0]; run.Outcome != "ok" || run.Receipts[0].OutputTail != "saved\n" {
			f.Errorf("got %+v", run)
		}
		f.expectNoRecords()
	})
}

func TestRunKeepsOfferingADeadChildsResult(t *testing.T) {
	f := newFixture(t, hubtest.Plain)
	f.strand()
	f.hub.Break(hubtest.Answer(http.StatusInternalServerError).Times(2), "submit")
	f.run()
	f.hub.AwaitReceipt("step")
	f.expectRuns("step", 1)
}

func TestAResultForARunThatIsOverIsNotOfferedForEver(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		f.strand()
		f.hub.End(f.hub.Runs("step")[0].RunRef, "")
		if _, err := f.newProxy().Recover(f.Context()); err != nil {
			f.Fatal(err)
		}
		f.expectNoRecords()
	})
}

func TestAResultGoesOnlyToItsOwnHubOrItsPinnedInstance(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	f.strand()
	f.cfg.Client = hubtest.Dial(t, f.hub.Listen())
	for _, want := range []string{"", "ok"} {
		if _, err := f.newProxy().Recover(t.Context()); err != nil || f.hub.Runs("step")[0].Outcome != want {
			t.Errorf("pinned to %q: got %v, %+v", f.cfg.Workflow, err, f.hub.Runs("step"))
		}
		f.cfg.Workflow = hubtest.Workflow
	}
}

func TestAStaleRecordIsReapedAndWhoeverHasItsPidIsLeftAlone(t *testing.T) {
	f := newFixture(t, hubtest.Plain)
	cue, survived := processtest.NewCue(t), processtest.NewCue(t)
	stranger := exec.Command("/bin/sh", "-c", cue.Block()+"; "+survived.Begin)
	stranger.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	pid := stranger.Process.Pid

	owenloops := fmt.Sprintf(`{"workflow":"wf_0","run":"old","pid":%d,"spawnedAt":%d,"kind":"exec"}`, pid, time.Now().UnixMilli())
	notARecord := filepath.Join(string(f.dir), "notes.json")
	_ = os.WriteFile(filepath.Join(string(f.dir), "old.json"), []byte(owenloops), 0o600)
	_ = os.WriteFile(notARecord, []byte("[]"), 0o600)
	slot, _ := f.newProxy().dir.NewSlot()
	ours := state.NewRecord(f.hub.Claim(hubtest.Command("step", "true")), process.ID{PID: pid}, f.cfg.Client.Origin(), "cnd_dead")
	ours.Progress.Group = process.Group{ID: pid, Proof: "OWENWORK_RUN=" + ours.Run}
	_ = slot.Reserve(ours)
	slot.Close()

	p, drain := f.run()
	f.hub.AwaitReceipt("step")
	drain()
	if err := errors.Join(p.Interrupt(t.Context(), nil), os.Remove(notARecord)); err != nil {
		t.Error(err)
	}
	f.expectNoRecords()
	cue.Proceed()
	if err := stranger.Wait(); err != nil {
		t.Errorf("the stranger ended with %v", err)
	}
}

func TestInterruptStopsTheChosenCommandsAndHandsThemBack(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	f.cfg.Cap = 2
	edited, kept := f.blocking("edited"), f.blocking("kept")
	first, drain := f.run()
	edited.AwaitBegun()
	kept.AwaitBegun()
	drain()

	expect := func(err error, want string) {
		t.Helper()
		got := fmt.Sprintf("%s,%s", f.hub.Runs("edited")[0].Release.Cause, f.hub.Runs("kept")[0].Release.Cause)
		if err != nil || got != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	}
	expect(f.newProxy().Interrupt(t.Context(), func(run string) bool { return run == f.hub.Runs("kept")[0].Run }), "interrupted,")
	edited.AwaitGone()
	expect(first.Interrupt(t.Context(), nil), "interrupted,interrupted")
	kept.AwaitGone()
	f.expectNoRecords()
}

func TestInterruptHandsBackAnOrderThatHadNoFirstContact(t *testing.T) {
	f := newFixture(t, hubtest.Extended, hubtest.Command("step", "true"))
	f.hub.Break(hubtest.Hang(), "get_order")
	p, drain := f.run()
	f.hub.AwaitCalls("get_order", 1)
	drain()
	if err := p.Interrupt(t.Context(), nil); err != nil || f.hub.Runs("step")[0].Release.Cause != protocol.Interrupted {
		t.Errorf("got %v, %+v", err, f.hub.Runs("step"))
	}
}

func TestInterruptDeliversAResultThatIsAlreadySaved(t *testing.T) {
	f := newFixture(t, hubtest.Extended, hubtest.Command("step", "true"))
	f.hub.Break(hubtest.Throttle("3600").Times(1), "submit")
	p, drain := f.run()
	f.hub.AwaitCalls("submit", 1)
	drain()
	if err := p.Interrupt(t.Context(), nil); err != nil || f.hub.Runs("step")[0].Outcome != "ok" {
		t.Errorf("got %v, %+v", err, f.hub.Runs("step"))
	}
}

func TestADrainHandsBackWhatItsLastClaimTook(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	_, drain := f.run()
	f.hub.AwaitCalls("whats_next", 2)
	f.hub.Break(hubtest.Fault(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		hubtest.LoseAnswer()(httptest.NewRecorder(), r, hub)
		hubtest.Hang()(w, r, hub)
	}).Times(1), "whats_next")
	f.hub.Offer(hubtest.Command("first", "true"), hubtest.Command("unheard", "true"))
	f.hub.Await("the claim", func() bool { return f.hub.Runs("unheard") != nil })
	drain()
	if run := f.hub.Runs("unheard")[0]; run.Outcome != "no_work" {
		t.Errorf("got %+v", run)
	}
}
