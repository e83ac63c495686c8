package hub_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

const (
	fixAgent = "steps:\n- {name: fix, produces: [patch], body: Fix it.}\n"
	agentMap = `steps:
- {name: list, executor: command, command: run, produces: ["tests[]"]}
- {name: fix, consumes: ["tests[$i]"], produces: ["tests[$i].fix"], parallel: 4, body: Fix it.}
`
)

func usd(n float64) budget.Amount { return budget.Amount{USD: n} }

func (b *bench) allow(limit budget.Amount) {
	b.Helper()
	ok(b.hub.SetBudget(b.ctx, person, protocol.BudgetRequest{Workflow: b.id, Budget: limit}))(b)
}

func (b *bench) spend(run protocol.RunRef, used budget.Amount, final bool) {
	b.Helper()
	ok(b.hub.Usage(b.ctx, runner, protocol.UsageRequest{RunRef: run, Used: used, Final: final}))(b)
}

func (b *bench) giveUp(run protocol.RunRef) {
	b.Helper()
	ok(b.hub.Fail(b.ctx, runner, protocol.FailRequest{RunRef: run, Text: "no luck"}))(b)
}

func (b *bench) listTests(n int) {
	b.Helper()
	req := protocol.SubmitRequest{RunRef: b.take("list"), Value: json.RawMessage(passed)}
	req.Path = b.order(req.RunRef).Order.Outputs[0]
	for i := range n {
		req.Members = append(req.Members, fmt.Appendf(nil, `{"name": "Test%d"}`, i))
	}
	equal(b, ok(b.hub.Submit(b.ctx, runner, req))(b).Outcome, protocol.Green)
}

func TestFailedAttemptsSpendTheBudgetAcrossRestarts(t *testing.T) {
	scenario(t, fixAgent, func(b *bench) {
		b.allow(usd(1))
		for _, share := range []float64{0.5, 0.6, 0.2} {
			run := b.take("fix")
			equal(b, b.order(run).Order.Share, usd(share))
			b.spend(run, usd(0.4), true)
			b.giveUp(run)
			b.restart(time.Minute)
		}
		b.offered()
		b.stands("budget: fix=budget")
		equal(b, b.status().Cost.Spent, usd(1.2))
		equal(b, b.status().Steps[0].Spent, usd(1.2))
		equal(b, len(b.status().Cost.Attempts), 3)

		// The run that its share cut short has spent no attempt.
		b.allow(usd(2))
		run := b.take("fix")
		equal(b, b.order(run).Order.Share, usd(0.8))
	})
}

func TestUsageIsARunningTotal(t *testing.T) {
	scenario(t, fixAgent, func(b *bench) {
		equal(b, b.status().Cost, nil)
		run := b.take("fix")
		for _, tokens := range []int64{100, 300, 300, 100} {
			b.spend(run, budget.Amount{Tokens: tokens}, false)
		}
		equal(b, b.status().Cost.Spent.Tokens, 300)
		b.refused(http.StatusBadRequest, "dollars", second(b.hub.Usage(b.ctx, runner, protocol.UsageRequest{RunRef: run, Used: usd(-1)})))
		other := hub.Principal{Name: "other", Role: hub.Agent}
		b.refused(http.StatusForbidden, "another token", second(b.hub.Usage(b.ctx, other, protocol.UsageRequest{RunRef: run})))
	})
}

func TestARunThatDiesIsChargedItsShareUntilItsFigureComes(t *testing.T) {
	scenario(t, fixAgent, func(b *bench) {
		b.allow(usd(1))
		b.offered("fix")
		b.pass(hub.DefaultPickup + time.Second)
		equal(b, b.status().Cost.Spent, usd(0)) // nobody picked it up

		run := b.take("fix")
		b.spend(run, usd(0.1), false)
		b.pass(hub.DefaultLeaseTTL + time.Second)
		b.stands("running: fix=ready")
		equal(b, b.status().Cost.Spent, usd(0.5))
		equal(b, b.status().Cost.Attempts[1].Assumed, true)

		b.spend(run, usd(0.25), true)
		equal(b, b.status().Cost.Spent, usd(0.25))
		equal(b, b.order(b.take("fix")).Order.Share, usd(0.5))
	})
}

func TestAProvidersLimitCostsOnlyWhatWasSpent(t *testing.T) {
	scenario(t, fixAgent, func(b *bench) {
		b.allow(usd(1))
		run := b.take("fix")
		b.spend(run, usd(0), true)
		reset := protocol.At(time.Now().Add(30 * time.Second))
		ok(b.hub.Fail(b.ctx, runner, protocol.FailRequest{RunRef: run, Text: "limit", Limited: true, ResetAt: reset}))(b)
		b.pass(29 * time.Second)
		b.offered()
		b.pass(2 * time.Second)
		equal(b, b.order(b.take("fix")).Order.Share, usd(0.5))
	})
}

func TestAShareThatIsUsedUpIsRaisedWhileTheBudgetLasts(t *testing.T) {
	scenario(t, fixAgent, func(b *bench) {
		b.allow(usd(1))
		run := b.take("fix")
		for _, c := range [][2]float64{{0.4, 0.5}, {0.6, 1}, {0.6, 1}, {1.1, 1}} {
			equal(b, ok(b.hub.RaiseShare(b.ctx, runner, protocol.UsageRequest{RunRef: run, Used: usd(c[0])}))(b).Share, usd(c[1]))
			b.restart(0)
			equal(b, b.order(run).Order.Share, usd(c[1]))
		}
	})
}

func TestParallelAgentsSplitTheBudget(t *testing.T) {
	scenario(t, agentMap, func(b *bench) {
		b.allow(usd(4))
		b.listTests(10)
		runs := b.offered("fix", "fix", "fix", "fix")
		for _, run := range runs {
			equal(b, b.order(run).Order.Share, usd(1))
		}
		finish := func(i int) {
			b.spend(runs[i], usd(0.5), true)
			b.submit(runs[i], fmt.Sprintf("tests[%d].fix", i), `{}`, "green closed")
		}
		finish(0)
		b.offered() // what it left would be too little
		finish(1)
		equal(b, b.order(b.take("fix")).Order.Share, usd(1))
		equal(b, b.status().Cost.Account, budget.Account{Limit: usd(4), Spent: usd(1), Reserved: usd(3)})
	})
}

func TestASweepCannotPassTheBudget(t *testing.T) {
	scenario(t, agentMap, func(b *bench) {
		b.allow(budget.Amount{Tokens: 2})
		b.listTests(4)
		equal(b, len(ok(b.hub.WhatsNext(b.ctx, runner, protocol.WhatsNextRequest{Workflow: b.id}))(b).Orders), 2)
		equal(b, b.status().Cost.Reserved.Tokens, 2)
	})
}

func TestCommandsRunOnWhenTheBudgetIsSpent(t *testing.T) {
	scenario(t, fixAgent+command("test", "patch", "tested", "")+"- {name: review, consumes: [tested], produces: [verdict], body: Look.}\n", func(b *bench) {
		b.allow(usd(1))
		run := b.take("fix")
		b.spend(run, usd(1.1), true)
		b.submit(run, "patch", `{}`, "green closed")
		b.submit(b.take("test"), "tested", passed, "green closed")
		b.offered()
		b.stands("budget: fix=done test=done review=budget")
	})
}

func TestChildrenShareTheRootsBudget(t *testing.T) {
	callee := "name: child\noutputs: [patch]\n" + fixAgent
	scenario(t, "steps:\n- {name: a, calls: child, produces: [first]}\n- {name: b, calls: child, produces: [other]}\n", func(b *bench) {
		b.allow(usd(1))
		for _, run := range b.offered("fix", "fix") {
			equal(b, b.order(run).Order.Share, usd(0.5))
			b.release(run, protocol.Crashed)
		}
		b.pass(time.Minute)
		b.offered()
		b.stands("budget: a=calling a/fix=budget b=calling b/fix=budget")
		equal(b, b.status().Cost.Attempts[1].Step, "b/fix")
	}, callee)
}

func TestOrdersNameTheirWorktrees(t *testing.T) {
	callee := "name: child\noutputs: [patch]\nsteps:\n- {name: inner, produces: [patch], body: Do it.}\n"
	scenario(t, "x: {owenwork: {worktree: element}}\n"+agentMap+"- {name: call, calls: child, produces: [result]}\n", func(b *bench) {
		own := "owenwork/" + b.id[:11]
		inner := ref(b.claim(protocol.WhatsNextRequest{Kinds: []string{protocol.KindAgent}})[0])
		equal(b, b.order(inner).Order.Worktree, protocol.Worktree{Branch: own})
		b.listTests(2)
		runs := b.offered("fix", "fix")
		equal(b, b.order(runs[1]).Order.Worktree, protocol.Worktree{Branch: own + "-tests-1", Base: own})
		b.submit(runs[1], "tests[1].fix", `{}`, "green closed")

		status := b.status()
		equal(b, status.Runner, runner.Name)
		equal(b, status.Branches[1].State, protocol.StepRunning)
		equal(b, status.Branches[2], protocol.Branch{Branch: own + "-tests-1", Key: "tests[1]", Label: "Test1", State: protocol.StepDone})
	}, callee)
}

func TestAStepThatAnotherHubWithdrewIsOfferedWhenTheBudgetIsRaised(t *testing.T) {
	scenario(t, fixAgent+"- {name: tidy, produces: [tidied], body: Tidy it.}\n", func(b *bench) {
		b.allow(usd(1))
		run := ok(b.hub.WhatsNext(b.ctx, runner, protocol.WhatsNextRequest{Claim: true, Limit: 1}))(b).Orders[0]
		other := ok(hub.Open(b.ctx, hub.InBubble(b.db)))(b)
		defer other.Close()
		ok(other.Usage(b.ctx, runner, protocol.UsageRequest{RunRef: protocol.RunRef{Workflow: b.id, Run: run.Run}, Used: usd(1)}))(b)
		b.allow(usd(10))
		equal(b, len(b.claim(protocol.WhatsNextRequest{Claim: true, Limit: 1})), 1)
	})
}
