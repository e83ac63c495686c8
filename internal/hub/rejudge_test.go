package hub_test

import (
	"strings"
	"testing"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/workflow"
)

// judgedChain has a judged draft above a collection, a map, a reduce and an effect.
var judgedChain = "steps:\n" + command("write", "", "{name: draft, judges: [{name: j, executor: command, command: strict}]}", "") +
	command("list", "draft", `"c[]"`, "") + command("each", `"c[$i]"`, `"c[$i].out"`, "") + command("sum", `"c[*].out"`, "total", "") +
	command("pay", "total", "paid", ", effect: {idempotent: false}")

// rejudged builds judgedChain, and resumes it with these edits as well as one to its judge.
func rejudged(t *testing.T, fn func(*bench), edits ...string) {
	t.Helper()
	scenario(t, judgedChain, func(b *bench) {
		b.pay("write")
		b.pay("write.draft.judges.j")
		b.seal(b.take("list"), members(1))
		b.pay("each")
		b.pay("sum")
		b.pay("pay")
		yaml := strings.NewReplacer(append(edits, "strict", "fair")...).Replace(judgedChain)
		def := ok(workflow.Parse("test.yaml", []byte("name: test\n"+yaml)))(b)
		equal(b, b.hub.Resume(b.ctx, b.id, hub.Job{Def: def}, time.Now()), nil)
		b.restart(0)
		b.has("draft=submitted c[0]=rejected c[0].out=rejected paid=rejected")
		fn(b)
		equal(b, b.hub.Audit(b.ctx, b.id), nil)
	})
}

func TestAnEditedJudgeThatApprovesCostsNoOtherRun(t *testing.T) {
	rejudged(t, func(b *bench) {
		b.pay("write.draft.judges.j")
		b.has("c[0]=green c[0].out=green total=green paid=green")
		equal(b, b.status().Done, true)
	})
}

func TestAnEditedJudgeThatRejectsHasAllRebuiltUpToAnEffect(t *testing.T) {
	rejudged(t, func(b *bench) {
		ok(b.trySubmit(b.take("write.draft.judges.j"), "draft", broken))(b)
		b.pay("write")
		b.pay("write.draft.judges.j")
		b.has("c[0]=retracted c[0].out=retracted")
		b.seal(b.take("list"), members(1))
		b.pay("each")
		b.pay("sum")
		b.says("pay", "cannot be undone")
		b.offered()
	})
}

func TestAStepEditedAlongWithAJudgeStillRunsAgain(t *testing.T) {
	rejudged(t, func(b *bench) {
		b.pay("write.draft.judges.j")
		b.pay("sum")
		b.says("pay", "cannot be undone")
		b.offered()
	}, "sum, executor: command, command: run", "sum, executor: command, command: add")
}
