package loop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"owenwork/internal/process/processtest"
)

// answered returns a run whose agent has written a passing output, and that output's path.
func (r *repo) answered(id string) (run, output string) {
	r.Helper()
	result := gjson.Parse(r.get("@this", "run", id))
	return result.Get("run_id").Str, result.Get("output").Str
}

func TestAnEscalatedSkillRunsAgainAfterUnblock(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	r.equal(r.step(id, "escalate").Get("[status,item.state,item.blocked_from]").Raw, `["collected","blocked","discovering"]`)
	r.ok("unblock", id)
	r.equal(r.step(id, "fail").Get("[skill,status]").Raw, `["ox-agent/discover-context","failed"]`)
	r.equal(r.step(id, "pass").Get("[skill,item.state]").Raw, `["ox-agent/discover-context","brainstorming"]`)
}

func TestReworkStopsAtMaxFixCycles(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.edit(".ox-agent/policy.yaml", "max_fix_cycles: 3", "max_fix_cycles: 1")
	id := r.start("Export")
	for range 2 { // Unblocking starts the count again.
		r.equal(r.step(id, "rework").Get("item.state").Str, "discovering")
		r.equal(r.step(id, "rework").Get("item.state").Str, "blocked")
		r.contains(r.ok("input", "list").stdout, "max_fix_cycles (1)")
		r.ok("unblock", id)
	}
}

func TestEveryDispatchIsGuardedAlike(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	for _, move := range [][]string{{"transition", id, "blocked"}, {"archive", id}} {
		state := r.get("state", move...)
		for _, args := range [][]string{{"run", id}, {"run", id, "--skill", "tdd"}, {"run", id, "--pipeline", "plan"}, {"review", id}, {"ship", id}} {
			r.refused("is "+state, args...)
		}
	}
	r.equal(r.events(id, "skill.", "type"), "")
}

func TestAPendingRunIsReusedOrCancelled(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	first := r.get("run_id", "run", id, "--harness", "manual")
	r.equal(r.get("run_id", "run", id, "--harness", "manual"), first)
	r.refused("no output yet", "run", "collect", first)

	r.commit()
	clone := r.clone()
	clone.equal(clone.step(id, "pass").Get("run_id").Str, first)

	r.ok("run", "cancel", first)
	r.refused("cancelled", "run", "collect", first)
	r.agent("echo once >>count") // It takes the work away, and answers later.
	second := r.get("run_id", "run", id)
	r.ok("run", id)
	r.equal(r.read("count"), "once\n")
	r.equal(r.get("#.run_id", "run", "pending"), `["`+second+`"]`)
}

func TestARunThatItsItemLeftBehindSaysSo(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	run := r.get("run_id", "run", id, "--harness", "manual")
	r.ok("advance", id)
	r.refused("has moved on", "run", "collect", run)
}

func TestAPipelineRunsSideBySideWithinTheLimit(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.edit(".ox-agent/policy.yaml", "max_parallel_agents: 4", "max_parallel_agents: 2")
	r.write(".ox-agent/pipelines/wide.yaml", "name: wide\nversion: 1\nsteps: [{id: a, skill: adr}, {id: b, skill: tdd}, {id: c, skill: verify}]\n")
	// Neither end of a named pipe opens without the other, so these finish only if they overlap.
	r.check(syscall.Mkfifo(r.path("meeting"), 0o600))
	r.agent("case {skill} in */adr) echo >meeting;; */tdd) cat meeting;; esac; agent {output}")
	id := r.start("Export")
	r.equal(r.get("steps.#.state", "run", id, "--pipeline", "wide"), `["dispatched","dispatched","queued"]`)
	r.equal(r.get("steps.#.state", "run", id), `["pending","pending","queued"]`)
	r.ok("run", "collect", r.get("0.run_id", "run", "pending"))
	r.equal(r.get("steps.#.state", "run", id), `["done","pending","dispatched"]`)
}

func TestAPlainRunContinuesThePipelineThatAsked(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	for _, run := range gjson.Parse(r.get("runs.#.run_id", "run", id, "--pipeline", "plan")).Array() {
		r.ok("run", "collect", run.Str)
	}
	r.ok("input", "respond", r.step(id, "ask").Get("awaiting_input").Str, "--answer", "tab", "--by", "ada")
	for _, step := range []string{"specify", "plan", "validate"} {
		r.equal(r.step(id, "pass").Get("[pipeline,step_id]").Raw, `["plan","`+step+`"]`)
	}
	r.equal(r.events(id, "pipeline.completed", "data.pipeline"), "plan")
	r.equal(r.state(id), "implementing")
	r.contains(r.ok("run", id, "--pipeline", "plan").stdout, "is complete")
	r.equal(r.step(id, "pass").Get("skill").Str, "ox-agent/tdd")
}

func TestStepsThatAskOneQuestionAllWaitForIt(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	for _, run := range gjson.Parse(r.with("SAYS=ask").get("runs.#.run_id", "run", id, "--pipeline", "plan")).Array() {
		request := r.get("awaiting_input", "run", "collect", run.Str)
		r.equal(r.get("#.request_id", "input", "list"), `["`+request+`"]`)
	}
	r.refused("Waiting for the decision", "run", id)
	r.ok("input", "respond", r.get("0.request_id", "input", "list"), "--answer", "tab", "--by", "ada")
	r.equal(r.get("runs.#.step_id", "run", id), `["discover","brainstorm"]`)
}

func TestAPipelineMovesAnItemOnlyPastItsOwnStages(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.startAt("implementing")
	finish := func(pipeline string) gjson.Result {
		r.ok("run", "collect", r.get("run_id", pipeline, id))
		return r.step(id, "pass")
	}
	r.equal(finish("review").Get("item.state").Str, "implementing")
	r.ok("advance", id)
	r.equal(finish("ship").Get("item.state").Str, "verifying")
	r.equal(finish("review").Get("item.state").Str, "shipping")
	r.equal(finish("ship").Get("item.pending_requests.#.kind").Raw, `["approval"]`)
}

func TestAFailedAdapterLeavesOneOutcome(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	r.agent(" ")
	r.refused("agent.yaml: command is empty", "run", id)
	r.agent("exit 3")
	r.refused("exited with code 3", "run", id)
	r.agent("agent {output} && owenwork run collect $OWENWORK_RUN; exit 4")
	r.refused("exited with code 4", "run", id)

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	r.write("hook.yaml", "adapter: webhook\nendpoint: "+server.URL+"\n")
	r.refused("the webhook at", "run", id, "--harness", "hook.yaml")

	r.equal(r.events(id, "skill.", "type"), "skill.invoked skill.failed skill.invoked skill.completed skill.invoked skill.failed")
	r.equal(r.get("#", "run", "pending"), "0")
}

func TestASyncWebhooksReplyIsCollected(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	_, output := r.answered(r.start("Sample"))
	reply := gjson.Parse(r.read(output))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Replace(reply.Raw, reply.Get("invocation_id").Str, "a1", 1))
	}))
	defer server.Close()
	r.write(".ox-agent/integrations/hook.yaml", "adapter: webhook\nmode: sync\nendpoint: "+server.URL+"\n")
	r.equal(r.step(r.start("Export"), "pass", "--harness", "hook").Get("[adapter,status]").Raw, `["webhook","collected"]`)
}

func TestAnInterruptedDispatchEndsItsAgent(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id, cue := r.start("Export"), processtest.NewCue(t)
	r.agent(cue.Block())
	cmd := r.command("owenwork", "run", id)
	r.check(cmd.Start())
	cue.AwaitBegun()
	r.equal(r.get("reused", "run", id), "true") // The item is not locked, and no second agent starts.
	r.check(cmd.Process.Signal(os.Interrupt))
	cue.AwaitGone()
	if cmd.Wait() == nil {
		t.Error("the command succeeded")
	}
	r.equal(r.events(id, "skill.failed", "data.error"), "the run was interrupted")
}

func TestGivingUpARunStopsItsAgent(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"cancel", "archive"} {
		r := newRepo(t)
		id, cue := r.start("Export"), processtest.NewCue(t)
		r.agent("trap 'echo tidy >left; exit' TERM; (" + cue.Block() + ") & wait")
		cmd := r.command("owenwork", "run", id)
		r.check(cmd.Start())
		cue.AwaitBegun()
		if how == "cancel" {
			r.ok("run", "cancel", r.get("0.run_id", "run", "pending"))
		} else {
			r.ok("archive", id)
		}
		r.equal(r.read("left"), "tidy\n")
		cue.AwaitGone()
		if cmd.Wait() == nil {
			t.Error("the command succeeded")
		}
		r.equal(r.events(id, "skill.failed", "data.error"), "cancelled")
	}
}

func TestCancellingAStepLeavesTheOthersAtWork(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id, first, second := r.start("Export"), processtest.NewCue(t), processtest.NewCue(t)
	r.agent("case {stage} in discovery) " + first.Block() + ";; *) " + second.Block() + ";; esac; agent {output}")
	cmd := r.command("owenwork", "run", id, "--pipeline", "plan")
	r.check(cmd.Start())
	first.AwaitBegun()
	second.AwaitBegun()
	r.ok("run", "cancel", r.get("0.run_id", "run", "pending"))
	first.AwaitGone()
	second.Proceed()
	_ = cmd.Wait() // One of its runs was cancelled.
	r.equal(r.get("[step_id,status]", "run", "collect", r.get("0.run_id", "run", "pending")), `["brainstorm","collected"]`)
}

func TestAnAgentThatStashesTheJournalIsReported(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.agent("agent {output}; git stash -q")
	r.commit()
	id := r.start("Export")
	r.refused("while the agent worked", "run", id)
	r.git("stash", "pop")
	r.equal(r.get("status", "run", "collect", r.get("0.run_id", "run", "pending")), "collected")
}

func TestAnUnfinishedOutputStaysCollectable(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	run, output := r.answered(r.start("Export"))
	whole := r.read(output)
	for text, says := range map[string]string{
		"":         "still pending",
		whole[:40]: "output.json:2: invalid JSON",
		strings.Replace(whole, run, "run_1793898830958_248664", 1): "answers run_1793898830958_248664",
	} {
		r.write(output, text)
		r.refused(says, "run", "collect", run)
	}
	r.write(output, "\ufeff"+strings.ReplaceAll(whole, "\n", "\r\n"))
	r.equal(r.get("status", "run", "collect", run), "collected")
}

func TestAWrongOutputFailsItsRun(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	for _, artifact := range []string{`"src/*.go"`, `"../x"`, `{"path": "a./b"}`, `"a\u0007"`, `7`, fmt.Sprintf("%q", r.path("x"))} {
		run, output := r.answered(id)
		r.edit(output, `"artifacts": []`, `"artifacts": ["./fine.md", `+artifact+`]`)
		r.refused("/artifacts/1", "run", "collect", run)
		r.refused("its status is failed", "run", "collect", run)
	}
	if strings.Contains(r.read(journalFile), r.dir) {
		t.Error("the journal has an absolute path")
	}
}

func TestTheNextAttemptIsToldWhyTheLastFailed(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	run, output := r.answered(id)
	r.edit(output, `"artifacts": []`, `"artifacts": ["*.go"]`)
	r.refused("/artifacts/0", "run", "collect", run)
	r.contains(gjson.Get(r.read(r.get("packet", "run", id)), "context.last_error").Str, "/artifacts/0")
}

func TestSecretsStayOutOfWhatIsCommitted(t *testing.T) {
	t.Parallel()
	r := newRepo(t).with("DEPLOY_TOKEN=made-up-secret")
	run, output := r.answered(r.start("Export"))
	r.edit(output, "Did", "Used made-up-secret in")
	r.equal(r.get("summary", "run", "collect", run), "Used *** in discovery.")
	r.commit()
	r.equal(r.exec("git", "grep", "made-up-secret").stdout, "")
}

func TestAPasswordThatIsAlsoAWordFailsNoRun(t *testing.T) {
	t.Parallel()
	r := newRepo(t).with("POSTGRES_PASSWORD=postgres", "SAYS=ask")
	run, output := r.answered(r.start("Export"))
	r.edit(output, `"artifacts": []`, `"artifacts": ["store/postgres.go"]`)
	r.edit(output, `separator?", "options": ["comma"`, `postgres?", "options": ["postgres"`)
	r.equal(r.get("item.pending_requests.0.[question,options]", "run", "collect", run), `["Which ***?",["***","tab"]]`)
}

func TestAnItemStandsForItsOnePendingRun(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Add a CSV export")
	r.refused("has no pending run", "run", "collect", "add-a-csv")
	r.refused("there is no run nothing", "run", "collect", "nothing")

	run := r.get("run_id", "run", id, "--harness", "manual")
	r.equal(r.get("run_id", "run", "cancel", "add-a-csv"), run)

	r.ok("run", id, "--harness", "manual")
	r.ok("run", id, "--harness", "manual", "--skill", "adr")
	r.refused("more than one pending run", "run", "cancel", id)
}
