package credentials

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"owenwork/internal/process"
)

const (
	commandVariable = "OWENLOOP_CREDENTIAL_COMMAND"
	timeoutVariable = commandVariable + "_TIMEOUT_MS"
	maxEntry        = 1 << 20
)

var errReadOnly = errors.New(commandVariable + " is set, and a command's credentials can only be read; unset it to store one")

// command is a shell script that prints the entry it is asked for.
type command string

func (command) String() string { return commandVariable }

// token never returns [ErrAbsent], and its errors never quote what the script printed.
func (c command) token(ctx context.Context, origin string, slot Slot) (string, error) {
	limit := millis(timeoutVariable, 10*time.Second)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took over %s; %s allows more", limit, timeoutVariable))
	defer cancel()
	// Without the variable, a script that calls owenloop does not call itself.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, commandVariable+"=") })
	env = append(env, "OWENLOOP_CREDENTIAL_ORIGIN="+origin, "OWENLOOP_CREDENTIAL_SLOT="+string(slot))
	out, err := process.Secret(ctx, string(c), env, maxEntry)
	if err != nil {
		return "", fmt.Errorf("%s failed for %s at %s: %w", c, slot, origin, err)
	}
	token, err := tokenIn(out)
	if err != nil {
		return "", fmt.Errorf(`%s must print an entry such as {"kind": "agent", "accessToken": "..."}, and did not for %s at %s`, c, slot, origin)
	}
	return token, nil
}

func (command) checkWritable(context.Context) error { return errReadOnly }

func (command) put(context.Context, string, Slot, []byte) error { return errReadOnly }
