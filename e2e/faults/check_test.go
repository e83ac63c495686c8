package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"owenwork/internal/protocol"
)

// A promise is what the checker holds the product to.
type promise string

const (
	durable   promise = "every acknowledged write is there"
	once      promise = "every start and every order takes effect once"
	fenced    promise = "no stale holder's submit is accepted"
	atMostOne promise = "an irreversible step runs again only on a person's word"
	ends      promise = "every instance ends done, or held with a reason"
	tidy      promise = "no process is left"
	sound     promise = "no request meets an internal error"
)

type violation struct {
	promise        promise
	workflow, what string
}

func (v violation) String() string {
	return fmt.Sprintf("%s, but %s: %s", v.promise, v.workflow, v.what)
}

// A record is the whole history of a run, and what the store held after it.
type record struct {
	events []event
	// instances has nil for one that the history names and the store lacks.
	instances  map[string]*instance
	leftBehind bool

	orders, faults int
	tally          map[string]int
}

type instance struct {
	*protocol.Status
	artifacts []protocol.Artifact
	attempts  []protocol.Attempt
}

func (i *instance) artifact(path string) protocol.Artifact {
	if n := slices.IndexFunc(i.artifacts, func(a protocol.Artifact) bool { return a.Path == path }); n >= 0 {
		return i.artifacts[n]
	}
	return protocol.Artifact{}
}

// A run is one claim as the store has it, and what the history adds.
type run struct {
	protocol.Attempt
	// executions counts its lines in the ledger.
	executions int
	// won says that a hub accepted or kept its result, and lost that one called its lease over.
	won, lost bool
}

// A checker judges one instance by its own events.
type checker struct {
	*instance
	events     []event
	runs       map[string]*run
	violations []violation
}

func (r *record) check() (violations []violation) {
	byInstance := map[string][]event{}
	starts := map[string]string{}
	for _, e := range r.events {
		switch {
		case e.kind == broke:
			violations = append(violations, violation{sound, e.workflow, e.text})
		case e.kind == started && starts[e.text] != "" && starts[e.text] != e.workflow:
			violations = append(violations, violation{once, e.workflow, "the same request started " + starts[e.text]})
		case e.kind == started:
			starts[e.text] = e.workflow
		}
		if e.workflow != "" {
			byInstance[e.workflow] = append(byInstance[e.workflow], e)
		}
	}
	children := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(byInstance)) {
		i := r.instances[id]
		if i == nil {
			violations = append(violations, violation{durable, id, "the instance is gone"})
			continue
		}
		if children[i.Parent]++; i.Parent != "" && children[i.Parent] > calls {
			violations = append(violations, violation{once, i.Parent, "it has more children than calls"})
		}
		c := checker{instance: i, events: byInstance[id], runs: map[string]*run{}}
		if c.gather() {
			c.checkWrites()
			c.checkArtifacts()
			c.checkTasks()
			c.checkEnd()
		}
		violations = append(violations, c.violations...)
	}
	if r.leftBehind {
		violations = append(violations, violation{tidy, "", "one still holds the lifeline"})
	}
	return violations
}

func (c *checker) report(p promise, format string, args ...any) {
	c.violations = append(c.violations, violation{p, c.Workflow, fmt.Sprintf(format, args...)})
}

// gather reports false if the store lacks a run.
func (c *checker) gather() bool {
	for _, attempt := range c.attempts {
		c.runs[attempt.Run] = &run{Attempt: attempt}
	}
	for _, e := range c.events {
		switch r := c.runs[e.run]; {
		case e.run == "":
		case r == nil:
			c.report(durable, "%s was handed out, and is gone", e.run)
			return false
		case e.kind == accepted:
			r.won = true
		case e.kind == lost:
			r.lost = true
		case e.kind == ran:
			r.executions++
		}
	}
	return true
}

// checkWrites looks in the store for all that was acknowledged.
func (c *checker) checkWrites() {
	if c.Parent == "" && !slices.ContainsFunc(c.events, func(e event) bool { return e.kind == started }) {
		c.report(once, "no start was answered with this instance")
	}
	for _, e := range c.events {
		switch a := c.artifact(e.path); {
		case e.kind == settled && e.text != string(c.State):
			c.report(durable, "it was %s, and now is %s", e.text, c.State)
		case e.kind == cancelled && c.State != protocol.Cancelled:
			c.report(durable, "it was cancelled, and now is %s", c.State)
		case e.kind == cancelled && c.claimedAfter("", e.at.Add(clockSlack)):
			c.report(durable, "it was cancelled, and then handed out an order")
		case e.kind == stopped && irreversible[e.step] && c.retries(e.step) > 0 && !c.claimedAfter(e.step, e.at.Add(-clockSlack)):
			c.report(durable, "a retry of %s was acknowledged, and no run followed", e.step)
		case e.kind == failed && c.runs[e.run].Outcome != "failed":
			c.report(durable, "the failure of %s was acknowledged, and the run is %s", e.run, c.runs[e.run].Outcome)
		case e.kind != accepted && e.kind != answered, a.State == "retracted":
		case e.kind == accepted && strings.Contains(c.runs[e.run].Step, ".judges."):
			if a.State != "green" {
				c.report(durable, "%s approved %s, which is %s", e.run, e.path, a.State)
			}
		case digestOf(a.Value) != e.sum && !c.replaced(c.runs[e.run], a):
			c.report(durable, "the value of %s from %q was acknowledged, and the store has version %d, from %q",
				e.path, e.run, a.Version, decode[signature](a.Value).Run)
		}
	}
}

// clockSlack is more than a hub's reading of the database's clock can differ from the test's.
const clockSlack = 50 * time.Millisecond

// claimedAfter reports whether a run of step, or with "" of any, began after t.
func (c *checker) claimedAfter(step string, t time.Time) bool {
	return slices.ContainsFunc(c.attempts, func(a protocol.Attempt) bool {
		return (step == "" || a.Step == step) && a.StartedAt.Time().After(t)
	})
}

// replaced reports whether a holds the second result of a step that gives two, and r gave the first.
func (c *checker) replaced(r *run, a protocol.Artifact) bool {
	stored := c.runs[decode[signature](a.Value).Run]
	return r != nil && stored != nil && versions(r.Step) > 1 && a.Version > 1 && r.Seq < stored.Seq
}

// checkArtifacts finds the run behind each stored value, whose acknowledgement may never have left the hub.
func (c *checker) checkArtifacts() {
	var elements []int
	for _, a := range c.artifacts {
		if a.Version > versions(a.Producer) {
			c.report(once, "%s is at version %d", a.Path, a.Version)
		}
		if strings.HasSuffix(a.Path, "]") && a.State == "green" {
			elements = append(elements, decode[struct{ N int }](a.Value).N)
		}
		from := decode[signature](a.Value)
		if from.Step != a.Producer { // an input, an approval, an element or a child's result
			continue
		}
		r := c.runs[from.Run]
		switch receipt := decode[protocol.Receipt](a.Value); {
		case r == nil || r.Step != a.Producer:
			c.report(once, "%s is from %s, which was not a run of %s", a.Path, from.Run, a.Producer)
			continue
		case receipt.Kind == protocol.ReceiptKind && r.executions == 0:
			c.report(once, "%s is from %s, whose command never ran", a.Path, from.Run)
		case receipt.StdoutBytes+receipt.StderrBytes != r.LogEnd:
			c.report(durable, "%s printed %d bytes, and its log has %d", r.Run, receipt.StdoutBytes+receipt.StderrBytes, r.LogEnd)
		}
		r.won = true
	}
	slices.Sort(elements)
	if c.artifact("item.sealed").State == "green" && (len(elements) != members || len(slices.Compact(slices.Clone(elements))) != members) {
		c.report(once, "its collection has %v, not %d different elements", elements, members)
	}
}

func (c *checker) checkTasks() {
	tasks := map[task][]*run{}
	for _, attempt := range c.attempts { // in the order of their claims
		t := task{c.Workflow, attempt.Step, attempt.Key}
		tasks[t] = append(tasks[t], c.runs[attempt.Run])
	}
	for t, runs := range tasks {
		executions := 0
		var winners []string
		for i, r := range runs {
			if executions += r.executions; r.executions > 1 {
				c.report(once, "the one run %s executed its command %d times", r.Run, r.executions)
			}
			// A run that loses its lease between two outputs keeps the first, and the next run owes only the second.
			if !r.won || c.partlyPaid(r) {
				continue
			}
			winners = append(winners, r.Run)
			if r.lost || r.Outcome != "ok" {
				c.report(fenced, "the lease of %s had ended (it is %s), and its result was taken", r.Run, r.Outcome)
			} else if i < len(runs)-1 && len(winners) == versions(t.step) {
				c.report(fenced, "the result of %s was taken, and %s passed to a later run too", r.Run, t.step)
			}
		}
		if len(winners) > versions(t.step) {
			c.report(once, "%s %s has results from %v", t.step, t.key, winners)
		}
		if irreversible[t.step] && executions > 1+c.retries(t.step) {
			c.report(atMostOne, "%s ran %d times", t.step, executions)
		}
	}
}

// retries returns how often the operator retried a step: once at most, however often that request arrived.
func (c *checker) retries(step string) int {
	if slices.ContainsFunc(c.events, func(e event) bool { return e.kind == retried && c.artifact(e.path).Producer == step }) {
		return 1
	}
	return 0
}

// partlyPaid reports whether the store has some but not all of a step's outputs from r.
func (c *checker) partlyPaid(r *run) bool {
	if outputs[r.Step] == nil {
		return false
	}
	paid := 0
	for _, path := range outputs[r.Step] {
		if decode[signature](c.artifact(path).Value).Run == r.Run {
			paid++
		}
	}
	return paid > 0 && paid < len(outputs[r.Step])
}

func (c *checker) checkEnd() {
	if len(c.InFlight) > 0 {
		c.report(ends, "a run is still open: %+v", c.InFlight)
	}
	if c.State == protocol.Cancelled && slices.ContainsFunc(c.events, func(e event) bool { return e.kind == cancelled }) {
		return
	}
	if c.Done {
		for _, a := range c.artifacts {
			if a.State != "retracted" && (a.State != "green" || a.Version != versions(a.Producer)) {
				c.report(ends, "it is done, and %s is %s at version %d", a.Path, a.State, a.Version)
			}
		}
		return
	}
	held := func(s protocol.StepStatus) bool {
		return (s.State == protocol.StepFailed || s.State == protocol.StepHeld) && s.Detail != ""
	}
	if c.State == protocol.Running || !slices.ContainsFunc(c.Steps, held) {
		c.report(ends, "it is %s: %+v", c.State, c.Steps)
	}
	// The operator gives every input and approval, so only a setback of its own can stop a step.
	for _, s := range c.Steps {
		if held(s) && s.Workflow == "" && !slices.ContainsFunc(c.attempts, func(a protocol.Attempt) bool { return a.Step == s.Step && a.Outcome != "ok" }) {
			c.report(ends, "%s is %s though no run of it went wrong: %s", s.Step, s.State, s.Detail)
		}
	}
}
