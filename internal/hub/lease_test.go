package hub_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

func TestHeartbeatsKeepALeaseAndSilenceEndsIt(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		run := b.take("write")
		equal(b, b.order(run).Lease.TTLMs, (5 * time.Minute).Milliseconds())
		for range 2 {
			b.pass(5 * time.Minute)
			equal(b, b.beat(run), nil)
		}
		b.pass(5*time.Minute + 100*time.Millisecond)
		b.refused(http.StatusConflict, "silent for 5m", b.beat(run))
		lease := b.order(run).Lease
		equal(b, fmt.Sprint(lease.Claimed, lease.Outcome == nil), "false true")

		next := b.take("write")
		b.refused(http.StatusConflict, "has ended", second(b.trySubmit(run, "code", `{"by":"the old holder"}`)))
		b.submit(next, "code", `{}`, "green closed")
	})
}

func TestAHandoutStatesThePickupWindow(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		equal(b, b.claim(protocol.WhatsNextRequest{})[0].PickupMs, hub.DefaultPickup.Milliseconds())
	})
}

func TestMaxLeaseEndsALeaseDespiteHeartbeats(t *testing.T) {
	scenario(t, "steps:\n- {name: write, produces: [code], maxLease: 10s}\n", func(b *bench) {
		run := b.take("write")
		b.pass(9 * time.Second)
		equal(b, b.order(run).Lease.ExpiresInMs, 1000)
		b.pass(1100 * time.Millisecond)
		b.refused(http.StatusConflict, "maxLease", b.beat(run))
	})
}

func TestTheHubsOwnDowntimeLapsesNoLease(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		run := b.take("write")
		b.restart(time.Hour)
		b.pass(time.Minute)
		b.submit(run, "code", `{}`, "green closed")
	})
}

func TestAnOrderIsFrozenAtItsClaim(t *testing.T) {
	scenario(t, "inputs: [{name: in}]\nsteps:\n- {name: write, consumes: [in], produces: [code], body: 'Run ${RUN}.'}\n", func(b *bench) {
		b.provide("in", `{"n":1}`)
		run := b.take("write")
		before := ok(json.Marshal(b.order(run).Order))(b)
		b.provide("in", `{"n":2}`)
		b.retry("code", "later advice")
		b.restart(0)
		equal(b, string(ok(json.Marshal(b.order(run).Order))(b)), string(before))
		equal(b, b.order(run).Order.Prompt, "Run "+run.Run+".")
	})
}

func TestEveryCallChecksInstancePrincipalAndPath(t *testing.T) {
	scenario(t, "inputs: [{name: in}]\n"+testThenDeploy(""), func(b *bench) {
		run := b.take("test")
		other := hub.Principal{Name: "other", Role: hub.Admin}
		for _, err := range []error{
			second(b.hub.GetOrder(b.ctx, other, protocol.ContactRequest{RunRef: run})),
			second(b.hub.Heartbeat(b.ctx, other, protocol.ContactRequest{RunRef: run})),
			second(b.hub.Submit(b.ctx, other, protocol.SubmitRequest{RunRef: run, Path: "tested", Value: json.RawMessage(passed)})),
			second(b.hub.Release(b.ctx, other, protocol.ReleaseRequest{Workflow: run.Workflow, Run: run.Run})),
			second(b.hub.Reject(b.ctx, other, protocol.RejectRequest{RunRef: run, Path: "in", Text: "no"})),
			second(b.hub.Ask(b.ctx, other, protocol.AskRequest{RunRef: run, Path: "tested", Question: "why?"})),
			second(b.hub.Fail(b.ctx, other, protocol.FailRequest{RunRef: run, Text: "no"})),
		} {
			b.refused(http.StatusForbidden, "another token", err)
		}
		for _, path := range []string{"deployed", "in", "nothing"} {
			b.refused(http.StatusBadRequest, "does not owe", second(b.trySubmit(run, path, passed)))
		}
		b.refused(http.StatusNotFound, "no run", second(b.trySubmit(protocol.RunRef{Workflow: b.id, Run: "human"}, "tested", passed)))
		b.refused(http.StatusNotFound, "no run", second(b.trySubmit(protocol.RunRef{Workflow: b.start(), Run: run.Run}, "tested", passed)))
		b.stands("running: test=running deploy=blocked")
	})
}

func TestARepeatedSubmitIsAnsweredAlikeAndCountsOnce(t *testing.T) {
	scenario(t, "steps:\n- {name: write, produces: [{name: a, schema: {required: [n]}}, b]}\n", func(b *bench) {
		run := b.take("write")
		for range 6 {
			b.submit(run, "a", `{}`, "schema-rejected")
		}
		b.submit(run, "a", `{"n": 1}`, "green")
		b.submit(run, "a", `{"n":1}`, "green")
		b.submit(run, "b", `{}`, "green closed")
		b.restart(0)
		b.submit(run, "a", `{"n":1}`, "green closed")
		b.refused(http.StatusConflict, "has ended", second(b.trySubmit(run, "a", `{"n":2}`)))
		equal(b, fmt.Sprint(b.artifact("a").Version, len(b.artifact("a").Reasons)), "1 1")
	})
}

func TestDoneFalseKeepsARunOpenAndABadValueKeepsAGoodOne(t *testing.T) {
	scenario(t, "steps:\n- {name: write, produces: [{name: code, schema: {required: [n]}}]}\n", func(b *bench) {
		run := b.take("write")
		draft := protocol.SubmitRequest{RunRef: run, Path: "code", Value: json.RawMessage(`{"n":1}`), Done: new(false)}
		equal(b, ok(b.hub.Submit(b.ctx, runner, draft))(b).Closed, false)
		b.submit(run, "code", `{}`, "schema-rejected")
		equal(b, b.artifact("code").State, "green")
		b.submit(run, "code", `{"n":2}`, "green closed")
	})
}

func TestTheLastSchemaRefusalClosesTheRun(t *testing.T) {
	scenario(t, "steps:\n- {name: write, maxSchemaFailures: 2, produces: [{name: code, schema: {required: [n]}}]}\n", func(b *bench) {
		run := b.take("write")
		b.submit(run, "code", `{"a":1}`, "schema-rejected")
		b.submit(run, "code", `{"a":2}`, "schema-rejected closed")
		b.stands("failed: write=failed")
	})
}

func TestAValueMustBeAnObjectWithinTheLimits(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		run := b.take("write")
		b.submit(run, "code", `[]`, "artifact-normalization-failed")
		b.submit(run, "code", `"prose"`, "artifact-normalization-failed")
		b.submit(run, "code", strings.Repeat(`{"a":`, 201)+"1"+strings.Repeat("}", 201), "artifact-normalization-failed")
		b.submit(run, "code", `{"a":"`+strings.Repeat("x", protocol.MaxValue)+`"}`, "artifact-too-large")
		b.submit(run, "code", "\"```json\\n{\\\"a\\\": \\\"<two\\nlines>\\\", \\\"n\\\": 12345678901234567890}\\n```\"", "green closed")
		b.restart(0)
		equal(b, string(b.artifact("code").Value), `{"a":"<two\u000alines>","n":12345678901234567890}`)
	})
}

func TestADrainReleasesASessionsRunsAndNoExecs(t *testing.T) {
	scenario(t, "steps:\n- {name: a, produces: [x]}\n- {name: b, produces: [y]}\n- {name: c, produces: [z]}\n", func(b *bench) {
		runs := b.offered("a", "b", "c")
		hold := func(run protocol.RunRef, kind, id string) {
			ok(b.hub.Heartbeat(b.ctx, runner, protocol.ContactRequest{RunRef: run, Holder: &protocol.Holder{Kind: kind, ID: id}}))(b)
		}
		hold(runs[0], "session", "mine")
		hold(runs[1], "exec", "box:1")
		hold(runs[1], "session", "mine")
		hold(runs[2], "session", "theirs")
		equal(b, len(ok(b.hub.Drain(b.ctx, person, "mine"))(b).Released), 0)
		equal(b, fmt.Sprint(ok(b.hub.Drain(b.ctx, runner, "mine"))(b).Released), fmt.Sprint(runs[:1]))
		equal(b, b.release(runs[0], "").Reason, "not-held")
		b.offered("a")
	})
}

func TestRejectingAnInputClosesTheRunBeforeItCanSubmit(t *testing.T) {
	scenario(t, oneAgent+"- {name: review, consumes: [code], produces: [review]}\n", func(b *bench) {
		b.submit(b.take("write"), "code", `{}`, "green closed")
		req := protocol.RejectRequest{RunRef: b.take("review"), Path: "review", Text: "it has no tests"}
		equal(b, ok(b.hub.Reject(b.ctx, runner, req))(b).OK, false)
		req.Path = "code"
		for range 2 {
			ack := ok(b.hub.Reject(b.ctx, runner, req))(b)
			equal(b, ack.OK && ack.Closed, true)
		}
		b.refused(http.StatusConflict, "it rejected code", second(b.trySubmit(req.RunRef, "review", `{}`)))
		equal(b, fmt.Sprint(b.claim(protocol.WhatsNextRequest{})[0].Feedback), "[it has no tests]")
	})
}

func TestARejectOfAnOldVersionLeavesTheNewOne(t *testing.T) {
	scenario(t, "inputs: [{name: in}]\nsteps:\n- {name: review, consumes: [in], produces: [review]}\n", func(b *bench) {
		run := b.take("review")
		b.provide("in", `{"n":2}`)
		equal(b, ok(b.hub.Reject(b.ctx, runner, protocol.RejectRequest{RunRef: run, Path: "in", Text: "no"}))(b).OK, false)
		b.offered("review")
	})
}

func TestAQuestionWaitsForItsAnswer(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		req := protocol.AskRequest{RunRef: b.take("write"), Path: "code", Question: "Which database?", Context: json.RawMessage(`"There are two."`)}
		equal(b, ok(b.hub.Ask(b.ctx, runner, req))(b).Closed, true)
		b.stands("waiting: write=question")
		equal(b, ok(b.hub.Gates(b.ctx, person, struct{}{}))(b).Gates[0].Detail, "Which database?")
		b.retry("code", "Staging.")
		equal(b, fmt.Sprintf("%q", b.claim(protocol.WhatsNextRequest{})[0].Feedback), `["Which database?\nThere are two." "Staging."]`)
	})
}

func TestStatusShowsWhyAnOrderWasHandedBack(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		run := b.offered("write")[0]
		ok(b.hub.Release(b.ctx, runner, protocol.ReleaseRequest{Workflow: b.id, Run: run.Run, Reason: "no compiler here"}))(b)
		b.says("write", "no compiler here")
	})
}
