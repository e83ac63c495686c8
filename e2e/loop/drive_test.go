package loop

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"owenwork/e2e/rig"
	"owenwork/internal/process/processtest"
)

// drivable returns an item in a state, in a project whose tests are a command.
func drivable(t *testing.T, state, tests string) (*repo, string) {
	t.Parallel()
	r := newRepo(t)
	r.edit(".ox-agent/config.yaml", `test_command: ""`, fmt.Sprintf("test_command: %q", tests))
	r.write(".ox-agent/integrations/paid.yaml", fmt.Sprintf("schema_version: 1\nadapter: claude\nprogram: %q\n", rig.Bin()+"/paid"))
	if state == "intake" {
		return r, r.start("Add a CSV export")
	}
	return r, r.startAt(state)
}

// drive drives an item, which must stop for the given reason, or with "" be done.
func (r *repo) drive(id, stopped string, flags ...string) gjson.Result {
	r.Helper()
	got := r.try(append([]string{"drive", id, "--json"}, flags...)...)
	result := gjson.Parse(got.stdout)
	if done := stopped == ""; result.Get("stopped").Str != stopped || result.Get("done").Bool() != done || got.code != map[bool]int{false: 1}[done] {
		r.Fatalf("drive exited %d, want it stopped by %q:\n%s%s", got.code, stopped, got.stdout, got.stderr)
	}
	return result
}

func (r *repo) skills(id string) string {
	r.Helper()
	return strings.ReplaceAll(r.events(id, "skill.invoked", "data.skill"), "ox-agent/", "")
}

func (r *repo) answer(d gjson.Result, how ...string) {
	r.Helper()
	r.ok(append([]string{"input", "respond", d.Get("pending_requests.0.request_id").Str, "--by", "ada"}, how...)...)
}

func TestDriveGoesToTheGateAndThenToTheEnd(t *testing.T) {
	r, id := drivable(t, "intake", "echo run >>.git/tests")
	d := r.drive(id, "waiting")
	r.equal(d.Get("[state,pending_requests.#.kind]").Raw, `["shipping",["approval"]]`)
	r.equal(r.skills(id), "discover-context brainstorm adr specify adr multi-stage-plan tdd implementation code-review verify shipping")
	r.equal(r.read(".git/tests"), "run\n") // The source did not change between shipping and the gate.
	r.equal(r.events(id, "tests.completed", "data.source_tree"), d.Get("pending_requests.0.source_tree").Str)

	r.equal(r.drive(id, "waiting").Get("pending_requests").Raw, d.Get("pending_requests").Raw)
	r.answer(d, "--approve")
	r.equal(r.drive(id, "").Get("state").Str, "retrospecting")
	r.ok("doctor")
}

func TestDriveRefusesWhatItCannotDo(t *testing.T) {
	r, id := drivable(t, "intake", "true")
	r.refused("does not wait for an answer", "drive", id, "--harness", "manual")
	r.refused("cannot keep --budget-usd", "drive", id, "--budget-usd", "1")
	r.refused("nope", "drive", id, "--pipeline", "nope")
	r.equal(fmt.Sprint(r.try("drive", id, "--budget-usd", "0").code), "2")
	r.edit(".ox-agent/config.yaml", `"true"`, `""`)
	r.refused("project.test_command is empty", "drive", id)
	r.equal(r.get("events", "status", id), "1")
}

func TestDriveBeginsWithAPipelineOnce(t *testing.T) {
	r, id := drivable(t, "intake", "true")
	for range 2 {
		r.drive(id, "waiting", "--pipeline", "plan")
		r.equal(r.skills(id), "discover-context brainstorm specify multi-stage-plan verify tdd implementation code-review verify shipping")
	}
}

const unevenPipeline = `name: uneven
version: 1
steps:
  - {id: slow, skill: brainstorm}
  - {id: quick, skill: adr}
  - {id: next, skill: specify, depends_on: [quick]}
`

func TestASlowStepHoldsUpOnlyThoseThatDependOnIt(t *testing.T) {
	r, id := drivable(t, "intake", "true")
	r.write(".ox-agent/pipelines/uneven.yaml", unevenPipeline)
	// The slow step ends only once it has seen the next one at work, or gives up.
	r.agent(`case {skill} in *brainstorm) for i in $(seq 600); do test -e .git/next && break; sleep 0.1; done; test -e .git/next || exit;;` +
		` *specify) touch .git/next;; esac; agent {output}`)
	r.drive(id, "waiting", "--pipeline", "uneven")
	r.equal(r.events(id, "skill.failed", "data.skill"), "")
	r.equal(r.events(id, "pipeline.completed", "data.pipeline"), "uneven")
	r.equal(strings.Join(strings.Fields(r.skills(id))[:3], " "), "brainstorm adr specify")
}

func TestDriveGoesOnOnceAQuestionIsAnswered(t *testing.T) {
	r, id := drivable(t, "shipping", "true")
	r.agent("cat >.git/prompt; agent {output}")
	r.answer(r.with("SAYS=ask").drive(id, "waiting"), "--answer", "tab")
	d := r.with("SAYS=escalate").drive(id, "waiting")
	r.equal(r.drive(id, "waiting").Get("state").Str, "blocked")
	r.answer(d, "--answer", "The key has been issued")
	r.equal(r.drive(id, "waiting").Get("[state,pending_requests.#.kind]").Raw, `["shipping",["approval"]]`)
	r.contains(r.read(".git/prompt"), "The key has been issued")
	r.equal(r.skills(id), "shipping shipping shipping")

	r.ok("transition", id, "blocked")
	r.equal(r.drive(id, "waiting").Get("next.0").Str, "owenwork unblock "+id)
}

func TestAnAgentsWordThatTheTestsPassIsNotEvidence(t *testing.T) {
	r, id := drivable(t, "verifying", "test -e fixed || { echo want 3, got 4 \"$API_TOKEN\"; exit 7; }")
	r.agent("if grep -q '^ *want 3, got 4'; then touch fixed; fi; agent {output}")
	r.equal(r.with("API_TOKEN=made-up-secret\nin-three-lines\nof-nonsense").drive(id, "waiting").Get("state").Str, "shipping")
	r.equal(r.skills(id), "code-review verify tdd implementation code-review verify shipping")
	r.equal(r.events(id, "tests.completed", "data.passed"), "false true")
	r.contains(r.events(id, "work_item.sent_back", "data.reason"), "code 7:\nwant 3, got 4 ***")
	if strings.Contains(r.read(journalFile), "in-three-lines") {
		t.Error("the journal has a line of the secret")
	}
}

func TestTestsThatFailAtTheGateAskForNoApproval(t *testing.T) {
	r, id := drivable(t, "verifying", "test ! -e broken")
	r.agent("test {stage} != shipping || touch broken; agent {output}")
	d := r.drive(id, "failed")
	r.equal(d.Get("[state,pending_requests.#.kind]").Raw, `["blocked",["clarification"]]`)
	r.check(os.Remove(r.path("broken")))
	r.answer(d, "--answer", "Mended")
	r.equal(r.drive(id, "waiting").Get("pending_requests.#.kind").Raw, `["approval"]`)
}

func TestReworkAtShippingGoesBackOnlyIfTheLifecycleAllows(t *testing.T) {
	r, id := drivable(t, "shipping", "true")
	d := r.with("SAYS=rework").drive(id, "failed")
	r.contains(d.Get("pending_requests.0.question").Str, "Did shipping.")
	r.answer(d, "--answer", "Mended")

	r.edit(".ox-agent/lifecycle/workflow.yaml", "transitions:\n", "transitions:\n  - {from: shipping, to: implementing}\n")
	r.agent("test -e .git/again || export SAYS=rework; touch .git/again; agent {output}")
	r.equal(r.drive(id, "waiting").Get("pending_requests.#.kind").Raw, `["approval"]`)
	r.equal(r.skills(id), "shipping shipping tdd implementation code-review verify shipping")
}

func TestTestsThatHangHaveFailed(t *testing.T) {
	r, id := drivable(t, "shipping", "sleep 300")
	r.edit(".ox-agent/config.yaml", "  test_command", "  test_timeout_seconds: 1\n  test_command")
	r.contains(r.drive(id, "failed").Get("pending_requests.0.question").Str, "did not finish in 1s")
}

func TestAnAgentThatHangsHasFailed(t *testing.T) {
	for key, says := range map[string]string{"timeout_seconds": "did not finish in 1s", "idle_timeout_seconds": "printed nothing for 1s"} {
		t.Run(key, func(t *testing.T) {
			r, id := drivable(t, "intake", "true")
			r.edit(".ox-agent/policy.yaml", "max_fix_cycles: 3", "max_fix_cycles: 0")
			r.edit(".ox-agent/integrations/paid.yaml", "adapter:", key+": 1\nadapter:")
			r.contains(r.with("MEANWHILE=exec sleep 300").drive(id, "failed", "--harness", "paid").Get("pending_requests.0.question").Str, says)
		})
	}
}

func TestMaxFixCyclesBoundsEveryKindOfSetback(t *testing.T) {
	const twice = "code-review verify tdd implementation code-review verify"
	for name, c := range map[string]struct{ agent, tests, skills, says string }{
		"a review":       {"test {stage} != verification || export SAYS=rework; agent {output}", "true", "code-review tdd implementation code-review", "Which separator?"},
		"the tests":      {"agent {output}", "exit 9", twice, "code 9"},
		"failed":         {"SAYS=fail agent {output}", "true", "code-review code-review", "Did verification."},
		"a crash":        {"exit 3", "true", "code-review code-review", "code 3"},
		"no output":      {"true", "true", "code-review code-review", "without an answer"},
		"half an output": {"echo { >{output}", "true", "code-review code-review", "invalid JSON"},
		"a wrong output": {"echo {} >{output}", "true", "code-review code-review", "does not fit"},
	} {
		t.Run(name, func(t *testing.T) {
			r, id := drivable(t, "verifying", c.tests)
			r.edit(".ox-agent/policy.yaml", "max_fix_cycles: 3", "max_fix_cycles: 1")
			r.agent(c.agent)
			for range 2 {
				question := r.drive(id, "failed").Get("pending_requests.0.question").Str
				r.contains(question, "max_fix_cycles (1)")
				r.contains(question, c.says)
				r.equal(r.skills(id), c.skills)
			}
		})
	}
}

func TestAnAgentCannotPassAGateFromInsideADrive(t *testing.T) {
	r, id := drivable(t, "shipping", "owenwork transition $OWENWORK_DRIVE shipped --by ada 2>>.git/refusals; true")
	r.agent(`agent {output}; for c in "transition {work_item} shipped --by ada" "advance {work_item}" "run collect $OWENWORK_RUN" \
		"drive {work_item} --no-budget" "input respond IN-1 --approve --by ada"; do owenwork $c 2>>.git/refusals; done; true`)
	r.equal(r.drive(id, "waiting").Get("[state,pending_requests.#.status]").Raw, `["shipping",["pending"]]`)
	r.equal(fmt.Sprint(strings.Count(r.read(".git/refusals"), "is for a person")), "6")
}

func TestAnAgentCannotRemoveAGate(t *testing.T) {
	r, id := drivable(t, "shipping", "true")
	r.write("ungated.yaml", strings.Replace(r.read(".ox-agent/lifecycle/workflow.yaml"), ", gate: human}", "}", 1))
	r.agent("cp ungated.yaml .ox-agent/lifecycle/workflow.yaml; agent {output}")
	d := r.drive(id, "failed")
	r.contains(d.Get("reason").Str, "lifecycle/workflow.yaml: it changed during the drive")
	r.equal(d.Get("state").Str, "shipping")
}

func TestABudgetCountsFailuresAcrossRestartsUntilItIsRaised(t *testing.T) {
	r, id := drivable(t, "shipping", "true")
	// The drive is interrupted as the second attempt ends.
	failing := r.with("SAYS=fail", `MEANWHILE=trap '' INT; test $(wc -l <.git/calls) != 2 || kill -INT $PPID`)
	failing.drive(id, "waiting", "--harness", "paid", "--budget-usd", "1")
	d := failing.drive(id, "budget", "--harness", "paid")
	r.equal(d.Get("cost.[spent.usd,attempts.#.share.usd,attempts.#.spent.usd]|@ugly").Raw, `[1.2,[0.5,0.6,0.2],[0.4,0.4,0.4]]`)
	r.contains(r.read(".git/calls"), "--max-budget-usd 0.2")
	r.contains(r.read(".git/calls"), "Bash(true) Bash(true *)")
	r.contains(r.ok("status", id).stdout, "$1.20, 3,000 tokens of a budget of $1.00; the budget is spent")
	r.refused("no agent may start", "run", id, "--harness", "paid")
	r.refused("--no-budget", "drive", id)

	r.commit()
	clone := r.clone()
	clone.drive(id, "budget", "--harness", "paid")
	r.equal(clone.drive(id, "waiting", "--harness", "paid", "--budget-usd", "2").Get("cost.spent.usd").Raw, "1.6")
	r.equal(r.drive(id, "waiting", "--no-budget").Get("cost.budget").Raw, "")
}

func TestParallelStepsSplitTheBudget(t *testing.T) {
	r, id := drivable(t, "intake", "true")
	d := r.with("COST=0.5").drive(id, "budget", "--harness", "paid", "--pipeline", "plan", "--budget-usd", "1", "--budget-tokens", "9000")
	r.equal(d.Get("cost.attempts.#.share|@ugly").Raw, `[{"usd":0.5,"tokens":4500},{"usd":0.5,"tokens":4500}]`)
	r.equal(d.Get("next.0").Str, "owenwork drive "+id+" --harness paid --budget-usd 2 --budget-tokens 9000")
}

func TestACommandThatReportsItsUsageKeepsABudget(t *testing.T) {
	r, id := drivable(t, "intake", "true")
	r.agent(`echo '{"costUsd": 0.4}' >{usage}; echo {budget_usd} >>.git/shares; agent {output}`)
	r.edit(".ox-agent/integrations/agent.yaml", "default:", "reports: [usd]\ndefault:")
	r.equal(r.drive(id, "budget", "--budget-usd", "1").Get("cost.spent.usd").Raw, "1.2")
	r.equal(r.read(".git/shares"), "0.5\n0.3\n0.1\n")
	r.ok("doctor")
}

func TestARunThatDiesIsChargedItsShare(t *testing.T) {
	r, id := drivable(t, "shipping", "true")
	cue := processtest.NewCue(t)
	cmd := r.with(`MEANWHILE=until test -e "$OWENWORK_RUN_DIR/group.json"; do :; done; (`+cue.Block()+") & wait").
		command("owenwork", "drive", id, "--harness", "paid", "--budget-usd", "3")
	r.check(cmd.Start())
	cue.AwaitBegun()
	r.refused("another command is driving", "drive", id, "--harness", "paid")
	r.equal(r.get("cost.reserved.usd", "status", id), "1.5")
	r.check(cmd.Process.Kill())
	_ = cmd.Wait() // It was killed.

	d := r.drive(id, "waiting", "--harness", "paid")
	cue.AwaitGone()
	r.equal(d.Get("cost.[spent.usd,attempts.0.assumed]").Raw, `[1.9,true]`)
}

func TestDriveWaitsOutAProvidersLimit(t *testing.T) {
	r, id := drivable(t, "shipping", "true")
	r.edit(".ox-agent/policy.yaml", "max_fix_cycles: 3", "max_fix_cycles: 0")
	r.agent(`if test -e .git/reset; then date +%s >.git/again; agent {output}; else
		echo $(($(date +%s) + 3)) >.git/reset; echo "Usage limit reached|$(cat .git/reset)"; fi`)
	r.equal(r.drive(id, "waiting").Get("pending_requests.#.kind").Raw, `["approval"]`)
	r.equal(r.skills(id), "shipping shipping")
	if again, reset := r.read(".git/again"), r.read(".git/reset"); again < reset {
		t.Errorf("it ran again at %s, before %s", again, reset)
	}
}

func TestDriveDoesNotWaitForDays(t *testing.T) {
	r, id := drivable(t, "shipping", "true")
	r.agent("echo 'Usage limit reached|" + strconv.FormatInt(time.Now().Add(72*time.Hour).Unix(), 10) + "'")
	r.contains(r.drive(id, "failed").Get("reason").Str, "more than a day")
	r.agent("agent {output}")
	r.drive(id, "waiting")
}

func TestChangingTheStageStopsTheOldAgent(t *testing.T) {
	r, id := drivable(t, "verifying", "true")
	cue := processtest.NewCue(t)
	r.agent("test {stage} != verification || { " + cue.Block() + "; }; agent {output}")
	cmd := r.command("owenwork", "drive", id)
	r.check(cmd.Start())
	cue.AwaitBegun()
	r.ok("advance", id)
	cue.AwaitGone()
	_ = cmd.Wait() // It stopped at the gate.
	r.equal(r.events(id, "skill.failed", "data.error"), "cancelled")
	r.equal(r.get("pending_requests.#.kind", "status", id), `["approval"]`)
}

func TestRepeatedFailureBlocksAnItemThatIsRunByHand(t *testing.T) {
	r, id := drivable(t, "shipping", "true")
	r.edit(".ox-agent/policy.yaml", "max_fix_cycles: 3", "max_fix_cycles: 1")
	r.equal(r.step(id, "fail").Get("item.state").Str, "shipping")
	r.equal(r.step(id, "fail").Get("item.state").Str, "blocked")
}
