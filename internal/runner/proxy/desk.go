package proxy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/agentfile"
	"owenwork/internal/runner/bundle"
	"owenwork/internal/runner/state"
)

// defaultPickup is how long a hub that does not say waits for an order's first contact.
const defaultPickup = 2 * time.Minute

// A desk keeps track of the orders that a conductor has been given. Each takes up
// a place in the pool until its run closes, its last hold ends or its pickup lapses.
type desk struct {
	*pool
	Conducting

	mu   sync.Mutex
	lent map[string]*state.Agent // by run
}

// A loan is an order on its way to the conductor.
type loan struct {
	protocol.Handout
	def *bundle.Bundle
	// command says that it is for exec, not for an agent.
	command bool
}

// lend records an order and, if it needs one, stamps its file.
func (d *desk) lend(l *loan) error {
	now := time.Now()
	pickup := defaultPickup
	if l.PickupMs > 0 {
		pickup = time.Duration(l.PickupMs) * time.Millisecond
	}
	record := &state.Agent{
		RunRef: l.Ref(), SpawnedAt: protocol.At(now), PickupBy: protocol.At(now.Add(pickup)),
		Kind: state.KindAgent, Origin: d.cfg.Client.Origin(), Owner: d.id,
		Def: l.Def, Hash: l.def.Def.Hash, Step: l.Step, Key: l.Key, Prompt: l.Prompt,
	}
	for _, output := range l.ExpectedOutputs {
		record.Owes = append(record.Owes, output.Path)
	}
	if record.Name = d.agentName(l); record.Name != "" {
		if err := d.stamp(record, l.def); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.dir.SaveAgent(record); err != nil {
		d.forget(record)
		return fmt.Errorf("cannot record the order: %w", err)
	}
	d.lent[record.Run] = record
	d.setLent(len(d.lent))
	return nil
}

// agentName returns the name of an order's file, or "" if it gets none.
func (d *desk) agentName(l *loan) string {
	if l.command || d.NoStamp {
		return ""
	}
	return agentfile.Name(d.cfg.Client.Origin(), l.Ref(), l.Step, l.def.Def.Hash)
}

func (d *desk) stamp(record *state.Agent, def *bundle.Bundle) error {
	step := def.Step(record.Step)
	if step == nil {
		return fmt.Errorf("workflow %q has no step %q", record.Def, record.Step)
	}
	order := agentfile.Order{Name: record.Name, ID: record.String(), Prompt: record.Prompt, Owes: record.Owes}
	file, err := agentfile.Render(record.Def, step, order, d.mount())
	if err != nil {
		return err
	}
	return d.AgentsDir.Stamp(record.Name, file)
}

func (d *desk) mount() agentfile.Mount {
	return agentfile.Mount{
		Program: d.cfg.Child[0], Origin: d.cfg.Client.Origin(), Account: d.Account,
		Session: d.Session, Conductor: d.id, StateDir: string(d.dir),
	}
}

// end forgets the orders that over picks, and frees their places.
func (d *desk) end(over func(*state.Agent) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var ended []*state.Agent
	for _, record := range d.lent {
		if over(record) {
			ended = append(ended, record)
		}
	}
	if len(ended) > 0 {
		d.forget(ended...)
		d.signalFreed()
	}
}

func (d *desk) endRun(run protocol.RunRef) {
	d.end(func(record *state.Agent) bool { return record.RunRef == run })
}

// forget removes records and their files, and tidies the rest. The caller holds mu.
func (d *desk) forget(records ...*state.Agent) {
	var open, ended []string
	for _, record := range records {
		d.dir.RemoveAgent(record.Run)
		delete(d.lent, record.Run)
		ended = append(ended, record.Name)
	}
	for _, record := range d.lent {
		open = append(open, record.Name)
	}
	d.AgentsDir.Sweep(open, ended, time.Now())
	d.setLent(len(d.lent))
}

// supersede forgets an earlier run of an order that the hub has offered again.
func (d *desk) supersede(order protocol.Handout) {
	d.end(func(record *state.Agent) bool {
		// Only our hub says which element of a collection an order is for.
		again := order.DefDigest != "" && record.Step == order.Step && record.Key == order.Key
		return record.Workflow == order.Workflow && (record.Run == order.Run || again)
	})
}

// review ends the orders that are over. It hands back those whose holds have
// left, in case one was killed; to a run that has closed, that does nothing.
func (d *desk) review(ctx context.Context) {
	var left []protocol.RunRef
	d.end(func(record *state.Agent) bool {
		stage := d.dir.Stage(record.Run)
		if stage == state.Left {
			left = append(left, record.RunRef)
		}
		// A hold that knows nothing of this directory may have it, so a lapse is for the hub to judge.
		lapsed := stage == state.Waiting && time.Now().After(record.PickupBy.Time())
		return lapsed || stage == state.Left || stage == state.Gone
	})
	for _, run := range left {
		if err := d.release(ctx, run, "", "its hold has ended"); err != nil {
			d.log.Warn("cannot hand back an order whose hold has ended", "order", run, "error", err)
		}
	}
}

// resume takes over the orders of proxies that have gone, and stamps again any file that is missing.
func (d *desk) resume(ctx context.Context) {
	for _, record := range d.adoptOrphans() {
		if record.Name == "" || d.AgentsDir.Has(record.Name) {
			continue
		}
		order := protocol.Handout{Workflow: record.Workflow, Step: record.Step, Def: record.Def, DefDigest: record.Hash}
		def, err := d.definition(ctx, order)
		if err == nil {
			err = d.stamp(record, def)
		}
		if err != nil {
			d.log.Warn("cannot restore an agent file", "order", record.RunRef, "error", err)
		}
	}
	d.review(ctx)
}

// adoptOrphans returns all the orders that the desk has afterwards.
func (d *desk) adoptOrphans() []*state.Agent {
	d.mu.Lock()
	defer d.mu.Unlock()
	records, err := d.dir.Agents()
	if err != nil {
		d.log.Warn("cannot read the state directory", "error", err)
	}
	owners := d.dir.Owners()
	for _, record := range records {
		if record.Origin != d.cfg.Client.Origin() || slices.Contains(owners, record.Owner) || d.lent[record.Run] != nil {
			continue
		}
		record.Owner, d.lent[record.Run] = d.id, record
		_ = d.dir.SaveAgent(record) // at worst a second proxy counts it too
	}
	d.forget()
	return slices.Collect(maps.Values(d.lent))
}
