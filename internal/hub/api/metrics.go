package api

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	// Prometheus's own client would add 1.5 MiB to every proxy and exec, which share this binary.
	"github.com/VictoriaMetrics/metrics"

	"owenwork/internal/hub"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// The upper bounds of the histograms, in seconds.
var (
	requestBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, 1, 5, 30}
	runBuckets     = []float64{.1, 1, 5, 15, 60, 300, 900, 1800, 3600, 6 * 3600}
)

// meter keeps a hub's metrics. Counters are this process's own, and gauges are read from the store at each scrape.
type meter struct {
	hub *hub.Hub
	set *metrics.Set

	scraping sync.Mutex
	pools    map[string]bool // all that have been seen, so that an emptied one reads 0
}

// Measured times next's answers to the protocol's routes, and serves /metrics to any of the hub's tokens.
func Measured(h *hub.Hub, next http.Handler, log *slog.Logger) http.Handler {
	metrics.ExposeMetadata(true)
	m := &meter{hub: h, set: metrics.NewSet(), pools: map[string]bool{protocol.DefaultPool: true}}
	h.Observe(m.count)

	mux := http.NewServeMux()
	for _, route := range routes(h) {
		if route.pattern == "/" {
			mux.Handle("/", next)
			continue
		}
		name := series("request_duration_seconds", "route", route.pattern)
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			defer m.set.GetOrCreatePrometheusHistogramExt(name, requestBuckets).UpdateDuration(time.Now())
			next.ServeHTTP(w, r)
		})
	}
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if _, err := (route{role: hub.Agent, serve: m.read}).call(r, h.Authenticate); err != nil {
			fail(w, r, err, log)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		m.set.WritePrometheus(w)
		metrics.WriteProcessMetrics(w)
	})
	return mux
}

// series names a metric with labels, given as names and values in turn. No value has a line break.
func series(name string, labels ...string) string {
	var pairs []string
	for label := range slices.Chunk(labels, 2) {
		pairs = append(pairs, label[0]+`="`+strings.ReplaceAll(strings.ReplaceAll(label[1], `\`, `\\`), `"`, `\"`)+`"`)
	}
	return "owenwork_" + name + "{" + strings.Join(pairs, ",") + "}"
}

func (m *meter) count(a store.Activity) {
	if a.Claimed {
		m.set.GetOrCreateCounter(series("claims_total", "workflow", a.Def)).Inc()
		// A rate is blind to the first step of a counter that did not exist at 0.
		m.set.GetOrCreateCounter(series("lapsed_leases_total", "workflow", a.Def))
	}
	if a.Ended != "" {
		m.set.GetOrCreateCounter(series("runs_total", "workflow", a.Def, "outcome", a.Ended)).Inc()
		m.set.GetOrCreatePrometheusHistogramExt(series("run_duration_seconds", "workflow", a.Def), runBuckets).Update(a.Took.Seconds())
	}
	if a.Ended == store.Lapsed {
		m.set.GetOrCreateCounter(series("lapsed_leases_total", "workflow", a.Def)).Inc()
	}
	if !a.Spent.IsZero() {
		m.set.GetOrCreateFloatCounter(series("cost_usd_total", "workflow", a.Def)).Add(a.Spent.USD)
		m.set.GetOrCreateCounter(series("tokens_total", "workflow", a.Def)).AddInt64(a.Spent.Tokens)
	}
}

// read brings the gauges up to date.
func (m *meter) read(r *http.Request, _ hub.Principal) (any, error) {
	m.scraping.Lock()
	defer m.scraping.Unlock()
	load, err := m.hub.Load(r.Context())
	if err != nil {
		return nil, err
	}
	for pool := range load.Pools {
		m.pools[pool] = true
	}
	for pool := range m.pools {
		m.set.GetOrCreateGauge(series("queue_depth", "pool", pool), nil).Set(float64(load.Pools[pool].Orders))
		m.set.GetOrCreateGauge(series("queue_age_seconds", "pool", pool), nil).Set(load.Pools[pool].Age.Seconds())
	}
	m.set.GetOrCreateGauge("owenwork_needs_person", nil).Set(float64(load.Needs))
	return nil, nil
}
