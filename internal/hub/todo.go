package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// MaxCounted is where [Hub.CountTodos] stops counting.
const MaxCounted = 100

// A Todo is one thing for a person to do, with what they need in order to decide.
type Todo struct {
	// Its Workflow is always set, and its Step has no callers in front.
	protocol.StepStatus
	// Root is the instance that began the family. Only its Workflow, Def and Title are set.
	Root  protocol.Summary
	Since protocol.Millis
	// Label is a few words from the value of its element.
	Label string
	// Value is what an approval is about, or the schema of an input.
	Value json.RawMessage
	// Failed is how many of a map's elements a retry would run again.
	Failed int
	// Limit is the budget of the family.
	Limit budget.Amount
	// Stamp changes when the matter does. See [Seeing].
	Stamp string
}

// todos lists what a person can do for an input or a step of f, and for its first n elements.
func todos(f *store.Flow, name string, n int, now time.Time) (list []Todo) {
	rows, failed := needs(f, name, n, now), 0
	if step := f.Def().Step(name); step != nil && step.Maps() && len(rows) > 0 {
		_, stalls := f.StalledElements(step, 0)
		if rows[0].Tally != nil && rows[0].Path == name && stalls.Total() == 1 {
			rows = rows[1:] // it would only repeat its one element
		} else if failed = stalls.Failed; failed > 1 && (rows[0].Tally == nil || rows[0].Path != name) {
			rows = slices.Insert(rows, 0, protocol.StepStatus{Step: name, State: protocol.StepFailed, Path: name, Tally: tally(f, step)})
		}
	}
	root := f.Root()
	for _, row := range rows {
		if row.OutOfBudget() {
			row.Detail = "it has spent " + account(f).String()
		}
		row.Workflow = f.ID
		todo := Todo{StepStatus: row, Root: protocol.Summary{Workflow: root.ID, Def: root.Def().Name, Title: root.Title}, Since: row.EndedAt}
		if row.Tally != nil {
			todo.Failed = failed
		}
		if element := f.Artifact(row.Key); element != nil {
			todo.Label = elementLabel(element.Value)
		}
		if subject := f.Artifact(row.Subject); subject != nil && row.State == protocol.StepApproval {
			todo.Value = subject.Value
		} else if input := f.Def().Input(row.Path); input != nil && input.Schema != nil {
			todo.Value = input.Schema.JSON()
		}
		todo.Limit, todo.Stamp = root.Budget, stamp(f, row)
		list = append(list, todo)
	}
	return list
}

// stamp digests the state of a row, and the history of what it acts on and is about.
func stamp(f *store.Flow, row protocol.StepStatus) string {
	facts, paths := fmt.Sprintf("%s %q %q", row.State, row.Path, row.Key), []string{row.Path, row.Subject}
	if step := f.Def().Step(row.Step); step != nil {
		// A map's own row stands for all its elements, any of which may have run since.
		if paths = append(paths, step.Consumes...); row.Tally != nil && row.State == protocol.StepHeld {
			facts += fmt.Sprint(" ", len(f.RunsOf(step)))
		}
	}
	for _, path := range paths {
		if a := f.Artifact(path); a != nil {
			facts += fmt.Sprint(" ", a.Version, len(a.Reasons))
		}
	}
	return hashSecret(facts)[:16]
}

// Todos returns what is to do for the steps and inputs that have most lately come
// to need a person, after passing over some of them, and whether there are more.
func (h *Hub) Todos(ctx context.Context, skip, limit int) (list []Todo, more bool, err error) {
	const elements = 2
	err = h.store.View(ctx, func(tx *store.Tx) error {
		latest := tx.LatestNeeds(skip, limit+1)
		more = len(latest) > limit
		for _, need := range latest[:min(len(latest), limit)] {
			f, err := tx.Flow(need.Flow)
			if err != nil {
				return err
			}
			for _, todo := range todos(f, need.Step, elements, tx.Now) {
				todo.Since = protocol.At(need.Since)
				list = addTodo(list, todo)
			}
		}
		return nil
	})
	return list, more, explain(err)
}

// addTodo lists a spent budget once, however many steps wait for it.
func addTodo(list []Todo, todo Todo) []Todo {
	if todo.OutOfBudget() && slices.ContainsFunc(list, func(t Todo) bool { return t.OutOfBudget() && t.Root == todo.Root }) {
		return list
	}
	return append(list, todo)
}

// CountTodos counts the steps and inputs that need a person, up to [MaxCounted].
func (h *Hub) CountTodos(ctx context.Context) (n int, err error) {
	err = h.store.View(ctx, func(tx *store.Tx) error {
		n = tx.CountNeeds(MaxCounted)
		return nil
	})
	return n, explain(err)
}

type seenKey struct{}

type seen struct{ step, stamp string }

// Seeing returns a context in which an operation is refused unless a step still has the [Todo]
// with this stamp. A second click, or one on a page that is out of date, must not
// run an irreversible step again, nor approve a value that nobody has read.
func Seeing(ctx context.Context, step, stamp string) context.Context {
	return context.WithValue(ctx, seenKey{}, seen{step, stamp})
}

func checkSeen(ctx context.Context, f *store.Flow, now time.Time) error {
	s, ok := ctx.Value(seenKey{}).(seen)
	if ok && !slices.ContainsFunc(todos(f, s.step, maxElementRows, now), func(todo Todo) bool { return todo.Stamp == s.stamp }) {
		return conflict("%s has moved on since this page was drawn, so nothing was done", s.step)
	}
	return nil
}
