package harness

import (
	"context"
	"errors"
	"fmt"
)

// Check runs a shell command that judges an agent's work, such as a test suite. It runs the agent's
// code, so it is confined as the agent was. If it fails, the error ends with the last of what it printed.
func Check(ctx context.Context, script string, job Job) error {
	said, err := superviseShell(ctx, job, script)

	const shown = 60
	if code, exited := errors.AsType[exitError](err); exited {
		return fmt.Errorf("exited with code %d:\n%s", int(code), said.lines(shown))
	} else if _, late := errors.AsType[timedOut](err); late {
		return fmt.Errorf("did not finish in %v:\n%s", job.Timeout, said.lines(shown))
	}
	return err
}
