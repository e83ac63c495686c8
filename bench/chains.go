package main

import (
	"fmt"
	"os"
	"time"
)

const (
	// Throughput is measured on a burst of short chains, and latency on long ones in turn.
	shortChain, burst = 3, 2000
	longChain, inTurn = 20, 25

	usualCap = 8

	finishedInstances, waitingInstances = 100_000, 10_000

	peerFigures = "River %s, DBOS %s (River without a transaction %s)"
)

// A contender sets itself up on an empty database, for chains of no-op steps.
// Its run starts so many chains, and returns when they are done.
type contender func(length, workers int) (run func(chains int), stop func())

func lastStep(length int) string { return fmt.Sprint("step", length-1) }

// ourChains gives each worker a runner of its own, so that no claim is shared or made ahead.
func (l *lab) ourChains(empty func() database) contender { return l.cappedChains(empty, 1) }

// cappedChains groups the workers into runners with a cap. Its figure is shown, and is not held to a target.
func (l *lab) cappedChains(empty func() database, each int) contender {
	return func(length, workers int) (func(int), func()) {
		h := l.serve(empty(), trueSteps(length, true))
		c := h.hire(&crew{workflow: "w", last: lastStep(length)}, max(workers/each, 1), each)
		return c.run, func() {
			c.dismiss()
			h.stop()
		}
	}
}

// throughput measures the time a step in a burst, with the starting of the chains included.
func throughput(open contender) func() time.Duration {
	return func() time.Duration {
		run, stop := open(shortChain, workers)
		defer stop()
		run(2 * workers) // connections are made, and statements prepared
		return timed(func() { run(burst) }) / (burst * shortChain)
	}
}

// latency measures the time a step when there is one chain at a time.
func latency(open contender) func() time.Duration {
	return func() time.Duration {
		run, stop := open(longChain, 1)
		defer stop()
		run(1)
		return timed(func() {
			for range inTurn {
				run(1)
			}
		}) / (inTurn * longChain)
	}
}

func perSecond(step time.Duration) string { return fmt.Sprintf("%.0f/s", 1/step.Seconds()) }

// withPostgres makes a benchmark count as missed, and say why, when there is no server.
func withPostgres(run func(*lab) []figure) func(*lab) []figure {
	return func(l *lab) []figure {
		if os.Getenv(postgresVariable) == "" {
			return []figure{{what: "not measured: set " + postgresVariable}}
		}
		return run(l)
	}
}

func manyChainsOnSQLite(l *lab) []figure   { return l.manyChains("SQLite", l.sqlite, 2) }
func manyChainsOnPostgres(l *lab) []figure { return l.manyChains("PostgreSQL", postgres, 1) }

func (l *lab) manyChains(store string, empty func() database, target float64) []figure {
	m := l.medians(throughput(l.ourChains(empty)), throughput(riverChains), throughput(dbosChains), throughput(looseRiverChains),
		throughput(l.cappedChains(empty, usualCap)))
	ratio := min(m[1], m[2]).Seconds() / m[0].Seconds()
	return []figure{{
		what:     "3-step chains, 64 workers, " + store,
		measured: fmt.Sprintf("%s, %.2fx the faster (%s as runners with cap %d)", perSecond(m[0]), ratio, perSecond(m[4]), usualCap),
		floor:    fmt.Sprintf(peerFigures, perSecond(m[1]), perSecond(m[2]), perSecond(m[3])),
		target:   fmt.Sprintf("at least %.0fx", target),
		holds:    ratio >= target,
	}}
}

func oneChain(l *lab) []figure {
	m := l.medians(latency(l.ourChains(l.sqlite)), latency(riverChains), latency(dbosChains), latency(looseRiverChains),
		latency(l.cappedChains(l.sqlite, usualCap)))
	ratio := m[0].Seconds() / min(m[1], m[2]).Seconds()
	return []figure{{
		what:     "one 20-step chain, SQLite",
		measured: fmt.Sprintf("%s a step, %.2f of the faster (%s with cap %d)", millis(m[0]), ratio, millis(m[4]), usualCap),
		floor:    fmt.Sprintf(peerFigures, millis(m[1]), millis(m[2]), millis(m[3])),
		target:   "at most two thirds",
		holds:    ratio <= 2.0/3,
	}}
}

func fullStore(l *lab) []figure {
	return []figure{l.fullStore("SQLite", l.sqlite), l.fullStore("PostgreSQL", postgres)}
}

// fullStore fills one store, through the hub, and keeps it for every round.
func (l *lab) fullStore(store string, empty func() database) figure {
	h := l.serve(empty(), trueSteps(shortChain, true))
	defer h.stop()
	h.fill(finishedInstances, waitingInstances)

	full := func(length, workers int) (func(int), func()) {
		c := h.hire(&crew{workflow: "w", last: lastStep(length)}, workers, 1)
		return c.run, c.dismiss
	}
	m := l.medians(throughput(full), throughput(l.ourChains(empty)))
	ratio := m[0].Seconds() / m[1].Seconds()
	return figure{
		what:     "110,000 instances stored, " + store,
		measured: fmt.Sprintf("%s a step, %.2fx", millis(m[0]), ratio),
		floor:    millis(m[1]) + " on none",
		target:   "within 1.5x",
		holds:    ratio <= 1.5,
	}
}

// fill stores so many instances that are done, and so many that wait for an input.
func (h *hub) fill(finished, waiting int) {
	h.publish("name: finished\nsteps:\n" + trueSteps(1, false))
	h.publish("name: waiting\ninputs: [{name: go, seedOwed: true}]\nsteps: [{name: step, consumes: [go], produces: [out]}]\n")
	c := h.hire(&crew{workflow: "finished", last: lastStep(1)}, workers, 1)
	defer c.dismiss()
	c.run(finished)
	c.start("waiting", waiting)
}
