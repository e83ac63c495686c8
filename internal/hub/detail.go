package hub

import (
	"context"
	"slices"

	"owenwork/internal/budget"
	"owenwork/internal/engine"
	"owenwork/internal/graph"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// How much of each kind a [Detail] holds.
const (
	detailTodos    = 20
	detailElements = 3
	detailAttempts = 8
	detailReasons  = 10
	detailBranches = 20
)

// A Detail is an instance with one of its steps in focus, at a cost that no map's size changes.
type Detail struct {
	protocol.Summary
	// Since is when it came to be in its state, if no other instance has called it.
	Since        protocol.Millis
	Parent       string
	CancelReason string
	// Scope and Up are set if only an `up` serves it.
	Scope    string
	Up       *protocol.Up
	Unserved []string
	Account  budget.Account
	Graph    *protocol.Graph
	Todos    []Todo
	Focus    Focus
	// Branch is that of its worktree. Branches is a page of its elements', and NextBranch the Skip of the next, or 0.
	Branch     string
	Branches   []protocol.Branch
	NextBranch int
}

// A Look chooses what a [Detail] shows.
type Look struct {
	// Step names a step or an input, and Key an element. Without a Step, the focus is where most is happening.
	Step, Key string
	// Skip is how many elements' branches to pass over.
	Skip int
}

// A Focus is an input, a step, or a step's work on one element.
type Focus struct {
	protocol.Node
	// Key is the element, and Label a few words from its value.
	Key, Label string
	Branch     string
	// Work is its command, or its prompt.
	Work string
	// Child is the instance that it has called.
	Child     string
	Artifacts []protocol.Artifact
	// Elements counts those of the collection that it makes, of which Artifacts has the last.
	Elements int
	// Attempts are the latest of its Runs, newest first.
	Attempts []Attempt
	Runs     int
}

// An Attempt is a run, and what it cost.
type Attempt struct {
	protocol.Attempt
	Spent budget.Amount
}

// Graph returns an instance's inputs and steps with their states.
func (h *Hub) Graph(ctx context.Context, id string) (*protocol.Graph, error) {
	return view(ctx, h, id, func(tx *store.Tx, f *store.Flow) (*protocol.Graph, error) {
		return graphOf(f, stepStatuses(f, tx.Now)), nil
	})
}

func graphOf(f *store.Flow, rows []protocol.StepStatus) *protocol.Graph {
	own := map[string]*protocol.StepStatus{}
	for i, row := range rows {
		if row.Workflow == "" && row.Key == "" {
			own[row.Step] = &rows[i]
		}
	}
	g := graph.Of(f.Def())
	for i, node := range g.Nodes {
		if g.Nodes[i].Status = own[node.Name]; own[node.Name] == nil { // an input that is not owed
			g.Nodes[i].Status = &protocol.StepStatus{Step: node.Name, State: protocol.StepDone}
			if f.Artifact(node.Name).State == engine.Skipped {
				g.Nodes[i].Status.State = protocol.StepSkipped
			}
		}
	}
	return g
}

// Detail describes an instance.
func (h *Hub) Detail(ctx context.Context, id string, look Look) (*Detail, error) {
	return view(ctx, h, id, func(tx *store.Tx, f *store.Flow) (*Detail, error) {
		rows := stepStatuses(f, tx.Now)
		d := &Detail{
			Summary: summarize(f, rows), Parent: f.Parent, CancelReason: f.CancelReason, Account: account(f),
			Unserved: unserved(tx, f, rows), Graph: graphOf(f, rows), Todos: todosBelow(tx, f),
		}
		if f.Parent == "" {
			d.Since = protocol.At(tx.Overview(f).Since)
		}
		if f.Scope != "" {
			d.Scope, d.Up = f.Scope, new(f.Root().Up)
		}
		if d.Branch = worktree(f, "").Branch; f.Def().Worktree == workflow.PerElement {
			d.Branches, d.NextBranch = elementBranches(f, look.Skip, detailBranches)
		}
		i := slices.IndexFunc(d.Graph.Nodes, func(node protocol.Node) bool { return node.Name == look.Step })
		if i >= 0 {
			d.Focus = focus(tx, f, d.Graph.Nodes[i], look.Key)
		} else {
			d.Focus = focus(tx, f, liveliest(nodesFor(f, d.Graph.Nodes, look.Key)), look.Key)
		}
		return d, nil
	})
}

// todosBelow lists the first things to do in f and in all that it has called.
func todosBelow(tx *store.Tx, f *store.Flow) (list []Todo) {
	below := map[string]bool{f.ID: true}
	for _, m := range f.Family() {
		if below[m.ID] = below[m.ID] || below[m.Parent]; !below[m.ID] {
			continue
		}
		for _, name := range tx.Needy(m) {
			for _, todo := range todos(m, name, detailElements, tx.Now) {
				if list = addTodo(list, todo); len(list) == detailTodos {
					return list
				}
			}
		}
	}
	return list
}

// nodesFor returns the maps over an element, with its state in each. If there are none, it returns all the nodes.
func nodesFor(f *store.Flow, nodes []protocol.Node, key string) (maps []protocol.Node) {
	for _, node := range nodes {
		if step := f.Def().Step(node.Name); step != nil && mapsElement(f, step, key) {
			node.Status = new(elementStatus(f, step, key, account(f).Exhausted()))
			maps = append(maps, node)
		}
	}
	if maps == nil {
		return nodes
	}
	return maps
}

func mapsElement(f *store.Flow, step *workflow.Step, key string) bool {
	collection, _, _ := workflow.SplitPath(key)
	element := f.Artifact(key)
	return step.Maps() && element != nil && element.IsElement() && collection == step.Over.Collection
}

// liveliest picks a node that is running, or else one that needs a person, or else the last to have ended.
func liveliest(nodes []protocol.Node) protocol.Node {
	for _, tone := range []graph.Tone{graph.Busy, graph.Bad, graph.Asking, graph.Queued} {
		if i := slices.IndexFunc(nodes, func(node protocol.Node) bool { return graph.ToneOf(node.Status.State) == tone }); i >= 0 {
			return nodes[i]
		}
	}
	last := nodes[0]
	for _, node := range nodes {
		if node.Status.EndedAt >= last.Status.EndedAt {
			last = node
		}
	}
	return last
}

func focus(tx *store.Tx, f *store.Flow, node protocol.Node, key string) Focus {
	step := f.Def().Step(node.Name)
	if step == nil {
		return Focus{Node: node, Artifacts: describeArtifacts(f, f.Artifact(node.Name))}
	}
	view, runs := Focus{Node: node, Work: step.Command}, f.RunsOf(step)
	switch element := f.Artifact(key); {
	case mapsElement(f, step, key):
		view.Label, view.Branch = elementLabel(element.Value), worktree(f, key).Branch
		view.Key, view.Status = key, new(elementStatus(f, step, key, account(f).Exhausted()))
		runs = f.History(engine.Task{Step: step.Name, Key: key})
		view.Artifacts = describeArtifacts(f, append(f.Outputs(step, key), element)...)
	case step.Collection() != nil:
		// Replaced elements come first, so the live ones are at the end.
		elements := f.Elements(step.Collection().Collection)
		view.Elements = len(elements)
		view.Artifacts = describeArtifacts(f, slices.Concat(made(f, step), elements[max(len(elements)-detailElements, 0):])...)
	case !step.Maps():
		view.Artifacts = describeArtifacts(f, made(f, step)...)
	}
	if view.Work == "" {
		view.Work = step.Prompt(f.ID, "", view.Key)
	}
	if child := callee(f, step); child != nil {
		view.Child = child.ID
	}
	view.Runs = len(runs)
	for _, run := range slices.Backward(runs[max(len(runs)-detailAttempts, 0):]) {
		view.Attempts = append(view.Attempts, Attempt{attempt(tx, f, f.Run(run.ID)), f.Run(run.ID).Charge()})
	}
	return view
}

func describeArtifacts(f *store.Flow, artifacts ...*engine.Artifact) (list []protocol.Artifact) {
	for _, a := range artifacts {
		described := describeArtifact(f, a)
		described.Reasons = described.Reasons[max(len(described.Reasons)-detailReasons, 0):]
		list = append(list, described)
	}
	return list
}
