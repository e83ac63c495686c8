package loop

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"time"

	"owenwork/internal/harness"
	"owenwork/internal/process"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// Our own files in a run directory.
const (
	dispatchLock  = "dispatch.lock" // held while a command is handing the run to an agent
	groupFile     = "group.json"    // the process group of the agent that was last started
	deliveredFile = "delivered"     // there once an agent has received it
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
	packet []byte
	stop   context.CancelCauseFunc
}

func (h *Handover) release() {
	if h.claim != nil {
		h.claim.Close()
		h.claim = nil
	}
}

// Dispatch gives an item's next work to agents, all at once, and waits as long as
// their adapter does. What they print goes to log, which must be safe for concurrent use.
func (l *Loop) Dispatch(ctx context.Context, name string, order Order, log io.Writer) (Dispatched, error) {
	integration, err := harness.Choose(order.Harness, l.integrations)
	if err != nil {
		return Dispatched{}, err
	}
	adapter, err := integration.Open()
	if err != nil {
		return Dispatched{}, err
	}

	d := Dispatched{Steps: []item.Step{}, Runs: []*Handover{}}
	defer func() {
		for _, h := range d.Runs {
			h.release()
		}
	}()
	c, err := l.updateItem(ctx, name, func(c *change) error { return c.prepare(&d, order, integration.Adapter) })
	if err != nil {
		return Dispatched{}, err
	}
	d.Gate = c.gate

	// The item is not locked while agents work, so they and others may use it.
	err = l.deliver(ctx, adapter, d.Runs, log)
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
		h.Run, h.Answered = run, l.project.Exists(path.Join(runDir(h.ID), harness.OutputFile))
	}
	d.Item = l.status(it)
	return d, nil
}

func (l *Loop) integrations() ([]harness.Integration, error) {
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
func (c *change) prepare(d *Dispatched, order Order, adapter string) error {
	pipeline, steps, err := c.plan(order)
	if err != nil {
		return err
	}
	d.Pipeline, d.Steps = pipeline, append(d.Steps, steps...)
	for _, state := range []item.StepState{item.StepReady, item.StepPending} {
		for _, step := range steps {
			if step.State != state {
				continue
			}
			skill, err := c.runnable(step.Skill)
			if err != nil {
				return err
			}
			h := &Handover{Run: step.Run, Reused: state == item.StepPending}
			d.Runs = append(d.Runs, h)
			if !h.Reused {
				h.Run = &item.Run{Invocation: item.Invocation{
					ID: journal.NewID("run", time.Now()), Skill: skill.Name, Stage: step.Stage, Adapter: adapter, Pipeline: pipeline,
				}, Item: c.item.ID}
			}
			if err := c.lay(h, skill, order.Budget); err != nil {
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
func (c *change) lay(h *Handover, skill *project.Skill, budget int) error {
	dir := runDir(h.ID)
	packetFile, outputFile := path.Join(dir, harness.PacketFile), path.Join(dir, harness.OutputFile)
	h.Packet, h.Output, h.Instructions = c.project.Abs(packetFile), c.project.Abs(outputFile), c.project.Abs(skill.Path(project.InstructionsFile))
	if !c.project.Exists(packetFile) {
		packet, err := c.compile(skill, h.Stage, budget)
		if err != nil {
			return err
		}
		packet.Run, packet.Output.Path = h.ID, outputFile
		if err := errors.Join(c.project.MkdirAll(packet.ArtifactsDir), c.project.WriteJSON(packetFile, packet)); err != nil {
			return err
		}
	}

	lock, err := c.project.OpenFile(path.Join(dir, dispatchLock), os.O_RDONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	if !tryLock(lock) || c.project.Exists(outputFile) || c.project.Exists(path.Join(dir, deliveredFile)) {
		return lock.Close()
	}
	h.claim = lock
	h.packet, err = c.project.ReadFile(packetFile)
	return err
}

// deliver dispatches the claimed runs, and records each failure as it comes.
func (l *Loop) deliver(ctx context.Context, adapter harness.Adapter, runs []*Handover, log io.Writer) error {
	type report struct {
		*Handover
		err error
	}
	claimed := slices.DeleteFunc(slices.Clone(runs), func(h *Handover) bool { return h.claim == nil })
	reports := make(chan report)
	for _, h := range claimed {
		own, stop := context.WithCancelCause(ctx)
		h.stop = stop
		go func() {
			defer stop(nil)
			err := l.hand(own, adapter, h, log)
			if errors.Is(context.Cause(own), errCancelled) {
				err = errCancelled
			}
			reports <- report{h, err}
		}()
	}
	poll := time.NewTicker(cancelPoll)
	defer poll.Stop()
	var errs []error
	for left := len(claimed); left > 0; {
		select {
		case <-poll.C:
			l.stopCancelled(ctx, claimed)
		case r := <-reports:
			if left--; r.err != nil {
				errs = append(errs, l.recordFailure(context.WithoutCancel(ctx), r.Handover, r.err))
			}
			r.release()
		}
	}
	return errors.Join(errs...)
}

func (l *Loop) recordFailure(ctx context.Context, h *Handover, failure error) error {
	h.Error = failure.Error()
	_, err := l.update(ctx, h.Item, func(c *change) error {
		// The run may have been cancelled, or collected by its own agent.
		if run := c.item.Run(h.ID); run != nil && run.Status == item.RunPending {
			c.fail(run, h.Error)
		}
		return nil
	})
	return err
}

func (l *Loop) hand(ctx context.Context, adapter harness.Adapter, h *Handover, log io.Writer) error {
	dir := runDir(h.ID)
	// If an earlier command was killed, what is left of its agent must not work beside the new one.
	l.killOrphans(h.ID)
	result, err := adapter.Dispatch(ctx, harness.Job{
		ID: h.ID, Dir: l.project.Abs(dir), WorkDir: l.project.Root(), Packet: h.packet,
		Item: h.Item, Skill: h.Skill, Stage: h.Stage, Log: log,
		Started: func(g process.Group) { _ = l.project.WriteJSON(path.Join(dir, groupFile), g) }, // The agent can work without it.
	})
	if err == nil && result.Output != nil {
		err = l.project.WriteFile(path.Join(dir, harness.OutputFile), result.Output)
	}
	if err == nil && result.Delivered {
		err = l.project.WriteFile(path.Join(dir, deliveredFile), nil)
	}
	return err
}

// PendingRuns returns the runs of active items that have yet to be collected.
func (l *Loop) PendingRuns() ([]*item.Run, error) {
	items, err := l.List(false)
	runs := []*item.Run{}
	for _, it := range items {
		runs = append(runs, it.Pending...)
	}
	return runs, err
}
