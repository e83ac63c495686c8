package engine

import (
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// An index is all that can be derived from the artifacts and the definition.
// It is what lets an operation cost only what it changes.
type index struct {
	steps     []stepIndex            // as in the definition
	elements  map[string][]*Artifact // by collection
	retracted map[string]int         // elements, by collection

	outstanding int
	shields     int  // green terminal artifacts
	written     bool // an artifact has changed since the clock last noted it

	calls, evaluators []*workflow.Step
	// epilogue has the evaluators and the steps below them, and optional those of
	// them that run only if the instance goes idle.
	epilogue, optional []*workflow.Step
	atLeastOne         []*workflow.Group
	workdirs           map[string][]*workflow.Step // by the artifact that names the directory
}

type stepIndex struct {
	unready int // plain consumes that are not green
	// elements holds, for a map, those that have a firing; for a reduce, those that it waits for.
	elements bitset
	// unleased holds those of a map's that no run has, and prompt those of them that are not postponed.
	unleased, prompt bitset
	postponed        postponements
	until            map[int]time.Time // the postponements that still stand
	// blocked holds those of a map's that it owes something for, and whose input is not green.
	blocked bitset
	// stalled holds those of a map's that have a stalled output, and the next two those of them held for each reason.
	stalled, questions, irreversible bitset
	// rejected holds the debts among the elements that the step has made.
	rejected bitset
	// Of its artifacts, outstanding counts its elements too, and the other two do not.
	outstanding, debts, settled int
}

func (in *Instance) reindex(def *workflow.Def) {
	in.def = def
	in.index = index{
		steps: make([]stepIndex, len(def.Steps)), elements: map[string][]*Artifact{}, retracted: map[string]int{}, written: in.written,
	}
	for _, a := range in.artifacts {
		in.place(a)
		in.tally(a, 1)
	}
	var idleOnly []*workflow.Step
	for _, step := range def.Steps {
		for _, path := range step.Consumes {
			in.steps[step.Index].unready += count(!in.green(path))
		}
		if step.Over != nil {
			for _, element := range in.elements[step.Over.Collection] {
				in.track(step, element)
			}
		}
		if step.Call != nil {
			in.calls = append(in.calls, step)
		}
		if step.Evaluator() {
			in.evaluators = append(in.evaluators, step)
		}
		if step.OnIdle && !step.OnAllGreen && !step.OnInputs {
			idleOnly = append(idleOnly, step)
		}
		if from := step.WorkdirFrom; from != nil {
			put(&in.workdirs, from.Path, append(in.workdirs[from.Path], step))
		}
		for _, group := range step.Groups {
			if !group.Exclusive {
				in.atLeastOne = append(in.atLeastOne, group)
			}
		}
	}
	in.epilogue, in.optional = def.Below(in.evaluators), def.Below(idleOnly)
}

// place reads an artifact's path, and files an element with its collection.
func (in *Instance) place(a *Artifact) {
	a.collection, a.index, a.suffix = workflow.SplitPath(a.Path)
	if a.output = in.def.Output(a.Path); a.IsElement() {
		elements := in.elements[a.collection]
		elements = slices.Grow(elements, max(a.index+1-len(elements), 0))[:max(a.index+1, len(elements))]
		elements[a.index], in.elements[a.collection] = a, elements
	}
}

// tally adds a to the counts, or with -1 takes it out.
func (in *Instance) tally(a *Artifact, sign int) {
	in.outstanding += sign * count(a.State.outstanding())
	if a.shielding = sign > 0 && a.State == Green && a.Terminal; a.shielding {
		in.shields++
	}
	if a.IsElement() {
		in.retracted[a.collection] += sign * count(a.State == Retracted)
	}
	if a.output == nil {
		return
	}
	step := &in.steps[a.output.Step.Index]
	step.outstanding += sign * count(a.State.outstanding())
	if a.IsElement() {
		step.rejected.put(a.index, sign > 0 && a.State.Debt())
	} else {
		step.debts += sign * count(a.State.Debt())
		step.settled += sign * count(a.State == Green || a.State == Skipped)
	}
}

// set is the only way that an artifact changes state. It keeps the index true,
// and notes what has to be stored, settled and offered again.
func (in *Instance) set(a *Artifact, state State) {
	wasGreen := a.State == Green
	in.shields -= count(a.shielding)
	in.tally(a, -1)
	a.State = state
	in.tally(a, 1)

	in.written = true
	put(&in.changes.Artifacts, a, in.changes.Artifacts[a])
	mark(&in.unsettled, a.Path)
	in.affect(in.workdirs[a.Path]...)
	in.affectEvaluators()
	if a.output != nil {
		in.affect(a.output.Step)
		in.affect(a.output.Judges...)
		in.passToFans(a)
		in.affectGroup(a.output.Group)
	}
	if wasGreen || state == Green || state == Skipped { // no other change matters to a consumer
		for _, step := range in.def.Consumers(a.Path) {
			in.steps[step.Index].unready += count(wasGreen) - count(state == Green)
			in.affect(step)
			in.unsettleAll(step)
		}
	}
}

// passToFans tells the steps that map or reduce a's collection that a has changed.
func (in *Instance) passToFans(a *Artifact) {
	for _, step := range in.def.Fans(a.output.Collection) {
		in.affect(step)
		if a.index >= 0 {
			in.track(step, in.elements[a.collection][a.index])
		}
		read := a.index >= 0 && a.suffix == step.Over.Suffix
		for _, output := range step.Produces {
			if step.Over.Reduce && (read || a.suffix == "") {
				mark(&in.unsettled, output.Name)
			} else if read {
				mark(&in.unsettled, workflow.Element(a.collection, a.index)+output.Suffix)
			}
		}
	}
}

// track works out afresh where one element stands with a step that maps or reduces it.
func (in *Instance) track(step *workflow.Step, element *Artifact) {
	ready, elements := in.green(element.Path+step.Over.Suffix), &in.steps[step.Index].elements
	if step.Over.Reduce {
		elements.put(element.index, element.live() && !ready)
		return
	}
	outputs := in.Outputs(step, element.Path)
	source := in.artifacts[element.Path+step.Over.Suffix]
	skipped := in.options.CarrySkips && source != nil && source != element && source.State == Skipped
	if (ready || skipped) && len(outputs) < len(step.Produces) {
		in.unborn = append(in.unborn, Task{step.Name, element.Path})
	}
	fires := ready && slices.ContainsFunc(outputs, in.wanted)
	elements.put(element.index, fires)
	state, free := &in.steps[step.Index], fires && in.leases[Task{step.Name, element.Path}] == nil
	state.unleased.put(element.index, free)
	state.prompt.put(element.index, free)
	delete(state.until, element.index)

	state.blocked.put(element.index, !ready && slices.ContainsFunc(outputs, func(a *Artifact) bool { return a.State.Debt() }))
	first := slices.IndexFunc(outputs, in.Stalled)
	heldAs := func(kind Kind) bool { return first >= 0 && outputs[first].LastReason().Kind == kind }
	state.stalled.put(element.index, first >= 0)
	state.questions.put(element.index, heldAs(Question))
	state.irreversible.put(element.index, heldAs(Irreversible))
}

// trackLease follows the start or the end of a run.
func (in *Instance) trackLease(run *Run) {
	mark(&in.changes.Runs, run)
	mark(&in.affected, run.Task)
	in.affectEvaluators()
	if step, element := in.def.Step(run.Step), in.artifacts[run.Key]; step != nil && step.Maps() && element != nil {
		in.track(step, element)
	}
}

// unsettleAll has settle look at everything that step has made.
func (in *Instance) unsettleAll(step *workflow.Step) {
	for _, output := range step.Produces {
		mark(&in.unsettled, output.Name)
		for _, element := range in.elements[output.Collection] {
			mark(&in.unsettled, element.Path+output.Suffix)
		}
	}
}

func (in *Instance) affect(steps ...*workflow.Step) {
	for _, step := range steps {
		mark(&in.affected, Task{Step: step.Name})
	}
}

func (in *Instance) affectEvaluators() { in.affect(in.evaluators...) }

// affectGroup is for the judges of a group's members, which a winner shuts out.
func (in *Instance) affectGroup(group *workflow.Group) {
	if group != nil {
		for _, path := range group.Of {
			in.affect(in.def.Output(path).Judges...)
		}
	}
}
