package hub_test

import (
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ncruces/go-sqlite3"

	"owenwork/internal/hub"
	"owenwork/internal/hub/store/storetest"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// testdata/format1/hub.sql is the .dump of a store in which the binary ran the workflows beside it.
// Users have stores like it, so if this test fails, add a migration and leave the dump as it is.
func TestAStoreInTheFirstFormatOpensAndRunsOn(t *testing.T) {
	const (
		token    = "olp_sbsw5euce2xv2wgzqvjeend5ti"
		finished = "wf_e26f06a90f7e460d39e0461f"
		waiting  = "wf_e3ddd3192db7523523d2beae"
		mapped   = "wf_392f3c7f2b75c11f4a580bea"
		calling  = "wf_a609f657ffee34be32b23aab"
		ofUp     = "wf_b7ec5622a8d55a8df97f9264"
		upSource = "..\n../batch.yaml"
	)
	read := func(name string) string { return string(ok(os.ReadFile("testdata/format1/" + name))(t)) }
	db := storetest.SQLite(t)
	conn := ok(sqlite3.Open(db))(t)
	equal(t, conn.Exec(read("hub.sql")), nil)
	equal(t, conn.Close(), nil)

	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, time.February, 1, 0, 0, 0, 0, time.UTC))) // some weeks after the dump
		b := &bench{T: t, ctx: t.Context(), db: db}
		b.open(true)
		defer func() { b.close() }()
		b.pass(time.Second)

		p := ok(b.hub.Authenticate(b.ctx, token))(b)
		equal(b, fmt.Sprint(p.Name, " ", p.Role, " ", p.Pools), "runner agent [default]")
		for _, name := range []string{"release", "batch", "inner", "outer"} {
			equal(b, ok(b.hub.Publish(b.ctx, person, protocol.PublishRequest{YAML: read(name + ".yaml")}))(b).Unchanged, true)
		}
		equal(b, ok(b.hub.CountTodos(b.ctx))(b), 3)
		done := hub.Filter{States: []protocol.State{protocol.Done}, Limit: 10}
		equal(b, ok(b.hub.List(b.ctx, done))(b).Instances[0].Workflow, finished)

		b.id = calling
		b.stands("running: ask=done call=calling call/solve=ready use=blocked")
		b.pay("solve")
		b.pay("use")

		b.id = finished
		b.stands("done: build=done approve=done ship=done")
		equal(b, string(b.artifact("version").Value), `{"tag":"v1"}`)
		build := ok(b.hub.Attempts(b.ctx, person, protocol.AttemptsRequest{Workflow: b.id, Step: "build"}))(b).Attempts[0]
		log := ok(b.hub.ReadLog(b.ctx, person, protocol.ReadLogRequest{RunRef: protocol.RunRef{Workflow: b.id, Run: build.Run}}))(b)
		equal(b, string(log.Data), "built v1\n")
		// That it has shipped is remembered too.
		b.provide("version", `{"tag":"v3"}`)
		b.pay("build")
		equal(b, b.accept("approval"), nil)
		b.stands("waiting: build=done approve=done ship=held")
		equal(b, b.accept("shipped"), nil)

		b.id = waiting
		b.stands("waiting: build=done approve=approval ship=blocked")
		equal(b, b.accept("approval"), nil)
		b.pay("ship")

		b.id = mapped
		b.stands("failed: list=done each=failed each=failed sum=blocked")
		b.has("item[0].out=green item[1].out=rejected item[2].out=green")
		b.retry("each", "")
		b.pay("each")
		b.pay("sum")

		batch := hub.Job{Def: ok(workflow.Load("testdata/format1/batch.yaml"))(b)}
		id, resumed, err := b.hub.Begin(b.ctx, upSource, batch, false)
		equal(b, fmt.Sprintln(id, resumed, err), fmt.Sprintln(ofUp, true, nil))
		plan := ok(b.hub.Plan(b.ctx, ofUp, batch))(b)
		equal(b, fmt.Sprint(plan.Reused, plan.Edited), "[list each] []")
		equal(b, b.hub.Resume(b.ctx, ofUp, batch, time.Now()), nil)
		for _, path := range []string{"item[1].out", "total"} {
			order := ok(b.hub.WhatsNext(b.ctx, hub.Runner(ofUp), protocol.WhatsNextRequest{Claim: true}))(b).Orders[0]
			ok(b.hub.Submit(b.ctx, hub.Runner(ofUp), protocol.SubmitRequest{RunRef: ref(order), Path: path, Value: []byte(passed)}))(b)
		}

		b.restart(0)
		equal(b, len(ok(b.hub.List(b.ctx, done))(b).Instances), 5)
	})
}
