package engine

import (
	"cmp"
	"container/heap"
	"iter"
	"time"

	"owenwork/internal/workflow"
)

// A postponement keeps one of a map's elements out of the way until a time.
type postponement struct {
	index int
	until time.Time
}

// postponements is a heap, soonest first.
type postponements []postponement

func (p postponements) Len() int { return len(p) }
func (p postponements) Less(i, j int) bool {
	return cmp.Or(p[i].until.Compare(p[j].until), p[i].index-p[j].index) < 0
}
func (p postponements) Swap(i, j int) { p[i], p[j] = p[j], p[i] }
func (p *postponements) Push(v any)   { *p = append(*p, v.(postponement)) }

func (p *postponements) Pop() any {
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}

// Postpone has [Instance.Prompt] pass over a map's firing until a time, or until its element
// changes. It only saves a caller from looking at every waiting element, so it is not stored.
func (in *Instance) Postpone(f Firing, until time.Time) {
	element, state := in.artifacts[f.Key], &in.steps[in.def.Step(f.Step).Index]
	if element != nil && !state.until[element.index].Equal(until) {
		state.prompt.put(element.index, false)
		put(&state.until, element.index, until)
		heap.Push(&state.postponed, postponement{element.index, until})
	}
}

// Prompt is [Instance.Unleased], except that of the firings postponed past now it yields only the soonest, last.
func (in *Instance) Prompt(step *workflow.Step, now time.Time) iter.Seq[Firing] {
	return func(yield func(Firing) bool) {
		state := &in.steps[step.Index]
		state.wake(now)
		for f := range in.unleased(step, &state.prompt) {
			if !yield(f) {
				return
			}
		}
		if state.wake(now); len(state.postponed) > 0 {
			if f, ok := in.Firing(step, workflow.Element(step.Over.Collection, state.postponed[0].index)); ok {
				yield(f)
			}
		}
	}
}

// wake ends the postponements that are over, and leaves one that still stands on top of the heap.
func (s *stepIndex) wake(now time.Time) {
	for len(s.postponed) > 0 {
		if first := s.postponed[0]; s.until[first.index].Equal(first.until) {
			if first.until.After(now) {
				return
			}
			delete(s.until, first.index)
			s.prompt.put(first.index, true)
		}
		heap.Pop(&s.postponed)
	}
}
