package loop

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var seeds = flag.Uint64("seeds", 4, "how many seeds each property test tries")

func forSeeds(t *testing.T, test func(*repo, *rand.Rand)) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			test(newRepo(t), rand.New(rand.NewPCG(seed, 1)))
		})
	}
}

// randomCommand returns something to do to one of the items. It may well be refused.
func (r *repo) randomCommand(random *rand.Rand, ids []string) []string {
	id := ids[random.IntN(len(ids))]
	status := gjson.Parse(r.get("@this", "status", id))
	if run := status.Get("pending_runs.0.run_id"); run.Exists() && random.IntN(3) > 0 {
		return []string{"run", "collect", run.Str}
	}
	if request := status.Get("pending_requests.0"); request.Exists() && random.IntN(2) > 0 {
		response := []string{"--answer=comma", "--answer=tab"}[random.IntN(2)]
		if request.Get("kind").Str == "approval" {
			response = "--approve"
		}
		return []string{"input", "respond", request.Get("request_id").Str, response, "--by", "ada"}
	}
	commands := [][]string{
		{"run", id}, {"run", id}, {"run", id}, {"review", id}, {"advance", id}, {"advance", id}, {"start", "More"}, {"archive", id},
		{"transition", id, "blocked"}, {"transition", id, "implementing"}, {"unblock", id}, {"state", "replay", id, "--snapshot"},
		{"input", "request", "--work-item", id, "--question", "Why?"},
	}
	return commands[random.IntN(len(commands))]
}

func (r *repo) randomWork(random *rand.Rand, ids []string, commands int) {
	for range commands {
		says := []string{"pass", "pass", "pass", "ask", "rework", "escalate", "fail"}[random.IntN(7)]
		r.with("SAYS=" + says).try(r.randomCommand(random, ids)...)
	}
}

// picture is all that a user can see of the work.
func (r *repo) picture() string {
	r.Helper()
	return r.get("@pretty", "status", "--all") + r.get("@pretty", "input", "list", "--status", "all") + r.ok("events").stdout
}

func TestBranchesMergeToOneStateEitherWay(t *testing.T) {
	forSeeds(t, func(r *repo, random *rand.Rand) {
		ids := []string{r.start("First"), r.startAt("verifying")}
		r.randomWork(random, ids, 4)
		r.commit()
		other := r.clone()
		r.randomWork(random, ids, 4)
		first := r.commit()
		r.randomWork(random, ids, 6)
		r.commit()
		r.git("branch", "work")

		if random.IntN(2) == 0 {
			other.git("fetch", "-q")
			other.git("cherry-pick", "--allow-empty", "-x", first)
		}
		other.randomWork(random, ids, 10)
		other.commit()
		other.git("branch", "theirs")

		r.git("pull", "-q", "--no-rebase", "--no-edit", other.dir, "theirs")
		other.git("pull", "-q", "--no-rebase", "--no-edit", r.dir, "work")
		r.equal(r.picture(), other.picture())
		for _, id := range ids {
			const fields = "[state,current_stage,events]"
			want := other.get(fields, "state", "replay", id, "--full")
			r.equal(r.get(fields, "state", "replay", id), want)
			status := gjson.Parse(r.get("@this", "status", id))
			r.equal(status.Get(fields).Raw, want)
			if status.Get("fork").Exists() {
				r.must("sh", "-c", status.Get("next.@reverse.0").Str)
			}
		}
		r.ok("doctor", "--fix")
	})
}

func TestContradictoryMovesAreReportedAndSettled(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.startAt("verifying")
	index := r.get("directory", "status", id) + "/index.json"
	r.edit(index, `"profile"`, `"owner": "ada", "profile"`)
	r.commit()
	r.git("checkout", "-q", "-b", "back")
	r.ok("transition", id, "implementing")
	back := r.commit()
	r.git("checkout", "-q", "main")
	r.ok("advance", id)
	r.commit()
	r.git("cherry-pick", back)
	r.git("merge", "--no-edit", "back")

	settle := "owenwork transition " + id + " implementing"
	r.contains(r.ok("status", id).stderr, settle)
	r.refused(settle, "doctor")
	r.refused(settle, "run", id)
	r.must("sh", "-c", settle)
	r.equal(r.step(id, "pass").Get("skill").Str, "ox-agent/tdd")
	r.equal(gjson.Get(r.read(index), "[state,owner]").Raw, `["implementing","ada"]`)
	r.ok("doctor")
}

func TestArchivingTheLastItemLeavesAnotherBranchsWorkAlone(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Old")
	r.commit()
	other := r.clone()
	other.step(id, "ask")
	added := other.start("New")
	other.commit()
	r.ok("archive", id)
	r.commit()
	r.git("pull", "-q", "--no-rebase", "--no-edit", other.dir)
	r.equal(r.get("#.id", "status"), `["`+added+`"]`)
}

func TestAnArchivedItemMergesWithAnotherBranchsMove(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("x") // The less of its index stays the same, the harder that is for git to follow.
	r.commit()
	other := r.clone()
	other.ok("transition", id, "blocked")
	other.commit()
	for _, command := range []string{"advance", "advance", "archive"} {
		r.ok(command, id)
	}
	r.start("x")
	r.commit()
	r.git("pull", "-q", "--no-rebase", "--no-edit", other.dir)
	r.equal(r.get("fork", "status", id), `["archived","blocked"]`)
	r.ok("archive", id)
	r.ok("doctor")
}

func TestDocumentsFollowAnItemThatAnotherBranchArchived(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.startAt("discovering")
	r.write(r.get("directory", "status", id)+"/artifacts/spec.md", "Export it.")
	r.commit()
	other := r.clone()
	other.step(id, "ask")
	other.ok("state", "replay", id, "--snapshot")
	other.write(other.get("directory", "status", id)+"/artifacts/notes.md", "Keep this.")
	other.commit()
	r.ok("archive", id)
	r.commit()
	for _, renames := range []string{"conflict", "true", "false"} {
		merged := r.clone("-c", "merge.directoryRenames="+renames)
		if merged.exec("git", "pull", "-q", "--no-rebase", "--no-edit", other.dir).code != 0 {
			// Git asks about the document, and about nothing that we generate.
			r.equal(merged.git("diff", "--name-only", "--diff-filter=U"), r.get("directory", "status", id)+"/artifacts/notes.md")
			merged.commit()
		}
		r.equal(merged.read(merged.get("directory", "status", id)+"/artifacts/notes.md"), "Keep this.")
		merged.ok("doctor")
	}
}

func TestCheckingOutAnotherCommitLeavesNothingToRepair(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	before := r.commit()
	id := r.start("Export")
	r.step(id, "pass")
	active := r.commit()
	r.ok("archive", id)
	r.commit()
	for _, commit := range []string{active, before} {
		r.git("checkout", "-q", commit)
		r.ok("doctor")
	}
}

func TestAnApprovalThatAnotherBranchOvertookHoldsNothingUp(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.startAt("shipping")
	r.commit()
	other := r.clone()
	other.refused("Waiting for the approval", "advance", id)
	other.commit()
	r.ok("transition", id, "shipped", "--by", "ada")
	r.commit()
	r.git("pull", "-q", "--no-rebase", "--no-edit", other.dir)
	r.equal(r.get("next", "status", id), `["owenwork run `+id+`"]`)
	r.ok("run", id)
	r.equal(r.get("#", "input", "list"), "0")
}

func TestClonesNeverMintTheSameID(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.commit()
	other := r.clone()
	for _, clone := range []*repo{r, other} {
		for range 50 {
			clone.ok("input", "request", "--question", "Why?", "--work-item", clone.start("The same title"))
		}
		clone.commit()
	}
	r.git("pull", "-q", "--no-rebase", "--no-edit", other.dir)
	r.equal(r.get("[#,#(events==2)#|#]", "status"), "[100,100]")
	r.equal(r.get("#", "input", "list"), "100")
	r.ok("doctor")
}

func TestCountedIDsThatCollideAreRenumbered(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	var lines string
	for i, slug := range []string{"first", "second"} {
		for j, event := range [][2]string{
			{"work_item.created", `"title":"` + slug + `","directory":".ox-agent/work/active/WI-0011-` + slug + `"`},
			{"work_item.transitioned", `"from":"intake","to":"` + []string{"discovering", "blocked"}[i] + `"`},
			{"input.requested", `"request_id":"IN-0003","kind":"clarification","question":"` + slug + `?"`},
		} {
			lines += fmt.Sprintf(`{"schema_version":1,"event_id":"evt_17938988%d%d000_abcdef","timestamp":"2026-11-05T17:13:%[1]d%[2]dZ","type":%q,"work_item_id":"WI-0011","actor":"cli","data":{%s}}`+"\n", j, i, event[0], event[1])
		}
		r.write(".ox-agent/work/active/WI-0011-"+slug+"/artifacts/spec.md", slug)
	}
	r.write(journalFile, lines)
	r.refused("doctor --fix", "status", "WI-0011")
	r.refused("WI-0011-first, WI-0011-second", "doctor")

	r.ok("doctor", "--fix")
	r.ok("doctor")
	r.equal(r.get("[id,state,pending_requests.#.question]", "status", "first"), `["WI-0011","discovering",["first?"]]`)
	r.equal(r.get("[state,pending_requests.#.question]", "status", "second"), `["blocked",["second?"]]`)
	r.equal(r.read(r.get("directory", "status", "second")+"/artifacts/spec.md"), "second")
	r.ok("input", "respond", "IN-0003", "--answer", "Because", "--by", "ada")
	r.equal(r.get("#.question", "input", "list"), `["second?"]`)
	if !strings.HasPrefix(r.read(journalFile), lines) {
		t.Error("events were rewritten")
	}
}
