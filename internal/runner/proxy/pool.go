package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"owenwork/internal/process"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/execute"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/state"
)

// exitPatience bounds a drain's wait for idle children, one of which may be frozen.
const exitPatience = time.Second

// A pool is a running proxy's children, own and adopted, and the count of its free places.
type pool struct {
	*Proxy
	// freed gets a word when a place comes free.
	freed chan struct{}

	// watchers settle the slots of children that are not, or no longer, on a line.
	watchers     sync.WaitGroup
	watching     context.Context
	stopWatching context.CancelFunc

	mu       sync.Mutex
	children map[string]*child // by slot
	idle     []*child          // the longest idle first
	// watched says of each slot that has a watcher whether it takes up a place.
	watched map[string]bool
	// limit is the number of places, and onLoan that of the orders which a conductor has.
	limit, onLoan int
}

// A child is an exec process that takes orders from this proxy.
type child struct {
	*process.Child
	slot   *state.Slot
	exited chan struct{}
	// job is nil while the child is idle.
	job       *job
	idleSince time.Time
}

// A job is an order on its way through a child.
type job struct {
	run   protocol.RunRef
	step  string
	agent bool
	// ended, if set, is told whether the order was delivered.
	ended func(delivered bool)
	// loan is set if the order goes to a conductor instead.
	loan *loan
}

func newJob(order protocol.Handout) *job {
	return &job{run: order.Ref(), step: order.Step}
}

func (c *child) path() string { return c.slot.File().Name() }

func newPool(p *Proxy) *pool {
	pool := &pool{Proxy: p, freed: make(chan struct{}, 1), children: map[string]*child{}, watched: map[string]bool{}, limit: p.cfg.Cap}
	pool.watching, pool.stopWatching = context.WithCancel(context.Background())
	return pool
}

// open marks the proxy as live, and adopts what earlier ones left.
func (p *pool) open() (closePool func(), err error) {
	disown, err := p.dir.Own(p.id)
	if err != nil {
		return nil, err
	}
	closePool = func() {
		p.drain()
		disown()
	}
	if err := p.adopt(); err != nil {
		closePool()
		return nil, err
	}
	return closePool, nil
}

// keepTidy retires idle children and adopts orphans until ctx ends.
func (p *pool) keepTidy(ctx context.Context) {
	for lease.Sleep(ctx, tidyInterval) {
		p.retireIdle(time.Now().Add(-tidyInterval))
		if err := p.adopt(); err != nil {
			p.log.Warn("cannot read the state directory", "error", err)
		}
	}
}

// room returns how many more orders may run.
func (p *pool) room() int { return p.capacity().Free }

// agentRoom returns how many more agents may run. They take hours, so one place is kept for commands,
// unless it is the only one. An order that an earlier proxy started counts as an agent's.
func (p *pool) agentRoom() int {
	if !p.cfg.Agents {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	room := max(p.limit-1, 1) - p.adopted()
	for _, c := range p.children {
		if c.job != nil && c.job.agent {
			room--
		}
	}
	return max(room, 0)
}

func (p *pool) capacity() Capacity {
	p.mu.Lock()
	defer p.mu.Unlock()
	room := p.limit - p.onLoan - (len(p.children) - len(p.idle)) - p.adopted()
	return Capacity{Cap: p.limit, Free: max(room, 0)}
}

func (p *pool) setCap(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit = n
	p.signalFreed()
}

func (p *pool) setLent(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.onLoan = n
}

func (p *pool) signalFreed() {
	select {
	case p.freed <- struct{}{}:
	default:
	}
}

// awaitIdle gives the busy children up to patience for one of them to come free.
func (p *pool) awaitIdle(patience time.Duration) {
	for deadline := time.Now().Add(patience); p.allBusy(); {
		select {
		case <-p.freed:
		case <-time.After(time.Until(deadline)):
			return
		}
	}
}

func (p *pool) allBusy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.children) > 0 && len(p.idle) == 0
}

// start gives an order to a child, unless some process on this machine already has it.
// The order is on disk before the child hears of it, so no crash can leave it uncounted.
func (p *pool) start(j *job) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		if err := p.spawn(); err != nil {
			return fmt.Errorf("cannot start an exec process: %w", err)
		}
	}
	// The most recent, so that the others grow old and retire.
	c := p.idle[len(p.idle)-1]
	err := c.slot.Reserve(state.NewRecord(j.run, c.ID, p.cfg.Client.Origin(), p.id))
	if errors.Is(err, state.ErrReserved) {
		p.log.Info("the order is already running here", "order", j.run)
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot record the order: %w", err)
	}
	c.job, p.idle = j, p.idle[:len(p.idle)-1]
	_, _ = c.Line.Write([]byte{execute.Begin}) // if the child is dead, listen deals with it
	p.log.Info("started", "step", j.step, "order", j.run)
	return nil
}

// spawn adds an idle child. The caller holds mu.
func (p *pool) spawn() error {
	stderr, err := p.dir.OpenLog(state.ChildLog)
	if err != nil {
		return err
	}
	defer stderr.Close()
	slot, err := p.dir.NewSlot()
	if err != nil {
		return err
	}
	c := &child{slot: slot, exited: make(chan struct{}), idleSince: time.Now()}
	args := slices.Concat(p.cfg.Child, []string{"--" + execute.SlotFlag, c.path()})
	if c.Child, err = process.Detach(args, stderr, slot.File()); err != nil {
		slot.Close()
		return err
	}
	p.children[c.path()], p.idle = c, append(p.idle, c)
	go p.listen(c)
	return nil
}

// listen follows a child until it exits. For a busy child that is after the
// drain, since a process that lives on must still reap it.
func (p *pool) listen(c *child) {
	defer close(c.exited)
	for word := make([]byte, 1); ; {
		if _, err := c.Line.Read(word); err != nil {
			break
		}
		p.finished(c, word[0] == execute.Delivered)
	}
	p.lost(c, c.Wait())
}

func (p *pool) finished(c *child, delivered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.children[c.path()] == nil {
		return
	}
	if delivered {
		p.log.Info("finished", "step", c.job.step, "order", c.job.run)
	} else {
		p.log.Warn("not completed", "step", c.job.step, "order", c.job.run, "log", p.dir.LogPath(c.job.run.Run))
	}
	if c.job.ended != nil {
		c.job.ended(delivered)
	}
	c.job, c.idleSince, p.idle = nil, time.Now(), append(p.idle, c)
	p.signalFreed()
}

// lost deals with a child that has exited, if it was not asked to.
func (p *pool) lost(c *child, exit error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.children[c.path()] == nil {
		return
	}
	if j := c.job; j != nil {
		if exit != nil {
			p.log.Warn("an exec process died", "step", j.step, "order", j.run, "error", exit, "log", p.dir.LogPath(state.ChildLog))
		}
		if j.ended != nil {
			j.ended(false)
		}
	}
	p.dismiss(c)
	p.watch(c.path())
}

// dismiss hangs up on a child, which exits once it is idle. The caller holds mu.
func (p *pool) dismiss(c *child) {
	delete(p.children, c.path())
	p.idle = slices.DeleteFunc(p.idle, func(other *child) bool { return other == c })
	c.slot.Leave()
	_ = c.Line.Close()
}

// retireIdle dismisses the children that have been idle since before the given time.
func (p *pool) retireIdle(before time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 && p.idle[0].idleSince.Before(before) {
		p.dismiss(p.idle[0])
	}
}

// drain lets go of every child, and waits for the idle ones to exit.
func (p *pool) drain() {
	p.mu.Lock()
	idle := slices.Clone(p.idle)
	for _, c := range p.children {
		p.dismiss(c)
	}
	p.mu.Unlock()
	p.stopWatching()
	p.watchers.Wait()

	timeout := time.After(exitPatience)
	for _, c := range idle {
		select {
		case <-c.exited:
		case <-timeout:
			return
		}
	}
}
