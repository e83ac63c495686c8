package proxy

import (
	"context"
	"errors"
	"sync"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/agentfile"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/state"
)

// reviewInterval is how soon the end of a hold is noticed.
const reviewInterval = 100 * time.Millisecond

// Conducting says how a proxy passes orders to a conductor.
type Conducting struct {
	AgentsDir agentfile.Dir
	NoStamp   bool
	// SettleMargin is the time that Claude Code is given to notice a new file.
	SettleMargin time.Duration
	// Account and Session are passed on to each hold.
	Account, Session string
	// AllCommands leaves every command to the conductor, not only those whose steps ask for that.
	AllCommands bool
	// Quote joins words into a line for a shell.
	Quote func(words ...string) string
}

// A Conductor is a proxy that claims only while it is asked to. Until it is first
// used it leaves both the hub and the state directory alone. Its methods may be called at once.
type Conductor struct {
	desk *desk
	// sweeping is held by the one call that may use sweeper.
	sweeping sync.Mutex
	sweeper  *sweeper

	start      func() error
	background sync.WaitGroup
	stop       context.CancelFunc
	closePool  func()
}

// Conduct returns p as a conductor's proxy, which the caller must close.
func (p *Proxy) Conduct(how Conducting) *Conductor {
	ctx, stop := context.WithCancel(context.Background())
	pool := newPool(p)
	c := &Conductor{desk: &desk{pool: pool, Conducting: how, lent: map[string]*state.Agent{}}, sweeper: newSweeper(pool), stop: stop}
	c.sweeper.desk = c.desk
	c.start = sync.OnceValue(func() (err error) {
		if c.closePool, err = pool.open(); err != nil {
			return err
		}
		c.desk.resume(ctx)
		c.background.Go(func() { _ = p.stayPresent(ctx) }) // whats_next reports a refused token
		c.background.Go(func() { pool.keepTidy(ctx) })
		c.background.Go(func() {
			for lease.Sleep(ctx, reviewInterval) {
				c.desk.review(ctx)
			}
		})
		return nil
	})
	return c
}

// Close drains the proxy. What is running, or lent, goes on without it.
func (c *Conductor) Close() {
	c.sweeping.Lock() // a cancelled wait may still be handing orders back
	defer c.sweeping.Unlock()
	c.stop()
	c.background.Wait()
	if c.closePool != nil {
		c.closePool()
	}
}

// Capacity is how many orders may be in hand at once, and how many more fit.
type Capacity struct {
	Cap  int `json:"cap"`
	Free int `json:"free"`
}

// A Batch is what a conductor has to act on.
type Batch struct {
	Orders   []AgentOrder   `json:"orders"`
	Commands []CommandOrder `json:"commands,omitempty"`
	// Problems are about orders that had to be handed back.
	Problems []string `json:"problems,omitempty"`
	Capacity
}

// An AgentOrder names the subagent that works an order. If it has none, it has
// the command that holds the order and what the hub said of it instead.
type AgentOrder struct {
	Order  string            `json:"order"`
	Agent  string            `json:"agent,omitempty"`
	Hold   string            `json:"hold,omitempty"`
	Packet *protocol.Handout `json:"packet,omitempty"`
}

// A CommandOrder is a command that is routed to the conductor. Exec is the line that runs it.
type CommandOrder struct {
	Order string `json:"order"`
	Step  string `json:"step"`
	Exec  string `json:"exec"`
}

// Next claims orders until there is something for the conductor, or wait is over.
// It starts the commands that it meets. If ctx ends, it hands back what it would have returned.
func (c *Conductor) Next(ctx context.Context, wait time.Duration) (*Batch, error) {
	if !c.sweeping.TryLock() {
		return nil, errors.New("another whats_next is still waiting; call one at a time")
	}
	defer c.sweeping.Unlock()
	if err := c.start(); err != nil {
		return nil, err
	}
	c.desk.resume(ctx)
	loans, problems, err := c.sweeper.gather(ctx, wait)
	batch := &Batch{Orders: []AgentOrder{}, Problems: problems}
	for _, l := range loans {
		c.describe(l, batch)
	}
	if len(batch.Orders) > 0 && !c.desk.NoStamp {
		lease.Sleep(ctx, c.desk.SettleMargin)
	}
	if ctx.Err() != nil {
		return nil, errors.Join(errors.New("the wait was cancelled"), c.recall(ctx, loans))
	}
	if err != nil && len(loans)+len(problems) == 0 {
		return nil, err
	}
	batch.Capacity = c.desk.capacity()
	return batch, nil
}

func (c *Conductor) describe(l *loan, batch *Batch) {
	d, id := c.desk, l.Ref().String()
	switch mount, name := d.mount(), d.agentName(l); {
	case l.command:
		exec := d.Quote(mount.Program, "exec", id, "--origin", mount.Origin, "--as", mount.Account, "--state-dir", mount.StateDir)
		batch.Commands = append(batch.Commands, CommandOrder{Order: id, Step: l.Step, Exec: exec})
	case name == "":
		hold := d.Quote(append(mount.Hold(id), "--ignore-stdin")...)
		batch.Orders = append(batch.Orders, AgentOrder{Order: id, Hold: hold, Packet: &l.Handout})
	default:
		batch.Orders = append(batch.Orders, AgentOrder{Order: id, Agent: name})
	}
}

// recall takes back orders that the conductor will never hear of.
func (c *Conductor) recall(ctx context.Context, loans []*loan) error {
	var jobs []*job
	for _, l := range loans {
		c.desk.endRun(l.Ref())
		jobs = append(jobs, &job{run: l.Ref()})
	}
	return c.sweeper.handBack(ctx, jobs, protocol.Interrupted, "the conductor stopped waiting")
}

// SetCap changes how many orders may be in hand. Lowering it stops nothing that has begun.
func (c *Conductor) SetCap(n int) (Capacity, error) {
	if err := c.start(); err != nil {
		return Capacity{}, err
	}
	c.desk.setCap(n)
	return c.desk.capacity(), nil
}

// Submit pays a path of any run, and frees the run's place if that closes it.
func (c *Conductor) Submit(ctx context.Context, req protocol.SubmitRequest) (*protocol.SubmitResponse, error) {
	if err := c.start(); err != nil {
		return nil, err
	}
	resp, err := lease.Insist(ctx, func() (*protocol.SubmitResponse, error) { return c.desk.cfg.Client.Submit(ctx, req) })
	if err != nil {
		return nil, explain(err)
	}
	if resp.Closed = resp.Over(); resp.Closed {
		c.desk.endRun(req.RunRef)
	}
	return resp, nil
}
