package loop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestSettingsAreHonoured(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	const config, skill = ".ox-agent/config.yaml", ".ox-agent/skills/tdd/"
	r.edit(config, "default_profile: normal", "default_profile: quick")
	r.edit(config, "  profiles:\n", "  profiles:\n    quick: [implementation, shipping]\n")
	id := r.start("Export")

	r.edit(config, "    - tdd\n", "    - nothing\n")
	r.refused("tdd is not enabled", "run", id)
	r.edit(config, "    - nothing\n", "    - tdd\n")

	// The skill has a name and a schema of its own, and a standard is newer than the context index.
	r.edit(skill+"skill.yaml", "ox-agent/tdd", "acme/tdd")
	r.edit(skill+"skill.yaml", "schemas/output.schema.json", "own.json")
	r.write(skill+"own.json", `{"required": ["coverage"]}`)
	r.ok("context", "index")
	r.write(".ox-agent/context/standards/new.md", "Be brief.\n")
	run := gjson.Parse(r.get("@this", "run", id))
	r.equal(gjson.Get(r.read(run.Get("packet").Str), "[skill,stage,work_item_title,context.standards.0,output.schema]").Raw,
		`["acme/tdd","implementation","Export","context/standards/new.md","skills/tdd/own.json"]`)
	r.refused("coverage", "run", "collect", run.Get("run_id").Str)
}

func TestOnlyAModelNeedsASkillsInstructions(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	texts, err := filepath.Glob(r.path(".ox-agent/skills/*/SKILL.md"))
	r.check(err)
	for _, text := range texts {
		r.check(os.Remove(text))
	}
	// The refusal comes before any agent is started, so the stand-in only has to exist.
	r.write(".ox-agent/integrations/model.yaml", "schema_version: 1\nadapter: claude\nprogram: \"false\"\n")
	r.refused("SKILL.md: is missing", "run", id, "--harness", "model")
	r.equal(r.get("#", "run", "pending"), "0")
	r.equal(r.step(id, "pass").Get("status").Str, "collected")
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	request := r.step(id, "ask").Get("awaiting_input").Str
	r.ok("state", "replay", id, "--snapshot")
	r.commit()

	clone := r.clone("-c", "core.autocrlf=true")
	clone.contains(clone.read(".ox-agent/config.yaml"), "\r\n")
	clone.equal(clone.get("@this", "status", id), r.get("@this", "status", id))
	clone.contains(clone.ok("state", "replay", id).stderr, "The snapshot covers")
	clone.ok("doctor")
	clone.equal(clone.git("status", "--porcelain"), "")

	for _, name := range []string{journalFile, ".ox-agent/config.yaml", ".ox-agent/integrations/agent.yaml", ".ox-agent/state/input/" + request + ".yaml"} {
		r.write(name, "\ufeff"+strings.ReplaceAll(r.read(name), "\n", "\r\n"))
	}
	r.ok("input", "respond", request, "--answer", "tab", "--by", "ada")
	r.equal(r.step(id, "pass").Get("item.state").Str, "brainstorming")
	r.equal(r.ok("status").stderr, "")
}

func TestNothingLeadsOutOfTheProject(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	for _, args := range [][]string{
		{"status", "../x"}, {"run", "collect", "../x"}, {"run", id, "--pipeline", "../x"}, {"run", id, "--skill", "../../x"},
		{"run", id, "--stage", "../x"}, {"input", "cancel", "../x", "--by", "ada"}, {"context", "compile", id, "--skill", "tdd", "-o", "../x"},
	} {
		r.refused("../x", args...)
	}

	outside := t.TempDir()
	r.check(os.RemoveAll(r.path(".ox-agent/state")))
	r.check(os.Symlink(outside, r.path(".ox-agent/state")))
	r.refused("escapes", "start", "Another")
	if written, _ := filepath.Glob(outside + "/*"); written != nil {
		t.Errorf("wrote %v", written)
	}
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	const title = "Red \x1b[31m\x1b]0;title\x07 $(touch made)\nline"
	id := r.start(title)
	r.equal(r.get("title", "status", id), title)
	asked := r.ok("input", "request", "--work-item", id, "--question", title, "--kind", "decision", "--option", "it's $(touch made)", "--option", "b")
	for _, args := range [][]string{{"status"}, {"status", id}, {"events"}, {"state", "explain", id}, {"input", "list"}, {"run", id}} {
		if got := r.ok(args...); strings.ContainsAny(got.stdout+got.stderr, "\x1b\x07") {
			t.Errorf("%v printed %q", args, got.stdout+got.stderr)
		}
	}
	suggestion, _, _ := strings.Cut(strings.TrimPrefix(asked.stderr, "Next: "), "\n")
	r.must("sh", "-c", suggestion)
	r.equal(r.events(id, "input.answered", "data.answer"), "it's $(touch made)")
}

func TestMisuseExitsTwo(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	for _, line := range []string{
		"start", "status a b", "run", "run x --budget 0", "run x --pipeline plan --skill tdd", "run collect", "transition x archived", "archive x --by=",
		"input respond x --by ada", "input respond x --approve", "input respond x --approve=false --by ada", "input list --status open",
		"input request", "input request --question q --kind decision", "input request --question q --kind approval", "input wait x --interval 0s",
	} {
		if got := r.try(strings.Fields(line)...); got.code != 2 {
			t.Errorf("%s exited %d: %s", line, got.code, got.stderr)
		}
	}
}

func TestAProjectOfOxAgentOpensUnchanged(t *testing.T) {
	t.Parallel()
	corpus := os.Getenv("OWENWORK_CORPUS")
	if corpus == "" {
		t.Skip("OWENWORK_CORPUS is not set")
	}
	r := emptyRepo(t)
	r.check(os.CopyFS(r.path(".ox-agent"), os.DirFS(filepath.Join(corpus, "ox-agent-repo", "dot-ox-agent"))))
	r.write(".gitignore", "runtime/\n")
	index := r.get("directory", "status", "WI-0003") + "/index.json"
	r.edit(index, `"profile"`, `"git_baseline": "abc", "profile"`)
	r.commit()

	r.equal(r.get("#.[id,state,current_stage,events]", "status"),
		`[["WI-0001","brainstorming","brainstorming",8],["WI-0002","shipping","shipping",8],["WI-0003","intake","intake",1],["WI-0008","shipping","shipping",45]]`)
	for _, id := range []string{"WI-0001", "WI-0002", "WI-0003", "WI-0008"} {
		r.equal(r.get("state", "state", "replay", id), r.state(id))
	}
	r.equal(r.get("#.[work_item_id,skill]", "run", "pending"), `[["WI-0008","ox-agent/shipping"]]`)
	r.equal(r.get("#.[request_id,kind,status,options.#]", "input", "list", "--status", "all"), `[["IN-0001","decision","answered",3]]`)
	r.equal(r.git("status", "--porcelain"), "")

	r.agent("agent {output}")
	r.equal(r.step("WI-0001", "pass").Get("[skill,status]").Raw, `["ox-agent/brainstorm","collected"]`)
	r.ok("transition", "WI-0008", "shipped", "--by", "ada")
	r.ok("advance", "WI-0003")
	r.equal(r.state(r.start("New work")), "intake")
	r.equal(gjson.Get(r.read(index), "[state,git_baseline]").Raw, `["discovering","abc"]`)
	r.equal(r.git("diff", "--name-only", "--", ":!.ox-agent/work"), journalFile)
}
