package process

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"owenwork/internal/process/processtest"
)

const testMark = "MARK=of this test"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type shellRun struct {
	Exit
	err            error
	stdout, stderr bytes.Buffer
}

// startShell runs script in the background.
func startShell(ctx context.Context, t *testing.T, script string) (<-chan Group, func() *shellRun) {
	group, done := make(chan Group, 1), make(chan *shellRun, 1)
	go func() {
		r := new(shellRun)
		r.Exit, r.err = Run(ctx, Command{
			Args: []string{"/bin/sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH"), testMark}, Mark: testMark,
			Stdout: &r.stdout, Stderr: &r.stderr, Started: func(g Group) { group <- g },
		})
		done <- r
	}()
	return group, func() *shellRun {
		t.Helper()
		r := processtest.Receive(t, done, "Run to return")
		if r.err != nil {
			t.Fatal(r.err)
		}
		return r
	}
}

func TestRunReportsHowACommandEnded(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]Exit{
		"true":                  {},
		"exit 3":                {Code: 3},
		"kill -KILL $$":         {Signal: "SIGKILL"},
		"exec >&- 2>&-; exit 4": {Code: 4},
		"read line || exit 5":   {Code: 5},
	} {
		_, wait := startShell(t.Context(), t, script)
		if got := wait().Exit; got != want {
			t.Errorf("%s: got %+v, want %+v", script, got, want)
		}
	}
}

func TestRunKeepsBothStreamsWhole(t *testing.T) {
	t.Parallel()
	_, wait := startShell(t.Context(), t, "head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero; echo end")
	if r := wait(); r.stdout.Len() != 200004 || r.stderr.Len() != 300000 {
		t.Errorf("got %d and %d bytes", r.stdout.Len(), r.stderr.Len())
	}
}

func TestABackgroundProcessDoesNotHoldBackTheResult(t *testing.T) {
	t.Parallel()
	for name, background := range map[string]string{
		"with the pipes":    "sleep 300",
		"without the pipes": "sleep 300 >/dev/null 2>&1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cue := processtest.NewCue(t)
			_, wait := startShell(t.Context(), t, cue.Begin+"; "+background+" & echo done")
			if r := wait(); r.Exit != (Exit{}) || r.stdout.String() != "done\n" {
				t.Errorf("got %+v and %q", r.Exit, &r.stdout)
			}
			cue.AwaitGone()
		})
	}
}

func TestAProcessThatLeftTheGroupIsNeitherAwaitedNorKilled(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("perl"); err != nil {
		t.Skip("perl is the portable way to leave a group")
	}
	inner, outer := processtest.NewCue(t), processtest.NewCue(t)
	alive := processtest.NewCue(t)
	_, wait := startShell(t.Context(), t,
		`perl -e 'setpgrp; exec @ARGV' sh -c "`+inner.Block()+"; "+alive.Begin+`" & `+outer.Wait+"; echo done")
	inner.AwaitBegun()
	outer.Proceed()
	began := time.Now()
	if r := wait(); r.Exit != (Exit{}) || r.stdout.String() != "done\n" || time.Since(began) > 10*time.Second {
		t.Errorf("got %+v and %q after %s", r.Exit, &r.stdout, time.Since(began))
	}
	inner.Proceed()
	alive.AwaitGone()
}

func TestStoppingLetsACommandCleanUp(t *testing.T) {
	t.Parallel()
	cue := processtest.NewCue(t)
	ctx, stop := context.WithCancel(t.Context())
	_, wait := startShell(ctx, t, "trap 'echo tidied; exit 0' TERM; ("+cue.Block()+") & wait")
	cue.AwaitBegun()
	stop()
	if r := wait(); r.Exit != (Exit{Stopped: true}) || r.stdout.String() != "tidied\n" {
		t.Errorf("got %+v and %q", r.Exit, &r.stdout)
	}
}

func TestADescendantThatIgnoresSIGTERMIsKilledAfterTheGrace(t *testing.T) {
	t.Parallel()
	cue := processtest.NewCue(t)
	ctx, stop := context.WithCancel(t.Context())
	_, wait := startShell(ctx, t, "(trap '' TERM; "+cue.Block()+") >/dev/null 2>&1 & wait")
	cue.AwaitBegun()
	stop()
	if r := wait(); r.Exit != (Exit{Signal: "SIGTERM", Stopped: true}) {
		t.Errorf("got %+v", r.Exit)
	}
	cue.AwaitGone()
}

func TestAGroupIsKilledOnlyWithProofThatItIsOurs(t *testing.T) {
	t.Parallel()
	cue, survived := processtest.NewCue(t), processtest.NewCue(t)
	started, wait := startShell(t.Context(), t, cue.Block()+"; "+survived.Block())
	cue.AwaitBegun()
	group := <-started

	Group{ID: group.ID}.Kill()
	Group{ID: group.ID, Proof: "MARK=of another"}.Kill()
	ID{PID: group.ID}.Signal(syscall.SIGKILL)
	ID{PID: group.ID, Birth: "another boot"}.Signal(syscall.SIGKILL)
	cue.Proceed()
	survived.AwaitBegun()

	group.Kill()
	if r := wait(); r.Signal != "SIGKILL" {
		t.Errorf("got %+v", r.Exit)
	}
}

func TestOutputQuotesWhatAFailingHelperSaid(t *testing.T) {
	t.Parallel()
	if out, err := Output(t.Context(), "/", []byte("in "), "sh", "-c", "cat; pwd"); err != nil || string(out) != "in /\n" {
		t.Errorf("got %q, %v", out, err)
	}
	_, err := Output(t.Context(), "", nil, "sh", "-c", `printf 'no\033[2J' >&2; exit 1`)
	if err == nil || !strings.Contains(err.Error(), `"no\x1b[2J"`) {
		t.Errorf("got %q", err)
	}
}
