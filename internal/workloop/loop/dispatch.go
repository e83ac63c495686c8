package loop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"time"

	"owenwork/internal/harness"
	"owenwork/internal/schema"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// Dispatched is what came of an order.
type Dispatched struct {
	Item     Status `json:"item"`
	Pipeline string `json:"pipeline,omitempty"`
	// Steps has every step of the pipeline, or else the one skill that was chosen.
	Steps []item.Step `json:"steps"`
	// Runs has the runs that began, and then those that were pending already.
	Runs []*Handover `json:"runs"`
	// Gate is the approval that the item waits for, if one stopped it.
	Gate *item.Request `json:"gate,omitempty"`
	// Unaffordable says that a step was ready, and that the budget kept it from starting.
	Unaffordable bool `json:"unaffordable,omitempty"`
}

// A Handover is a run and the absolute paths of its files.
type Handover struct {
	*item.Run
	Packet       string `json:"packet"`
	Output       string `json:"output"`
	Instructions string `json:"instructions"`
	// Reused says that the run was pending before this order.
	Reused bool `json:"reused,omitempty"`
	// Answered says that there is an output to collect.
	Answered bool   `json:"has_output"`
	Error    string `json:"error,omitempty"`

	claim  *os.File // nil unless it is ours to dispatch
	job    harness.Job
	schema *schema.Schema
	stop   context.CancelCauseFunc
}

func (h *Handover) release() {
	if h.claim != nil {
		h.claim.Close()
		h.claim = nil
	}
}

func (d *Dispatched) release() {
	for _, h := range d.Runs {
		h.release()
	}
}

// Dispatch gives an item's next work to agents, all at once, and waits as long as
// their adapter does. What they print goes to log, which must be safe for concurrent use.
func (l *Loop) Dispatch(ctx context.Context, name string, order Order, log io.Writer) (Dispatched, error) {
	adapter, err := order.Harness.Open()
	if err != nil {
		return Dispatched{}, err
	}

	d := Dispatched{Steps: []item.Step{}, Runs: []*Handover{}}
	defer d.release()
	c, err := l.updateItem(ctx, name, func(c *change) error { return c.prepare(&d, order) })
	if err != nil {
		return Dispatched{}, err
	}
	d.Gate = c.gate

	// The item is not locked while agents work, so they and others may use it.
	err = l.deliver(ctx, courier{order, adapter, log}, &d)
	it, loadErr := l.load(context.WithoutCancel(ctx), c.item.ID)
	if err := errors.Join(err, loadErr); err != nil {
		return Dispatched{}, err
	}
	for _, h := range d.Runs {
		run := it.Run(h.ID)
		if run == nil || !it.Exists() {
			return Dispatched{}, project.Errorf(journal.File, "it lost %s while the agent worked, as git stash, reset or checkout would do; "+
				"bring that back and use `%s`, or run the item again", h.ID, command("run", "collect", h.ID))
		}
		h.Run, h.Answered = run, l.hasFile(run, harness.OutputFile)
	}
	d.Item = l.status(it)
	return d, nil
}

// Integrations returns those of the project.
func (l *Loop) Integrations() ([]harness.Integration, error) {
	stems, err := l.project.Stems("integrations", ".yaml")
	all := make([]harness.Integration, len(stems))
	for i := 0; err == nil && i < len(stems); i++ {
		name := "integrations/" + stems[i] + ".yaml"
		var text []byte
		if text, err = l.project.ReadText(name); err == nil {
			all[i], err = harness.Parse(path.Join(project.Dir, name), text)
		}
	}
	return all, err
}

// prepare makes a run of each step that is ready, and finds those of the steps that are pending.
func (c *change) prepare(d *Dispatched, order Order) error {
	if err := c.measurable(order.Harness); order.budgeted() && err != nil {
		return err
	}
	c.retireAbandoned(order.Harness)
	plan := c.plan
	if c.driver != nil {
		plan = c.steer
	}
	pipeline, steps, err := plan(order)
	if err != nil {
		return err
	}
	return c.assign(d, order, pipeline, steps)
}

// budgeted is false for what a person does by hand, which costs the budget nothing.
func (o Order) budgeted() bool { return o.Harness.Adapter != harness.Manual }

// assign adds steps to d, with a handover for each that is ready or pending.
func (c *change) assign(d *Dispatched, order Order, pipeline string, steps []item.Step) error {
	ready := len(slices.DeleteFunc(slices.Clone(steps), func(s item.Step) bool { return s.State != item.StepReady }))
	d.Pipeline, d.Steps = pipeline, append(d.Steps, steps...)
	for _, state := range []item.StepState{item.StepReady, item.StepPending} {
		for i, step := range steps {
			if step.State != state {
				continue
			}
			skill, err := c.runnable(step.Skill)
			if err != nil {
				return err
			}
			h := &Handover{Run: step.Run, Reused: state == item.StepPending}
			if !h.Reused {
				h.Run = &item.Run{Invocation: item.Invocation{
					ID: journal.NewID("run", time.Now()), Skill: skill.Name, Stage: step.Stage, Adapter: order.Harness.Adapter, Pipeline: pipeline,
				}, Item: c.item.ID}
				affordable := true
				if order.budgeted() {
					h.Share, affordable = c.item.Share(skill.Name, ready)
				}
				if ready--; !affordable {
					d.Unaffordable, d.Steps[i].State = true, item.StepQueued
					continue
				}
			}
			d.Runs = append(d.Runs, h)
			if err := c.lay(h, skill, order); err != nil {
				return err
			}
			if !h.Reused {
				c.invoke(h.Invocation, step.ID)
			}
		}
	}
	for i, step := range d.Steps {
		if step.State == item.StepReady {
			d.Steps[i].State = item.StepDispatched
		}
	}
	return nil
}

// runnable refuses now a skill whose output could not be judged later.
func (l *Loop) runnable(name string) (*project.Skill, error) {
	config, err := l.config()
	if err != nil {
		return nil, err
	}
	skill, err := l.project.RunnableSkill(config, name)
	if err != nil {
		return nil, err
	}
	_, err = l.project.OutputSchema(skill)
	return skill, err
}

func (c *change) invoke(in item.Invocation, step string) {
	if in.Pipeline != "" {
		if !c.item.Started(in.Pipeline) {
			c.record(item.EventPipelineStarted, journal.ByProgram, item.PipelineEvent{Pipeline: in.Pipeline})
		}
		in.Step = step
		c.record(item.EventStepReady, journal.ByProgram, item.PipelineEvent{Pipeline: in.Pipeline, Step: step})
	}
	c.record(item.EventInvoked, journal.ByProgram, in)
}

// lay fills a run's directory, which a fresh clone lacks, and claims the run unless an agent has it.
func (c *change) lay(h *Handover, skill *project.Skill, order Order) error {
	dir := runDir(h.ID)
	packetFile, outputFile := path.Join(dir, harness.PacketFile), path.Join(dir, harness.OutputFile)
	h.Packet, h.Output, h.Instructions = c.project.Abs(packetFile), c.project.Abs(outputFile), c.project.Abs(skill.Path(project.InstructionsFile))
	if !c.project.Exists(packetFile) {
		packet, err := c.compile(skill, h.Stage, order.Budget)
		if err != nil {
			return err
		}
		packet.Run, packet.Output.Path = h.ID, outputFile
		if err := errors.Join(c.project.MkdirAll(packet.ArtifactsDir), c.project.WriteJSON(packetFile, packet)); err != nil {
			return err
		}
	}

	lock, err := c.openLock(dir, os.O_CREATE)
	if err != nil {
		return err
	}
	if !tryLock(lock) || c.handedOver(h.Run) {
		return lock.Close()
	}
	h.claim = lock
	return c.brief(h, skill, order.Harness)
}

// retireAbandoned fails the pending runs that nobody is working on, where an agent that reports its
// spending had one or is about to. A run is charged once, so it cannot be given to a second such agent.
func (c *change) retireAbandoned(next harness.Integration) {
	for _, run := range c.item.Pending() {
		metered := converses(run.Adapter) || !run.Share.IsZero() || meters(next) && c.item.Current(run)
		if metered && !c.handedOver(run) && !c.attended(run) {
			c.fail(run, item.Outcome{Error: "no command was left waiting for its agent", Excused: true})
			c.killOrphans(runDir(run.ID))
		}
	}
}

func (c *change) measurable(in harness.Integration) error {
	if err := in.Measures(c.item.Budget); err != nil {
		return fmt.Errorf("%s has a budget of %v, which `%s` lifts: %w", c.item.ID, c.item.Budget, command("drive", c.item.ID, "--no-budget"), err)
	}
	return nil
}
