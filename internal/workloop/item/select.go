package item

import (
	"slices"

	"owenwork/internal/workloop/project"
)

// A StepState says what is to be done about a step.
type StepState string

// The states of a step.
const (
	StepDone       StepState = "done"
	StepPending    StepState = "pending" // its run has yet to be collected
	StepAsking     StepState = "asking"  // its run's question has yet to be answered
	StepReady      StepState = "ready"
	StepDispatched StepState = "dispatched" // it was ready, and has just been given a run
	StepQueued     StepState = "queued"     // it would be ready, were fewer steps pending
	StepWaiting    StepState = "waiting"    // for the steps that it depends on
)

// A Step is a skill that a stage or a pipeline calls for.
type Step struct {
	ID    string    `json:"id"`
	Skill string    `json:"skill"`
	Stage string    `json:"stage"`
	State StepState `json:"state"`
	Run   *Run      `json:"-"` // the latest that counts, or nil
}

// Among reports whether one of a pipeline's steps runs the same skill at the same stage as a stage's step.
func (s Step) Among(pipeline []Step) bool {
	return slices.ContainsFunc(pipeline, func(other Step) bool {
		return other.Stage == s.Stage && (other.Skill == s.Skill || other.Skill == s.ID)
	})
}

// stateAfter returns the state of a step that nothing else holds back.
func (it *Item) stateAfter(run *Run) StepState {
	switch {
	case run == nil:
		return StepReady
	case run.Status == RunPending:
		return StepPending
	case run.Outcome.Passed():
		return StepDone
	case run.Outcome.Asks() && it.Awaited(run) != nil:
		return StepAsking
	}
	return StepReady
}

// SkillStep returns the state of a skill at a stage. A pipeline's runs count too.
func (it *Item) SkillStep(skill *project.Skill, stage string) Step {
	run := it.latest(func(r *Run) bool { return it.Current(r) && r.Stage == stage && skill.Is(r.Skill) })
	return Step{ID: skill.Dir, Skill: skill.Name, Stage: stage, State: it.stateAfter(run), Run: run}
}

// PipelineSteps returns the state of each step, with no more ready than keeps those pending within limit.
func (it *Item) PipelineSteps(pipeline *project.Pipeline, limit int) []Step {
	steps := make([]Step, len(pipeline.Steps))
	done := map[string]bool{}
	for i, s := range pipeline.Steps {
		run := it.latest(func(r *Run) bool { return it.Current(r) && r.Pipeline == pipeline.Name && r.Step == s.ID })
		steps[i] = Step{ID: s.ID, Skill: s.Skill, Stage: s.Stage, State: it.stateAfter(run), Run: run}
		if s.Stage == "" {
			steps[i].Stage = it.Stage
		}
		if it.Completed(pipeline.Name) {
			steps[i].State = StepDone
		}
		if done[s.ID] = steps[i].State == StepDone; steps[i].State == StepPending {
			limit--
		}
	}
	for i, s := range pipeline.Steps {
		switch {
		case steps[i].State != StepReady:
		case slices.ContainsFunc(s.DependsOn, func(id string) bool { return !done[id] }):
			steps[i].State = StepWaiting
		case limit <= 0:
			steps[i].State = StepQueued
		default:
			limit--
		}
	}
	return steps
}

// Unfinished returns the steps that are not done.
func Unfinished(steps []Step) []Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.State == StepDone })
}

// Completed reports whether a pipeline has completed, and the item is still where that left it.
func (it *Item) Completed(pipeline string) bool {
	visit, ok := it.completed[pipeline]
	return ok && visit == it.visit
}

// Started reports whether a pipeline has had a run at this stage.
func (it *Item) Started(pipeline string) bool {
	return it.latest(func(r *Run) bool { return it.Current(r) && r.Pipeline == pipeline }) != nil
}

// Underway returns the pipeline that the latest run was part of, unless that is over or was cancelled.
func (it *Item) Underway() string {
	run := it.latest(it.Current)
	if run == nil || run.Status == RunCancelled || it.Completed(run.Pipeline) {
		return ""
	}
	return run.Pipeline
}
