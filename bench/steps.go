package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

// up times the whole command on a new store, from start to exit.
func (l *lab) up(steps string, flags ...string) func() time.Duration {
	return func() time.Duration {
		cmd := l.owenwork(l.project(steps), append([]string{"up", "w.yaml"}, flags...)...)
		return timed(func() { output(cmd) })
	}
}

// spawns times n runs of `sh -c true`, so many at a time.
func (l *lab) spawns(n, atATime int) func() time.Duration {
	return func() time.Duration {
		return timed(func() {
			var wg sync.WaitGroup
			for range atATime {
				wg.Go(func() {
					for range n / atATime {
						check(l.shell("true").Run())
					}
				})
			}
			wg.Wait()
		})
	}
}

// fsyncs times n appends of a page, each synced, as to a log.
func (l *lab) fsyncs(n int) func() time.Duration {
	return func() time.Duration {
		file := must(os.CreateTemp(l.root, "log-"))
		defer file.Close()
		page := make([]byte, 4096)
		return timed(func() {
			for range n {
				must(file.Write(page))
				check(file.Sync())
			}
		})
	}
}

func trueSteps(n int, chained bool) string {
	var steps strings.Builder
	for i := range n {
		fmt.Fprintf(&steps, "  - name: step%d\n    executor: command\n    command: \"true\"\n    produces: [out%d]\n", i, i)
		if chained && i > 0 {
			fmt.Fprintf(&steps, "    consumes: [out%d]\n", i-1)
		}
	}
	return steps.String()
}

func independentSteps(l *lab) []figure {
	const n = 1000
	m := l.medians(l.up(trueSteps(n, false), "--cap", "8"), l.spawns(n, 8))
	ours, bare := n/m[0].Seconds(), n/m[1].Seconds()
	return []figure{{
		what:     "1,000 independent steps, 8 at a time",
		measured: fmt.Sprintf("%.0f/s, %.2f of the floor", ours, ours/bare),
		floor:    fmt.Sprintf("%.0f/s", bare),
		target:   "at least 0.4",
		holds:    ours >= 0.4*bare,
	}}
}

func chain(l *lab) []figure {
	const n = 200
	m := l.medians(l.up(trueSteps(n, true)), l.spawns(n, 1), l.fsyncs(n))
	step, spawn, fsync := m[0]/n, m[1]/n, m[2]/n
	allowed := 3*spawn + 5*fsync
	return []figure{{
		what:     "a chain of 200 steps",
		measured: millis(step) + " a step",
		floor:    fmt.Sprintf("spawn %s, fsync %s", millis(spawn), millis(fsync)),
		target:   "at most " + millis(allowed),
		holds:    step <= allowed,
	}}
}
