package runner

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

func TestMistakesInTheCallExitTwo(t *testing.T) {
	m := newMachine(t, hubtest.Plain)
	for args, said := range map[string]string{
		"exec":                                 "WORKFLOW/RUN is missing",
		"exec run_1":                           "write WORKFLOW/RUN",
		"exec wf_1/":                           "write WORKFLOW/RUN",
		"exec wf_1/run_1 --workflow wf_2":      "not an order of",
		"exec a/b --heartbeat-interval 0":      "--heartbeat-interval",
		"exec a/b":                             "pass --origin",
		"exec a/b --origin http://127.0.0.2":   "use https",
		"proxy --origin http://127.0.0.2":      "use https",
		"proxy":                                "pass --origin",
		"proxy extra":                          "unexpected argument",
		"proxy --workflow=":                    "--workflow is empty",
		"proxy --serve-pools=":                 "--serve-pools is empty",
		"proxy --cap -1":                       "--cap",
		"proxy --poll-interval soon":           "--poll-interval",
		"proxy --as ../x --origin " + m.origin: "--as",
	} {
		m.start(strings.Fields(args)...).expectExit(2, said)
	}
	m.env = append(m.env, "OWENWORK_TOKEN= ")
	m.proxy().expectExit(2, "set OWENWORK_TOKEN")
}

func TestExecExitsZeroOnceAFailingCommandsReceiptIsDelivered(t *testing.T) {
	m := newMachine(t, hubtest.Plain)
	m.settings(`{"hubOrigin": "` + m.origin + `/"}`)
	run := m.hub.Claim(hubtest.Command("step", `echo "token:$OWENWORK_TOKEN:$XDG_CONFIG_HOME"; exit 3`))
	m.start("exec", run.Run, "--workflow", run.Workflow).expectExit(0, "exit code 3")
	if got := m.hub.AwaitReceipt("step"); *got.ExitCode != 3 || got.OutputTail != "token::\n" {
		t.Errorf("got %+v", got)
	}
	m.exec(run).expectExit(0, "already complete")
}

func TestAHubsWordsCannotDriveTheTerminal(t *testing.T) {
	m := newMachine(t, hubtest.Plain)
	m.hub.Break(hubtest.Reply(protocol.Errorf(http.StatusForbidden, "not\x1b[2J yours")), "get_order")
	p := m.exec(m.hub.Claim(hubtest.Command("step", "true")))
	if p.expectExit(1, "ownership-error"); strings.Contains(p.stderr.String(), "\x1b") {
		t.Errorf("it printed %q", &p.stderr)
	}
}

func TestTheTokenFollowsNoRedirect(t *testing.T) {
	m := newMachine(t, hubtest.Plain)
	elsewhere := hubtest.New(t, hubtest.Plain)
	target := elsewhere.Listen().Origin
	m.hub.Break(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, target+r.URL.Path, http.StatusTemporaryRedirect)
	}, "wake")
	if m.proxy("--once").expectExit(1, "307"); elsewhere.Calls("wake") != nil {
		t.Error("it followed")
	}
}

func TestSIGTERMEndsEvenAGrandchildThatIgnoresIt(t *testing.T) {
	m := newMachine(t, hubtest.Extended)
	cue := processtest.NewCue(t)
	p := m.exec(m.hub.Claim(hubtest.Command("step", "(trap '' TERM; "+cue.Block()+") >/dev/null 2>&1 & wait")))
	cue.AwaitBegun()
	p.signal(syscall.SIGTERM).expectExit(1, "killed")
	cue.AwaitGone()
	if run := m.hub.AwaitEnd("step"); run.Release.Cause != protocol.Interrupted || run.Receipts != nil {
		t.Errorf("got %+v", run)
	}
}

func TestASecondSignalExitsAtOnce(t *testing.T) {
	m := newMachine(t, hubtest.Plain)
	m.hub.Break(hubtest.Hang(), "release")
	cue := processtest.NewCue(t)
	p := m.exec(m.hub.Claim(hubtest.Command("step", cue.Block())))
	cue.AwaitBegun()
	p.signal(syscall.SIGINT)
	m.hub.AwaitCalls("release", 1)
	p.signal(syscall.SIGINT).expectExit(130, "")
}

func TestAShellDiesWithItsExecAndIsNotRunAgain(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	m := newMachine(t, hubtest.Plain)
	cue := processtest.NewCue(t)
	run := m.hub.Claim(hubtest.Command("step", cue.Block()))
	p := m.exec(run)
	cue.AwaitBegun()
	p.kill()
	cue.AwaitGone()
	m.exec(run).expectExit(1, "rather than run twice")
}

func TestAnExecThatWasFrozenPastItsLeaseKillsItsCommand(t *testing.T) {
	m := newMachine(t, hubtest.Extended)
	m.hub.Terms.TTLMs = 3000
	cue := processtest.NewCue(t)
	run := m.hub.Claim(hubtest.Command("step", cue.Block()))
	p := m.exec(run)
	cue.AwaitBegun()
	p.signal(syscall.SIGSTOP)
	m.hub.End(run, "")
	p.signal(syscall.SIGCONT).expectExit(1, "lease-lost")
	cue.AwaitGone()
	if m.hub.Calls("submit") != nil {
		t.Error("it submitted")
	}
}

func TestABackgroundProcessDoesNotHoldBackTheReceipt(t *testing.T) {
	m := newMachine(t, hubtest.Plain)
	began := time.Now()
	m.exec(m.hub.Claim(hubtest.Command("step", "sleep 300 & echo done"))).expectExit(0, "")
	if got := m.hub.AwaitReceipt("step"); *got.ExitCode != 0 || got.OutputTail != "done\n" || time.Since(began) > 10*time.Second {
		t.Errorf("got %+v after %s", got, time.Since(began))
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func hashOfZeros(n int64) []byte {
	hash := sha256.New()
	_, _ = io.CopyN(hash, zeros{}, n)
	return hash.Sum(nil)
}

func TestAnEnormousLineIsCountedAndHashedInLittleMemory(t *testing.T) {
	const stdout, stderr = 200_000_000, 10_000_000
	m := newMachine(t, hubtest.Plain)
	p := m.exec(m.hub.Claim(hubtest.Command("step", fmt.Sprintf("head -c %d /dev/zero; head -c %d /dev/zero >&2", stdout, stderr))))
	p.expectExit(0, "")
	got, hash := m.hub.AwaitReceipt("step"), fmt.Sprintf("sha256:%x+%x", hashOfZeros(stdout), hashOfZeros(stderr))
	if got.StdoutBytes != stdout || got.StderrBytes != stderr || got.OutputHash != hash || len(got.OutputTail) != 4096 {
		t.Errorf("got %d, %d, %s and a tail of %d", got.StdoutBytes, got.StderrBytes, got.OutputHash, len(got.OutputTail))
	}
	peak := p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	if peak > 100_000_000 {
		t.Errorf("it used %d bytes", peak)
	}
}
