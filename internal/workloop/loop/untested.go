package loop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"owenwork/internal/harness"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
)

// errUntested undoes a change that would take untested source towards shipping. Tests are
// too slow to run under the item's lock, so the drive runs them and makes the change again.
var errUntested = errors.New("the tests have not been run")

// requireTests reports whether the drive has itself seen the tests pass on the source as it is. If they failed, it sends the work back.
func (c *change) requireTests() (passed bool, _ error) {
	d := c.driver
	switch {
	case d.tested == nil:
		return false, errUntested
	case d.touched:
		if tree, err := sourceTree(c.ctx, c.project.Root()); err != nil {
			return false, err
		} else if tree == "" || tree != d.tested.Tree {
			return false, errUntested
		}
	case !d.tested.Passed:
		failure := d.tested
		d.tested = nil
		return false, c.sendBack(fmt.Sprintf("`%s` %s", failure.Command, failure.Error))
	}
	if !d.tested.Passed {
		return false, errUntested
	}
	return true, nil
}

func (l *Loop) runTests(ctx context.Context) error {
	d, dir := l.driver, driveDir(l.driver.id)
	config, err := l.config()
	if err != nil {
		return err
	}
	result := item.TestResult{Command: config.Project.TestCommand}
	d.say("Testing: %s", result.Command)
	failure := harness.Check(ctx, result.Command, harness.Job{
		ID: "tests", Dir: l.project.Abs(dir), WorkDir: l.project.Root(), Item: d.id, Env: d.env(), Log: d.Log, Started: l.saveGroup(dir),
		Timeout: time.Duration(config.Project.TestTimeoutSeconds) * time.Second,
	})
	if result.Tree, err = sourceTree(ctx, l.project.Root()); err != nil {
		return err
	}
	if result.Passed = failure == nil; result.Passed {
		d.say("The tests passed.")
	} else {
		result.Error = l.portable(failure.Error())
		d.say("The tests failed.")
	}
	d.tested, d.touched = &result, false
	_, err = l.update(ctx, d.id, func(c *change) error {
		c.record(item.EventTested, journal.ByProgram, result)
		return nil
	})
	return err
}
