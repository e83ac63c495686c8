package hub_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

func TestAnApprovalIsNeverOfferedAndIsAskedAgainWhenItsSubjectChanges(t *testing.T) {
	scenario(t, oneAgent+"- {name: approve, executor: human, consumes: [code], produces: [approval]}\n", func(b *bench) {
		b.refused(http.StatusConflict, "waits for code", b.accept("approval"))
		b.submit(b.take("write"), "code", `{"n":1}`, "green closed")
		b.offered()
		b.stands("waiting: write=done approve=approval")
		equal(b, b.accept("approve"), nil)
		equal(b, b.accept("approval"), nil)
		equal(b, fmt.Sprint(b.artifact("approval").Version, b.status().Done), "1 true")

		b.reject("code")
		b.submit(b.take("write"), "code", `{"n":2}`, "green closed")
		b.stands("waiting: write=done approve=approval")
	})
}

func TestAHumanJudgeSpeaksOnlyForItself(t *testing.T) {
	yaml := "steps:\n- {name: write, produces: [{name: code, judges: [{name: me, executor: human, body: Good?}, {name: bot, body: Check.}]}]}\n"
	scenario(t, yaml, func(b *bench) {
		b.submit(b.take("write"), "code", `{}`, "submitted closed")
		equal(b, b.accept("code"), nil)
		b.submit(b.take("write.code.judges.bot"), "code", `{}`, "green closed")
	})
}

func TestAnApprovalIsOneJudgesHoweverOftenItIsGiven(t *testing.T) {
	judges := "[{name: ok, executor: human, body: Good?}, {name: legal, executor: human, body: Lawful?}, {name: scan, body: Check.}]"
	scenario(t, "steps:\n"+command("build", "", "{name: bin, judges: "+judges+"}", ""), func(b *bench) {
		b.submit(b.take("build"), "bin", broken, "submitted closed failed")
		b.refused(http.StatusConflict, "nothing to approve", b.accept("build.bin.judges.ok"))
		b.refused(http.StatusConflict, "nothing to approve", b.accept("bin"))
		b.retry("bin", "")
		b.submit(b.take("build"), "bin", passed, "submitted closed")
		b.refused(http.StatusBadRequest, "several human judges", b.accept("bin"))
		for range 2 {
			equal(b, b.accept(b.status().Steps[1].Step), nil)
		}
		equal(b, fmt.Sprint(b.status().Pending), "[{bin 1 [legal scan]}]")
		equal(b, b.status().Steps[2].Path, "build.bin.judges.legal")
	})
}

func TestAcceptingAFailureCommitsItsReceipt(t *testing.T) {
	scenario(t, testThenDeploy(""), func(b *bench) {
		run := b.take("test")
		b.refused(http.StatusConflict, "is building", b.accept("tested"))
		b.submit(run, "tested", broken, "submitted closed failed")
		equal(b, b.accept("tested"), nil)
		equal(b, string(b.order(b.offered("deploy")[0]).Order.Consumes["tested"]), broken)
	})
}

func TestProvidingTheSameValueRebuildsNothing(t *testing.T) {
	scenario(t, "inputs: [{name: in}]\nsteps:\n- {name: write, consumes: [in], produces: [code]}\n", func(b *bench) {
		b.provide("in", `{"a":1,"b":2}`)
		b.submit(b.take("write"), "code", `{}`, "green closed")
		b.provide("in", `{"b":2, "a":1}`)
		b.stands("done: write=done")
		b.provide("in", `{"a":1}`)
		b.stands("running: write=ready")
	})
}

func TestMistakesAreRefusedWithTheNearestName(t *testing.T) {
	scenario(t, "inputs: [{name: topic, schema: {required: [n]}}]\n"+oneAgent, func(b *bench) {
		start := func(name, input, value string) error {
			return second(b.hub.Start(b.ctx, person, protocol.StartRequest{Name: name, Provide: map[string]json.RawMessage{input: []byte(value)}}))
		}
		b.refused(http.StatusNotFound, `did you mean "test"`, start("tast", "topic", `{"n":1}`))
		b.refused(http.StatusBadRequest, `did you mean "topic"`, start("test", "topik", `{"n":1}`))
		b.refused(http.StatusBadRequest, "does not fit its schema", start("test", "topic", `{}`))
		b.refused(http.StatusBadRequest, "must be a JSON object", start("test", "topic", `1`))
		b.refused(http.StatusBadRequest, "modifier", second(b.hub.Start(b.ctx, person, protocol.StartRequest{Name: "test", Modifier: "fast"})))
		b.refused(http.StatusNotFound, `did you mean "code"`, b.accept("coda"))
		b.refused(http.StatusBadRequest, "cannot be provided",
			second(b.hub.Provide(b.ctx, person, protocol.ProvideRequest{Workflow: b.id, Name: "code", Value: []byte(`{}`)})))
		equal(b, len(ok(b.hub.Instances(b.ctx, person, 10))(b).Instances), 1)
	})
}

func TestAnIDMayBeAUniquePrefix(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		b.start()
		for _, prefix := range []string{b.id[:15], b.id[3:15]} {
			equal(b, ok(b.hub.Status(b.ctx, person, prefix))(b).Workflow, b.id)
		}
		b.refused(http.StatusBadRequest, "give more of the id", second(b.hub.Status(b.ctx, person, "wf_")))
		b.refused(http.StatusNotFound, "no instance", second(b.hub.Status(b.ctx, person, "wf_x")))
	})
}

func TestCancelClosesRunsAndOffersNothingMore(t *testing.T) {
	scenario(t, mixed, func(b *bench) {
		run := ref(b.claim(protocol.WhatsNextRequest{})[0])
		cancel := protocol.CancelRequest{Workflow: b.id, Reason: "wrong branch"}
		equal(b, fmt.Sprint(ok(b.hub.Cancel(b.ctx, person, cancel))(b).ClosedRuns), "["+run.Run+"]")
		b.restart(0)
		b.offered()
		b.refused(http.StatusConflict, "cancelled", b.beat(run))
		b.refused(http.StatusConflict, "cancelled", b.accept("e"))
		equal(b, ok(b.hub.Cancel(b.ctx, person, cancel))(b).Status, protocol.Cancelled)
		equal(b, b.status().CancelReason, "wrong branch")
	})
}

func TestAnInstanceKeepsItsVersionUntilItAdopts(t *testing.T) {
	scenario(t, testThenDeploy("")+command("old", "deployed", "leftover", ""), func(b *bench) {
		adopt := func() error { return second(b.hub.Adopt(b.ctx, person, protocol.AdoptRequest{Workflow: b.id})) }
		b.submit(b.take("test"), "tested", passed, "green closed")
		b.push("inputs: [{name: where, seedOwed: true}]\nsteps:\n" + command("test", "", "tested", "") + command("deploy", "tested, where", "deployed", ""))
		equal(b, b.status().DefDrift, true)
		run := b.take("deploy")
		b.refused(http.StatusConflict, `"deploy" is running`, adopt())
		b.release(run, protocol.Interrupted)

		equal(b, adopt(), nil)
		b.restart(0)
		b.stands("waiting: where=input test=done deploy=blocked")
		b.offered()
		b.provide("where", `{}`)
		b.submit(b.take("deploy"), "deployed", passed, "green closed")
		equal(b, fmt.Sprint(b.status().Done, b.status().DefDrift), "true false")
	})
}

func TestPublishingTheSameMeaningIsNoNewVersion(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		publish := func(yaml string) string {
			r := ok(b.hub.Publish(b.ctx, person, protocol.PublishRequest{YAML: "name: test\n" + yaml}))(b)
			return fmt.Sprint(r.OK, r.Version, r.Unchanged)
		}
		equal(b, publish("# a comment\n"+oneAgent), "true 1 true")
		equal(b, publish(mixed), "true 2 false")
		equal(b, publish("steps: [{name: idle}]"), "false 0 false")
		equal(b, ok(b.hub.Bundle(b.ctx, runner, "test", ""))(b).Version, 2)
	})
}

func TestAnInstanceOfUpIsServedOnlyToItsOwnRunnerAndNeverLapses(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		b.take("write")
		def := ok(workflow.Parse("test.yaml", []byte("name: test\n"+testThenDeploy(", reapTtl: 1s"))))(b)
		id, _, err := b.hub.Begin(b.ctx, "test.yaml", hub.Job{Def: def}, false)
		equal(b, err, nil)
		b.offered()
		b.refused(http.StatusForbidden, "only under that `up`", second(b.hub.WhatsNext(b.ctx, person, protocol.WhatsNextRequest{Workflow: id})))
		b.refused(http.StatusForbidden, "not served here", second(b.hub.WhatsNext(b.ctx, hub.Runner(id), protocol.WhatsNextRequest{Workflow: b.id})))

		order := ok(b.hub.WhatsNext(b.ctx, hub.Runner(id), protocol.WhatsNextRequest{Claim: true}))(b).Orders[0]
		b.pass(hub.DefaultLeaseTTL + hub.DefaultPickup)
		ok(b.hub.WhatsNext(b.ctx, hub.Runner(id), protocol.WhatsNextRequest{Workflow: id}))(b)
		lease := ok(b.hub.GetOrder(b.ctx, hub.Runner(id), protocol.ContactRequest{RunRef: ref(order)}))(b).Lease
		equal(b, lease.Claimed && lease.Lasting, true)
	})
}
