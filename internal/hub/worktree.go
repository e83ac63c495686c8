package hub

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"strings"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// worktree returns where the task with the given key is worked. The hub only names
// branches; runners make them. A child with no setting of its own works where its caller does.
func worktree(f *store.Flow, key string) protocol.Worktree {
	switch mode := f.Def().Worktree; {
	case mode == "" && f.Caller() != nil:
		return worktree(f.Caller(), "")
	case mode == "":
		return protocol.Worktree{}
	case mode == workflow.PerElement && key != "":
		collection, index, _ := workflow.SplitPath(key)
		return protocol.Worktree{Branch: fmt.Sprintf("%s-%s-%d", branch(f), inRef.Replace(url.QueryEscape(collection)), index), Base: branch(f)}
	}
	return protocol.Worktree{Branch: branch(f)}
}

// inRef finishes escaping a name for a git reference. No two names give the same text.
var inRef = strings.NewReplacer("+", "%20", ".", "+", "~", "%7E")

func branch(f *store.Flow) string { return "owenwork/" + f.ID[:len("wf_")+8] }

// unfinished has the state of an instance's own branch, by that of the instance.
var unfinished = map[protocol.State]protocol.StepState{
	protocol.Running: protocol.StepRunning, protocol.Failed: protocol.StepFailed, protocol.OutOfBudget: protocol.StepBudget,
}

// branches describes the worktrees of f and of all that it has called.
func branches(f *store.Flow, state protocol.State) (list []protocol.Branch) {
	for _, m := range f.Family() {
		if m.Def().Worktree == "" || !descends(m, f) {
			continue
		}
		own := protocol.Branch{Branch: branch(m), Label: m.Def().Name, State: cmp.Or(unfinished[state], protocol.StepBlocked)}
		if m.Done() {
			own.State = protocol.StepDone
		}
		if list = append(list, own); m.Def().Worktree == workflow.PerElement {
			elements, _ := elementBranches(m, 0, math.MaxInt)
			list = append(list, elements...)
		}
	}
	return list
}

// elementBranches describes up to n elements after passing over some, and says how many to pass over for the next, or 0.
func elementBranches(f *store.Flow, skip, n int) (list []protocol.Branch, next int) {
	var collections []string
	steps := map[string][]*workflow.Step{}
	for _, step := range f.Def().Steps {
		if step.Maps() {
			name := step.Over.Collection
			if steps[name] = append(steps[name], step); len(steps[name]) == 1 {
				collections = append(collections, name)
			}
		}
	}
	exhausted := account(f).Exhausted()
	for _, name := range collections {
		elements := f.Elements(name)
		passed := min(max(skip-next, 0), len(elements))
		next += passed
		for _, element := range elements[passed:] {
			if len(list) == n {
				return list, next
			}
			next++
			if b := elementBranch(f, element, steps[name], exhausted); b.Branch != "" || element.State != engine.Retracted {
				list = append(list, b)
			}
		}
	}
	return list, 0
}

// elementBranch says how far the steps that map an element have got with it.
func elementBranch(f *store.Flow, element *engine.Artifact, steps []*workflow.Step, exhausted bool) protocol.Branch {
	b := protocol.Branch{Key: element.Path, Label: elementLabel(element.Value)}
	s := protocol.StepStatus{State: protocol.StepDone}
	for _, step := range steps {
		for _, run := range f.History(engine.Task{Step: step.Name, Key: element.Path}) {
			b.Branch, b.Spent = worktree(f, element.Path).Branch, b.Spent.Plus(f.Run(run.ID).Charge())
		}
		// A step that only waits for another says least about the element.
		if next := elementStatus(f, step, element.Path, exhausted); s.State == protocol.StepDone ||
			s.State == protocol.StepBlocked && next.State != protocol.StepDone && next.State != protocol.StepBlocked {
			s = next
		}
	}
	switch reason := element.LastReason(); {
	case element.State == engine.Retracted:
		s = protocol.StepStatus{State: protocol.StepSkipped, Detail: "it was retracted", Tail: reason.Text}
	case element.State.Debt():
		s = protocol.StepStatus{State: protocol.StepRejected, Detail: "it was rejected by " + reason.By, Tail: reason.Text}
	}
	b.State, b.Detail, b.Tail = s.State, s.Detail, s.Tail
	return b
}
