package loop

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/harness"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// A Stop says why an item could be driven no further.
type Stop string

// The reasons for stopping.
const (
	StopFailed  Stop = "failed"
	StopWaiting Stop = "waiting"
	StopBudget  Stop = "budget"
)

// A Trip says how to drive an item.
type Trip struct {
	// Order has the harness, and may have a pipeline to begin with.
	Order
	// Limit replaces the measures of the item's budget that it sets. Unlimited first lifts the others.
	Limit     budget.Amount
	Unlimited bool
	// Log receives a line for each thing that happens, and what agents and tests print. It must be safe for concurrent use.
	Log io.Writer
}

// Driven is where a drive ended.
type Driven struct {
	Status
	// Done says that the item has finished its last stage. Otherwise Stopped is set.
	Done    bool `json:"done"`
	Stopped Stop `json:"stopped,omitempty"`
	// Reason says what stopped it, unless a pending request does.
	Reason string `json:"reason,omitempty"`
}

// A driver is what a drive remembers between its changes. Whatever must outlast it is in the journal.
type driver struct {
	Trip
	id string
	// rules has the settings as the drive began.
	rules map[string][]byte
	// tested is the latest run of the tests, and touched says that an agent has started since.
	tested  *item.TestResult
	touched bool
	// limitedSince is when a provider's limit began to hold the item up.
	limitedSince time.Time
	// pause is how long the latest plan has to wait, and awaited for what.
	pause   time.Duration
	awaited string
}

// A halt ends a drive.
type halt struct {
	stop   Stop
	reason string
}

func (h halt) Error() string { return h.reason }

func (d *driver) say(format string, args ...any) { fmt.Fprintf(d.Log, format+"\n", args...) }

func (d *driver) starting(h *Handover) {
	d.touched = true
	if h.Share.IsZero() {
		d.say("%s  %s  started", h.ID, h.Skill)
	} else {
		d.say("%s  %s  started, and may spend %v", h.ID, h.Skill, h.Share)
	}
}

// DriveVariable holds the id of the item in the environment of all that a drive starts.
const DriveVariable = "OWENWORK_DRIVE"

func (d *driver) env() []string { return []string{DriveVariable + "=" + d.id} }

func driveDir(id string) string { return "runtime/drives/" + id }

// Drive runs, collects and advances an item until it has finished or cannot go on without a person.
// An error means that it never began: once it has, whatever goes wrong is its reason for stopping.
func (l *Loop) Drive(ctx context.Context, name string, trip Trip) (Driven, error) {
	id, err := l.findItem(ctx, name)
	if err != nil {
		return Driven{}, err
	}
	lock, err := l.openLock(driveDir(id), os.O_CREATE)
	if err != nil {
		return Driven{}, err
	}
	defer lock.Close()
	if !tryLock(lock) {
		return Driven{}, fmt.Errorf("another command is driving %s; `%s` shows how far it is", id, command("status", id))
	}
	l.killOrphans(driveDir(id))
	l.driver = &driver{Trip: trip, id: id, rules: l.readRules()}
	defer func() { l.driver = nil }()
	if _, err := l.update(ctx, id, (*change).setOut); err != nil {
		return Driven{}, err
	}

	for err == nil {
		if err = l.leg(ctx); errors.Is(err, errUntested) {
			err = l.runTests(ctx)
		}
	}
	end, halted := errors.AsType[halt](err)
	if !halted && ctx.Err() != nil {
		end = halt{StopWaiting, "It was interrupted."}
	} else if !halted {
		end = halt{StopFailed, err.Error()}
	}
	it, err := l.load(context.WithoutCancel(ctx), id)
	if err != nil {
		return Driven{}, err
	}
	return Driven{l.status(it), end.stop == "", end.stop, end.reason}, nil
}

// ruleFiles decide what is tested, how often work is redone and where the gates are.
var ruleFiles = []string{project.ConfigFile, project.PolicyFile, project.LifecycleFile}

func (l *Loop) readRules() map[string][]byte {
	rules := map[string][]byte{}
	for _, name := range ruleFiles {
		rules[name], _ = l.project.ReadFile(name) // Whatever needs the file says what is wrong with it.
	}
	return rules
}

// checkRules stops a drive whose agent may have rewritten what it is judged by.
func (l *Loop) checkRules() error {
	now := l.readRules()
	for _, name := range ruleFiles {
		if !bytes.Equal(now[name], l.driver.rules[name]) {
			return project.Errorf(name, "it changed during the drive; unless that was you, see what an agent did to it before you drive again")
		}
	}
	return nil
}

// setOut refuses a drive that could not keep its promises, and journals its budget.
func (c *change) setOut() error {
	d := c.driver
	config, configErr := c.config()
	_, policyErr := c.policy()
	_, lifecycleErr := c.lifecycle()
	_, harnessErr := d.Harness.Open()
	if err := cmp.Or(configErr, policyErr, lifecycleErr, harnessErr, d.Harness.Unattended(), d.Harness.Measures(d.Limit), fork(c.item)); err != nil {
		return err
	}
	if strings.TrimSpace(config.Project.TestCommand) == "" {
		return project.Errorf(project.ConfigFile, "project.test_command is empty, and drive ships nothing that it has not tested; set it to the command that runs the tests")
	}
	if d.Pipeline != "" {
		if _, err := c.project.Pipeline(d.Pipeline); err != nil {
			return err
		}
	}
	limit := d.Limit
	if !d.Unlimited {
		limit = budget.Amount{USD: cmp.Or(limit.USD, c.item.Budget.USD), Tokens: cmp.Or(limit.Tokens, c.item.Budget.Tokens)}
	}
	if limit != c.item.Budget {
		c.record(item.EventBudgetSet, journal.ByCommand, limit)
	}
	if r := c.item.Request(c.item.Block.Question); r != nil && r.Status == item.Answered && !c.item.Held() {
		if err := c.transition(c.item.BlockedFrom, "", r.ID+" was answered"); err != nil {
			return err
		}
	}
	return c.measurable(d.Harness)
}

// leg collects what has been answered and runs what is then due. It returns a [halt] if nothing is.
func (l *Loop) leg(ctx context.Context) error {
	d := l.driver
	if err := cmp.Or(ctx.Err(), l.checkRules()); err != nil {
		return err
	}
	if err := l.collectEnded(ctx); err != nil {
		return err
	}
	awaited := d.awaited
	d.pause, d.awaited = 0, ""
	sent, err := l.Dispatch(ctx, d.id, d.Order, d.Log)
	switch {
	case err != nil:
		return err
	case d.pause > 0:
		if d.awaited != awaited && d.awaited != "" {
			d.say("Waiting %s.", d.awaited)
		}
		// Timers stand still while a machine sleeps, and a person may move the item meanwhile.
		return sleep(ctx, min(d.pause, 5*time.Second))
	case slices.ContainsFunc(sent.Runs, func(h *Handover) bool { return h.stop != nil }):
		return l.afterAgents(ctx, sent.Runs)
	}
	it, err := l.load(ctx, d.id)
	if err != nil {
		return err
	}
	return l.standstill(it, sent)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// afterAgents deals with the runs that ended without an output.
func (l *Loop) afterAgents(ctx context.Context, runs []*Handover) error {
	it, err := l.load(context.WithoutCancel(ctx), l.driver.id)
	if err != nil {
		return err
	}
	var end error
	for _, h := range runs {
		switch {
		case h.stop == nil:
		case h.Status == item.RunCancelled && it.State != item.Archived && it.Current(it.Run(h.ID)):
			end = halt{StopWaiting, h.ID + " was cancelled."}
		case h.Error != "":
			l.driver.say("%s  %s  %s: %s", h.ID, h.Skill, h.Status, h.Error)
		case h.Status == item.RunPending && !h.Answered:
			err = errors.Join(err, l.collectAndSay(context.WithoutCancel(ctx), h.ID))
		}
	}
	return cmp.Or(err, end)
}

// collectEnded collects each output whose agent no command is waiting for.
func (l *Loop) collectEnded(ctx context.Context) error {
	var ended []*item.Run
	_, err := l.update(ctx, l.driver.id, func(c *change) error {
		ended = slices.DeleteFunc(c.item.Pending(), func(run *item.Run) bool { return !c.hasFile(run, harness.OutputFile) || c.attended(run) })
		return nil
	})
	for i := 0; err == nil && i < len(ended); i++ {
		if !l.hasFile(ended[i], deliveredFile) {
			l.killOrphans(runDir(ended[i].ID))
		}
		err = l.collectAndSay(ctx, ended[i].ID)
	}
	return err
}

func (l *Loop) collectAndSay(ctx context.Context, run string) error {
	c, err := l.Collect(ctx, run)
	if err != nil {
		return err
	}
	if c.Verdict == "" {
		l.driver.say("%s  %s  %s: %s", c.ID, c.Skill, c.Status, c.Error)
	} else {
		l.driver.say("%s  %s  %s (%s): %s", c.ID, c.Skill, c.Status, c.Verdict, strings.Join(strings.Fields(c.Summary), " "))
	}
	return nil
}

// standstill says why a leg started nothing, or returns nil if the next may.
func (l *Loop) standstill(it *item.Item, sent Dispatched) error {
	switch asking := slices.ContainsFunc(sent.Steps, func(s item.Step) bool { return s.State == item.StepAsking }); {
	case it.State == item.Archived:
		return halt{}
	case it.Block.GaveUp:
		return halt{stop: StopFailed}
	case it.State == item.Blocked && !it.Held():
		return halt{StopWaiting, "It is blocked."}
	case it.State == item.Blocked, it.Held(), sent.Gate != nil:
		return halt{stop: StopWaiting}
	case slices.ContainsFunc(sent.Runs, func(h *Handover) bool { return h.Answered }), sent.Pipeline != "" && len(item.Unfinished(sent.Steps)) == 0:
		return nil
	case len(sent.Runs) > 0:
		return halt{StopWaiting, sent.Runs[0].ID + " is with an agent that drive did not start; wait for its output, or `" + command("run", "cancel", sent.Runs[0].ID) + "`."}
	case sent.Unaffordable:
		return halt{StopBudget, "The budget is spent."}
	case asking:
		return halt{stop: StopWaiting}
	}
	return halt{}
}
