package hub_test

import (
	"net/http"
	"testing"
	"time"

	"owenwork/internal/protocol"
)

func (b *bench) prune(age time.Duration, dryRun bool) (pruned int) {
	b.Helper()
	req := protocol.PruneRequest{OlderThanMs: age.Milliseconds(), DryRun: dryRun}
	for more := true; more; more = req.Cursor != 0 {
		response := ok(b.hub.Prune(b.ctx, person, req))(b)
		pruned, req.Cursor = pruned+response.Pruned, response.Cursor
	}
	return pruned
}

func TestPruningTakesOnlyWhatFinishedLongAgo(t *testing.T) {
	const day = 24 * time.Hour
	scenario(t, "steps:\n- {name: call, calls: part, produces: [out]}\n", func(b *bench) {
		b.submit(b.take("work"), "result", broken, "submitted closed failed")
		done := b.start()
		child := b.take("work")
		b.submit(child, "result", passed, "green closed")
		for range 60 {
			ok(b.hub.Cancel(b.ctx, person, protocol.CancelRequest{Workflow: b.start()}))(b)
		}
		late := b.start()

		b.restart(10 * day)
		b.submit(b.take("work"), "result", passed, "green closed")
		b.restart(day)
		equal(b, b.prune(12*day, false), 0)
		equal(b, b.prune(2*day, true), 61)
		ok(b.hub.Status(b.ctx, person, done))(b)
		equal(b, b.prune(2*day, false), 61)
		equal(b, b.prune(2*day, false), 0)

		for _, id := range []string{done, child.Workflow} {
			b.refused(http.StatusNotFound, "no instance", second(b.hub.Status(b.ctx, person, id)))
		}
		equal(b, len(ok(b.hub.Instances(b.ctx, person, 100))(b).Instances), 2)
		equal(b, ok(b.hub.Status(b.ctx, person, late))(b).Done, true)
		equal(b, b.status().State, protocol.Failed)
		b.refused(http.StatusBadRequest, "above zero", second(b.hub.Prune(b.ctx, person, protocol.PruneRequest{})))
	}, "name: part\noutputs: [result]\nsteps:\n"+command("work", "", "result", ""))
}
