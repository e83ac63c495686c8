package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// Secret runs a shell script and returns up to limit bytes that it prints, which
// no error quotes. The script keeps our terminal and standard error, so it can prompt.
func Secret(ctx context.Context, script string, env []string, limit int) ([]byte, error) {
	out := boundedBuffer{limit: limit}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, &out, os.Stderr
	// An agent that the script starts could hold its pipe open for ever.
	cmd.WaitDelay = 250 * time.Millisecond
	switch err := cmd.Run(); {
	case out.err != nil:
		return nil, out.err
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return out.data, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default:
		return nil, err
	}
}

type boundedBuffer struct {
	data  []byte
	limit int
	err   error
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > b.limit {
		b.err = fmt.Errorf("it printed more than %d bytes", b.limit)
		return 0, b.err
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
