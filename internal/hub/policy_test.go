package hub_test

import (
	"strings"
	"testing"
	"time"

	"owenwork/internal/protocol"
)

func testThenDeploy(more string) string {
	return "steps:\n" + command("test", "", "tested", more) + command("deploy", "tested", "deployed", "")
}

func TestAFailedReceiptTurnsNothingGreen(t *testing.T) {
	for why, value := range map[string]string{
		"exited with code 1": broken,
		"killed by SIGKILL":  `{"kind":"command-receipt","exitCode":null,"signal":"SIGKILL"}`,
		"no such directory":  `{"kind":"command-receipt","exitCode":null,"error":"no such directory"}`,
		"timed out":          `{"kind":"command-receipt","exitCode":0,"error":"timed out"}`,
		"no exit code":       `{"kind":"command-receipt"}`,
		"exited with code 2": `{"exitCode":2}`,
		"malformed":          `{"kind":"command-receipt","exitCode":0,"signal":9}`,
	} {
		t.Run(why, func(t *testing.T) {
			scenario(t, testThenDeploy(""), func(b *bench) {
				run := b.take("test")
				b.submit(run, "tested", value, "submitted closed failed")
				b.submit(run, "tested", value, "submitted closed failed")
				b.restart(time.Hour)
				b.offered()
				b.stands("failed: test=failed deploy=blocked")
				b.says("test", why)
				equal(b, string(b.artifact("tested").FailedReceipt), value)
				equal(b, string(b.order(run).Lease.Outcome), `"failed"`)

				b.retry("test", "")
				b.submit(b.take("test"), "tested", passed, "green closed")
				b.offered("deploy")
			})
		})
	}
}

func TestAFailureHoldsEveryOutputAndOneRetryFreesThem(t *testing.T) {
	scenario(t, "steps:\n"+command("build", "", "a, b", ""), func(b *bench) {
		run := b.take("build")
		b.submit(run, "a", broken, "submitted closed failed")
		b.submit(run, "b", broken, "submitted closed failed")
		b.offered()
		b.retry("a", "")
		equal(b, strings.Join(b.order(b.offered("build")[0]).Order.Outputs, " "), "a b")
	})
}

func TestAReceiptThatOneSchemaRefusesTurnsNoOutputGreen(t *testing.T) {
	scenario(t, "steps:\n"+command("build", "", "a, {name: b, schema: {required: [payload]}}", ""), func(b *bench) {
		b.submit(b.take("build"), "a", passed, "submitted closed failed")
		equal(b, b.artifact("a").State, "rejected")
		b.says("build", "schema of b")
	})
}

func TestMaxAttemptsGivesACommandThatManyRunsWithBackoff(t *testing.T) {
	scenario(t, testThenDeploy(", maxAttempts: 3"), func(b *bench) {
		for _, wait := range []time.Duration{time.Second, 2 * time.Second} {
			b.submit(b.take("test"), "tested", broken, "submitted closed failed")
			b.stands("running: test=delayed deploy=blocked")
			b.pass(wait - time.Millisecond)
			b.offered()
			b.pass(time.Millisecond)
		}
		b.submit(b.take("test"), "tested", broken, "submitted closed failed")
		b.stands("failed: test=failed deploy=blocked")
		b.says("test", "attempt 3 of 3")
		b.says("test", "2 tests failed")

		b.retry("tested", "")
		b.submit(b.take("test"), "tested", broken, "submitted closed failed")
		b.says("test", "attempt 1 of 3")
	})
}

func TestOnFailureContinueCommitsTheReceipt(t *testing.T) {
	scenario(t, testThenDeploy(", x: {owenwork: {onFailure: continue}}"), func(b *bench) {
		b.submit(b.take("test"), "tested", broken, "green closed")
		equal(b, string(b.order(b.offered("deploy")[0]).Order.Consumes["tested"]), broken)
	})
}

func TestOnFailureRejectSendsTheInputBackUntilItStalls(t *testing.T) {
	yaml := "steps:\n- {name: write, produces: [code], maxAttempts: 2}\n" + command("test", "code", "tested", ", x: {owenwork: {onFailure: reject}}")
	scenario(t, yaml, func(b *bench) {
		b.submit(b.take("write"), "code", `{}`, "green closed")
		b.submit(b.take("test"), "tested", broken, "submitted closed failed")
		run := b.take("write")
		reason := b.order(run).Order.Owes[0].Reasons[0]
		equal(b, reason.By+": "+reason.Text, "test: it exited with code 1\n2 tests failed\n")
		b.submit(run, "code", `{}`, "green closed")
		b.submit(b.take("test"), "tested", broken, "submitted closed failed")
		b.stands("failed: write=failed test=blocked")
	})
}

func TestAFailureOnOldInputsHoldsNothing(t *testing.T) {
	scenario(t, "inputs: [{name: in}]\nsteps:\n"+command("test", "in", "tested", ""), func(b *bench) {
		run := b.take("test")
		b.provide("in", `{"n":2}`)
		b.submit(run, "tested", broken, "born-rejected")
		b.offered("test")
	})
}

const judged = `steps:
- name: write
  produces:
  - name: code
    judges: [{name: a, executor: command, command: run}, {name: b, executor: command, command: run}]
`

func judges(b *bench) []protocol.RunRef {
	b.Helper()
	b.submit(b.take("write"), "code", `{}`, "submitted closed")
	return b.offered("write.code.judges.a", "write.code.judges.b")
}

func TestACommandJudgeApprovesWithZeroAndRejectsOtherwise(t *testing.T) {
	scenario(t, judged, func(b *bench) {
		runs := judges(b)
		b.submit(runs[0], "code", broken, "submitted closed")
		b.submit(runs[1], "code", passed, "born-rejected")
		equal(b, b.artifact("code").Reasons[0].Text, "it exited with code 1\n2 tests failed\n")

		runs = judges(b)
		b.submit(runs[0], "code", passed, "submitted closed")
		b.submit(runs[1], "code", passed, "green closed")
		equal(b, string(b.artifact("code").Value), `{}`)
		equal(b, b.status().Done, true)
	})
}

func TestAKilledJudgeGivesNoVerdict(t *testing.T) {
	scenario(t, judged, func(b *bench) {
		runs := judges(b)
		b.submit(runs[0], "code", `{"kind":"command-receipt","exitCode":null,"signal":"SIGKILL"}`, "submitted closed failed")
		b.submit(runs[1], "code", passed, "submitted closed")
		b.stands("failed: write=done write.code.judges.a=failed write.code.judges.b=done")
		b.offered()

		b.retry("code", "")
		b.submit(b.take("write.code.judges.a"), "code", passed, "green closed")
		equal(b, b.artifact("code").Version, 1)
	})
}

func TestAFailedJudgeRunsAgainOnANewVersion(t *testing.T) {
	scenario(t, judged, func(b *bench) {
		runs := judges(b)
		b.submit(runs[0], "code", `{"kind":"command-receipt","exitCode":null,"error":"no shell"}`, "submitted closed failed")
		b.submit(runs[1], "code", broken, "submitted closed")
		judges(b)
	})
}

const oneAgent = "steps:\n- {name: write, produces: [code]}\n"

func (b *bench) fail(run protocol.RunRef, req protocol.FailRequest) {
	b.Helper()
	req.RunRef, req.Text = run, "it gave up"
	for range 2 {
		equal(b, ok(b.hub.Fail(b.ctx, runner, req))(b).OK, true)
	}
}

func TestAnAgentThatFailsIsRetriedThenHeld(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		for range 3 {
			b.fail(b.take("write"), protocol.FailRequest{})
			b.offered()
			b.pass(2 * time.Second)
		}
		b.stands("failed: write=failed")
		equal(b, b.status().Debts[0].FailedRuns, 3)
	})
}

func TestAProvidersLimitSpendsNoAttemptAndHoldsAfterADay(t *testing.T) {
	scenario(t, "steps:\n- {name: write, produces: [code], maxAttempts: 1, maxRunsPerDay: 1}\n", func(b *bench) {
		b.close()
		b.open(false) // a day of ticks would be slow, and offers need no timer
		b.fail(b.take("write"), protocol.FailRequest{Limited: true, ResetAt: protocol.At(time.Now().Add(30 * time.Second))})
		b.pass(29 * time.Second)
		b.offered()
		b.pass(time.Second)

		began := time.Now()
		for b.status().State == protocol.Running {
			b.fail(b.take("write"), protocol.FailRequest{Limited: true})
			b.pass(14 * time.Minute)
			b.offered()
			b.pass(time.Minute)
		}
		equal(b, time.Since(began), 24*time.Hour)
		b.says("write", "limit lasts more than a day")
	})
}

func TestALostLeaseIsOfferedAgainAtOnceAndHeldAfterFive(t *testing.T) {
	for name, lose := range map[string]func(*bench){
		"silence":  func(b *bench) { b.take("write"); b.pass(10*time.Second + 200*time.Millisecond) },
		"released": func(b *bench) { b.release(b.take("write"), "") },
		"crashed":  func(b *bench) { b.release(b.offered("write")[0], protocol.Crashed) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "steps:\n- {name: write, produces: [code], reapTtl: 10s}\n", func(b *bench) {
				lose(b)
				for range 4 {
					b.stands("running: write=ready")
					lose(b)
					b.offered()
					b.pass(4 * time.Second)
				}
				b.stands("failed: write=failed")
				b.says("write", "lost 5 times in a row")
			})
		})
	}
}

func TestAReturnWithoutBlameCostsNothing(t *testing.T) {
	scenario(t, "steps:\n- {name: write, produces: [code], maxRunsPerDay: 1, cadence: 1h}\n", func(b *bench) {
		for range 6 {
			b.release(b.take("write"), protocol.Interrupted)
			b.release(b.offered("write")[0], "")
		}
		run := b.offered("write")[0]
		b.pass(2*time.Minute + 200*time.Millisecond)
		equal(b, string(b.order(run).Lease.Outcome), `"released"`)
		b.submit(b.take("write"), "code", `{}`, "green closed")
	})
}

func TestAnIrreversibleStepNeverRunsTwiceWithoutAPerson(t *testing.T) {
	for _, irreversible := range []string{"terminal: true", "effect: {idempotent: false}"} {
		for name, end := range map[string]func(*bench, protocol.RunRef){
			"failed":      func(b *bench, run protocol.RunRef) { b.submit(run, "paid", broken, "submitted closed failed") },
			"interrupted": func(b *bench, run protocol.RunRef) { b.release(run, protocol.Interrupted) },
			"lapsed":      func(b *bench, _ protocol.RunRef) { b.restart(time.Hour); b.pass(6 * time.Minute) },
			"stale": func(b *bench, run protocol.RunRef) {
				b.provide("in", `{"n":2}`)
				b.submit(run, "paid", passed, "born-rejected")
			},
			"rejected by a step": func(b *bench, run protocol.RunRef) {
				b.submit(run, "paid", passed, "green closed")
				ok(b.hub.Reject(b.ctx, runner, protocol.RejectRequest{RunRef: b.take("check"), Path: "paid", Text: "no"}))(b)
			},
		} {
			t.Run(irreversible+"/"+name, func(t *testing.T) {
				yaml := "inputs: [{name: in}]\nsteps:\n" + command("pay", "in", "paid", ", maxAttempts: 5, "+irreversible) + command("check", "paid", "checked", "")
				scenario(t, yaml, func(b *bench) {
					b.release(b.offered("pay")[0], "") // with no contact, nothing can have happened
					end(b, b.take("pay"))
					b.pass(time.Minute)
					b.offered()
					equal(b, b.status().Steps[0].State, protocol.StepHeld)

					b.retry("pay", "")
					b.release(b.take("pay"), protocol.Interrupted)
					b.offered()
					b.reject("paid")
					b.offered("pay")
				})
			})
		}
	}
}

func TestAnEffectIsHeldHoweverItsInputChanged(t *testing.T) {
	yaml := "steps:\n" + command("quote", "", "price", "") + command("pay", "price", "paid", ", effect: {idempotent: false}")
	scenario(t, yaml, func(b *bench) {
		b.submit(b.take("quote"), "price", passed, "green closed")
		b.submit(b.take("pay"), "paid", passed, "green closed")
		b.reject("price")
		b.submit(b.take("quote"), "price", passed, "green closed")
		b.stands("waiting: quote=done pay=held")
		equal(b, b.accept("paid"), nil)
		b.stands("done: quote=done pay=done")
	})
}

func TestAJudgeIsNotTakenForARemovedIrreversibleStep(t *testing.T) {
	deploy := "steps:\n" + command("deploy", "", "out", ", terminal: true") + "- {name: wait, executor: human, produces: [ok]}\n"
	scenario(t, deploy, func(b *bench) {
		b.pay("deploy")
		b.adopt("steps: [{name: wait, executor: human, produces: [{name: ok, judges: [{name: j, executor: command, command: run}]}]}]")
		b.adopt(deploy)
		b.stands("waiting: deploy=held wait=approval")
	})
}

func TestAnEffectDoesNotBeginOnInputsThatMovedSinceItsClaim(t *testing.T) {
	scenario(t, "inputs: [{name: in}]\nsteps:\n"+command("pay", "in", "paid", ", terminal: true"), func(b *bench) {
		run := b.offered("pay")[0]
		b.provide("in", `{"sum":2}`)
		equal(b, b.order(run).Order, nil)
		b.pay("pay")
		b.stands("done: pay=done")
	})
}
