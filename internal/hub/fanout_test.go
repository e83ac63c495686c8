package hub_test

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// BenchmarkFanOut shows whether an element's cost grows with its collection, however the elements end.
func BenchmarkFanOut(b *testing.B) {
	const wide = ", parallel: 64"
	submit := func(value string) func(*hub.Hub, protocol.Handout) {
		return func(h *hub.Hub, o protocol.Handout) {
			sure(h.Submit(b.Context(), runner, protocol.SubmitRequest{RunRef: ref(o), Path: o.ExpectedOutputs[0].Path, Value: []byte(value)}))
		}
	}
	for _, c := range []struct {
		name, yaml string
		work       func(*hub.Hub, protocol.Handout)
	}{
		{"reduced", fan(wide + ", maxRunsPerDay: 1000000"), submit(passed)},
		{"chained", fan(wide) + command("next", `"c[$i].out"`, `"c[$i].more"`, wide), submit(passed)},
		{"failed", fan(wide), submit(broken)},
		{"skipped", fan(wide), func(h *hub.Hub, o protocol.Handout) {
			sure(h.Skip(b.Context(), runner, protocol.RejectRequest{RunRef: ref(o), Path: o.ExpectedOutputs[0].Path}))
		}},
		{"limited", fan(wide), func(h *hub.Hub, o protocol.Handout) {
			sure(h.Fail(b.Context(), runner, protocol.FailRequest{RunRef: ref(o), Text: "429", Limited: true}))
		}},
	} {
		for _, n := range []int{1_000, 30_000} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					fanOut(b, c.yaml, n, c.work)
				}
			})
		}
	}
}

func fanOut(b *testing.B, yaml string, n int, work func(*hub.Hub, protocol.Handout)) {
	ctx := b.Context()
	h := sure(hub.Open(ctx, hub.Config{DB: filepath.Join(b.TempDir(), "hub.db")}))
	defer h.Close()
	claim := func() []protocol.Handout {
		return sure(h.WhatsNext(ctx, runner, protocol.WhatsNextRequest{Claim: true, Limit: 128})).Orders
	}
	report := func(began time.Time, count int, unit string) {
		b.ReportMetric(float64(time.Since(began).Microseconds())/float64(count), unit)
	}
	sure(h.Publish(ctx, person, protocol.PublishRequest{YAML: "name: test\n" + yaml}))
	id, cursor, began := sure(h.Start(ctx, person, protocol.StartRequest{Name: "test"})).Workflow, new(hub.Cursor), time.Now()
	sure(h.Submit(ctx, runner, protocol.SubmitRequest{RunRef: ref(claim()[0]), Path: "c.sealed", Value: []byte(passed), Members: members(n)}))
	for orders := claim(); len(orders) > 0; orders = claim() {
		var wg sync.WaitGroup
		for _, order := range orders {
			wg.Go(func() { work(h, order) })
		}
		wg.Wait()
		sure(h.Progress(ctx, id, cursor))
	}
	report(began, n, "µs/element")
	began = time.Now()
	sure(h.Progress(ctx, id, cursor))
	report(began, 1, "µs/progress")
	began = time.Now()
	sure(h.Status(ctx, person, id))
	report(began, n, "µs/element-of-status")
}
