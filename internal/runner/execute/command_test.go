package execute

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

func TestAReceiptIsWhatOwenloopsRunnerWouldSend(t *testing.T) {
	f := newFixture(t, hubtest.Plain)
	const command = "echo hello; echo careful >&2; exit 3"
	got := f.receipt(hubtest.Command("say", command))
	host, _ := os.Hostname()
	want := protocol.Receipt{
		Kind: "command-receipt", Command: command, ExitCode: new(3),
		OutputHash:  "sha256:ae99e27e39fa6cda342acddf8d6caf9d1f8701ebb763bf20a7fb479d403543c0",
		StdoutBytes: 6, StderrBytes: 8, OutputTail: "hello\ncareful\n",
		StartedAt: got.StartedAt, FinishedAt: got.FinishedAt, DurationMs: int64(got.FinishedAt - got.StartedAt),
		Orchestrator: fmt.Sprint(host, ":", os.Getpid()), Workflow: hubtest.Workflow, Run: "run_1", Step: "say",
	}
	if diff := cmp.Diff(want, got); diff != "" || got.StartedAt == 0 {
		t.Error(diff)
	}
}

func TestAReceiptSaysWhyThereIsNoExitCode(t *testing.T) {
	for name, test := range map[string]struct {
		order         protocol.Order
		signal, error string
	}{
		"killed":          {protocol.Order{Command: "kill -KILL $$"}, "SIGKILL", ""},
		"missing workdir": {protocol.Order{Command: "true", Workdir: "/no/such/dir"}, "", "workdir /no/such/dir is not a directory"},
		"timeout":         {protocol.Order{Command: "sleep 300", Spec: []byte(`{"timeout":0.2}`)}, "SIGTERM", "timed out after 200ms"},
		"bad timeout":     {protocol.Order{Command: "true", Spec: []byte(`{"timeout":"soon"}`)}, "", "spec.timeout must be"},
		"unstartable":     {protocol.Order{Command: "a\x00b"}, "", "cannot start /bin/sh"},
	} {
		t.Run(name, func(t *testing.T) {
			test.order.Step = "step"
			got := newFixture(t, hubtest.Plain).receipt(hubtest.Step{Order: test.order})
			if got.ExitCode != nil || got.Signal != test.signal || !strings.Contains(got.Error, test.error) || test.error == "" && got.Error != "" {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestACommandRunsInItsWorkdirOrOursAndTheLogSaysWhich(t *testing.T) {
	f := newFixture(t, hubtest.Plain)
	ours, _ := os.Getwd()
	for workdir, want := range map[string]string{"": ours, "..": filepath.Dir(ours)} {
		step := hubtest.Command("in"+workdir, "pwd -P")
		step.Workdir = workdir
		resolved, _ := filepath.EvalSymlinks(want)
		if got := f.receipt(step).OutputTail; got != resolved+"\n" || !strings.Contains(f.log.String(), want) {
			t.Errorf("ran in %q and logged %q", got, &f.log)
		}
	}
}

func TestACommandGetsItsInputsAsDataAndNoCredentials(t *testing.T) {
	f := newFixture(t, hubtest.Plain,
		"OWENWORK_TOKEN=t", "OWENWORK_DB=postgres://u:p@db/hub", "OWENLOOP_CREDENTIAL_COMMAND=c",
		"OWENWORK_RUN=outer", "OWENWORK_KEY=an outer key", "OWENWORK_IN_OLD_X=outer", "OWENWORK_ACCOUNT=ci")
	step := hubtest.Command("step", `env | grep ^OWEN | grep -v -e _PACKET= -e _OUTPUT= | LC_ALL=C sort; cp "$OWENWORK_PACKET" "$OWENWORK_OUTPUT"`)
	step.Key = "files[2]"
	step.Consumes = map[string]json.RawMessage{
		"my-seed":  []byte(`{"text":"$(exit 1); 'an outer key'","n":1.50,"ok":true,"list":[1],"none":null,"nul":"\u0000","long":"` + strings.Repeat("x", 200_000) + `"}`),
		"build":    []byte(`{"kind":"command-receipt","exitCode":0,"payload":{"tag":"v1"}}`),
		"bare":     []byte(`{"kind":"command-receipt","exitCode":0}`),
		"files[2]": []byte(`{"name":"c.go"}`),
	}
	got := f.receipt(step)
	want := `OWENWORK_ACCOUNT=ci
OWENWORK_IN_BUILD_TAG=v1
OWENWORK_IN_MY_SEED_N=1.50
OWENWORK_IN_MY_SEED_OK=true
OWENWORK_IN_MY_SEED_TEXT=$(exit 1); 'an outer key'
OWENWORK_ITEM_NAME=c.go
OWENWORK_KEY=files[2]
OWENWORK_RUN=run_1
OWENWORK_STEP=step
OWENWORK_WORKFLOW=wf_1
`
	var packet protocol.Order
	_ = json.Unmarshal(got.Payload, &packet)
	if diff := cmp.Diff(want, got.OutputTail) + cmp.Diff(step.Consumes, packet.Consumes); diff != "" {
		t.Error(diff)
	}
}

func TestManyInputsDoNotKeepACommandFromStarting(t *testing.T) {
	fields := map[int]string{}
	for i := range 1000 {
		fields[i] = strings.Repeat("x", maxField)
	}
	value, _ := json.Marshal(fields)
	step := hubtest.Command("step", "true")
	step.Consumes = map[string]json.RawMessage{"wide": value}
	if got := newFixture(t, hubtest.Plain).receipt(step); got.Error != "" {
		t.Error(got.Error)
	}
}

func TestWhatACommandWritesIsItsPayloadOrAFailureThatSaysWhy(t *testing.T) {
	filler := func(n int) string {
		return fmt.Sprintf(`printf '{"a":"'; head -c %d /dev/zero | tr '\0' x; printf '"}'`, n)
	}
	for name, test := range map[string]struct{ script, payload, error string }{
		"object":           {`echo '{ "n": 12345678901234567890 }' >"$OUT"`, `{"n":12345678901234567890}`, ""},
		"empty":            {`echo >"$OUT"`, "", ""},
		"not JSON":         {`echo done >"$OUT"`, "", "not JSON"},
		"array":            {`echo '[1]' >"$OUT"`, "", "must be a JSON object"},
		"directory":        {`mkdir -p "$OUT/sub"`, "", "not a regular file"},
		"named pipe":       {`mkfifo "$OUT"`, "", "not a regular file"},
		"too large":        {"(" + filler(protocol.MaxValue) + `) >"$OUT"`, "", "8 MiB"},
		"too large inside": {"(" + filler(protocol.MaxValue-20) + `) >"$OUT"`, "", "8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			got := newFixture(t, hubtest.Plain).receipt(hubtest.Command("step", "OUT=$OWENWORK_OUTPUT; "+test.script))
			if string(got.Payload) != test.payload || !strings.Contains(got.Error, test.error) || test.error == "" && got.Error != "" {
				t.Errorf("got %.80s and %q", got.Payload, got.Error)
			}
		})
	}
}

func TestNoLineOfASecretReachesTheHubOrTheLog(t *testing.T) {
	lines := []string{"first made-up line", "second made-up line", "third made-up line"}
	for name, test := range map[string]struct{ script, tail, payload string }{
		"whole":   {`printf 'a %s b' "$DEPLOY_KEY"`, "a *** b", ""},
		"by byte": {`printf 'a %s b' "$DEPLOY_KEY" | dd bs=1 2>/dev/null`, "a *** b", ""},
		"by line": {`echo "$DEPLOY_KEY" | sed 's/^/> /' >&2`, "> ***\n> ***\n> ***\n", ""},
		"cut":     {`printf '%s%4070s' "$DEPLOY_KEY" b`, fmt.Sprintf("***%4070s", "b"), ""},
		"payload": {`printf '{"key":"%s"}' "$(printf '%s\n' "$DEPLOY_KEY" | sed 's/$/\\n/' | tr -d '\n')" >"$OWENWORK_OUTPUT"`, "", `{"key":"***\n"}`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, hubtest.Plain, "DEPLOY_KEY="+strings.Join(lines, "\n"))
			got := f.receipt(hubtest.Command("step", test.script+"; exit 1"))
			if got.OutputTail != test.tail || string(got.Payload) != test.payload {
				t.Errorf("got %q and %s", got.OutputTail, got.Payload)
			}
			if all := string(f.hub.Calls("submit")[0]) + f.log.String(); strings.Contains(all, "made-up") {
				t.Errorf("leaked in %s", all)
			}
		})
	}
}
