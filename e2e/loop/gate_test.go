package loop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func atGate(t *testing.T) (r *repo, id, request string) {
	t.Parallel()
	r = newRepo(t)
	r.write("main.go", "package main\n")
	id = r.startAt("shipping")
	return r, id, r.step(id, "pass").Get("awaiting_input").Str
}

func TestAnAgentCannotApproveItself(t *testing.T) {
	r, id, request := atGate(t)
	for _, command := range []string{
		"input respond " + request + " --approve", "input cancel " + request, "transition {work_item} shipped", "archive {work_item}",
	} {
		r.agent("owenwork " + command + " --by ada")
		r.refused("is for a person", "run", id, "--skill", "progress")
	}
	r.equal(r.state(id), "shipping")
}

func TestAnApprovalIsForTheSourceThatWasReviewed(t *testing.T) {
	r, id, request := atGate(t)
	r.write("extra.go", "package main\n")
	r.refused("the source has changed", "input", "respond", request, "--approve", "--by", "ada")
	r.equal(r.get("#.status", "input", "list"), `["pending"]`)

	// Committing changes nothing about the source, and neither does a checkout with other line endings.
	r.commit()
	clone := r.clone("-c", "core.autocrlf=true")
	clone.contains(clone.read("main.go"), "\r\n")
	clone.ok("input", "respond", clone.get("0.request_id", "input", "list"), "--approve", "--by", "ada")
	move := gjson.Parse(clone.events(id, "work_item.transitioned", `[data].#(to=="shipped")`))
	r.equal(move.Get("[gate,approved_by,identified_by]").Raw, `["human","ada","--by, unverified"]`)
	r.equal(clone.git("ls-tree", "--name-only", move.Get("source_tree").Str), "extra.go\nmain.go")
}

func TestOnlyListedApproversPassAGate(t *testing.T) {
	r, id, request := atGate(t)
	r.edit(".ox-agent/policy.yaml", "# approvers: [alice, bob]", "approvers: [ada]")
	r.refused("ask one of: ada", "input", "respond", request, "--approve", "--by", "eve")
	r.refused("ask one of: ada", "transition", id, "shipped", "--by", "eve")
	r.ok("input", "respond", request, "--approve", "--by", "ada")
}

func TestAGatedArchiveRecordsItsApprover(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.edit(".ox-agent/lifecycle/workflow.yaml", "to: archived}", "to: archived, gate: human}")
	id := r.start("Drop it")
	r.refused("Waiting for the approval IN-", "archive", id)
	r.ok("archive", id, "--by", "ada")
	r.equal(r.events(id, "work_item.archived", "data.approved_by"), "ada")
}

func TestSkippedSkillsAreJournaled(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.startAt("brainstorming")
	r.step(id, "pass")
	r.ok("advance", id)
	r.equal(r.events(id, "work_item.transitioned", "data.skipped"), ` ["ox-agent/discover-context"] ["ox-agent/adr"]`)
}

func TestAResponseMustFitItsRequest(t *testing.T) {
	r, id, approval := atGate(t)
	decision := r.get("request_id", "input", "request", "--work-item", id, "--kind", "decision", "--question", "Which?", "--option", "a,b")
	r.refused("--approve", "input", "respond", approval, "--answer", "yes", "--by", "ada")
	r.refused("--answer a", "input", "respond", decision, "--reject", "--by", "ada")
	r.refused("--answer b", "input", "respond", decision, "--answer", "c", "--by", "ada")
	r.ok("input", "respond", approval, "--reject", "--by", "ada")
	r.refused("already rejected", "input", "respond", approval, "--approve", "--by", "ada")
	r.equal(r.state(id), "shipping")
}

func TestAMoveClosesTheApprovalsItOutdates(t *testing.T) {
	r, id, first := atGate(t)
	r.ok("transition", id, "blocked")
	r.equal(r.get("status", "input", "wait", first), "cancelled")
	r.ok("unblock", id)
	r.refused("Waiting for the approval", "run", id)
	second := r.get("0.request_id", "input", "list")
	r.ok("transition", id, "shipped", "--by", "ada")
	r.equal(r.get("[status,answered_by]", "input", "wait", second), `["approved","ada"]`)
}

func TestAnOldWildcardEdgeIsNoWayRoundTheGate(t *testing.T) {
	r, id, _ := atGate(t)
	r.edit(".ox-agent/lifecycle/workflow.yaml", "to: blocked_from", `to: "*"`)
	r.ok("transition", id, "blocked")
	r.refused("it can become: shipping, archived", "transition", id, "shipped")
	r.ok("archive", id)
	r.refused("nothing else", "transition", id, "blocked")
	r.equal(r.get("moved", "archive", id), "false")
}

func TestAnApprovalStoresTheSourceAndNoneOfTheProject(t *testing.T) {
	for _, ignored := range []string{"", ".ox-agent"} {
		t.Run("ignoring "+ignored, func(t *testing.T) {
			r, id := drivable(t, "shipping", "true")
			r.write(".git/info/exclude", ignored)
			r.write(".ox-agent/notes.md", "only here")
			r.write("source.txt", "to be approved")
			r.drive(id, "waiting")
			stored := r.git("cat-file", "--batch-all-objects", "--batch")
			r.equal(fmt.Sprint(strings.Contains(stored, "to be approved"), strings.Contains(stored, "only here")), "true false")
		})
	}
}
