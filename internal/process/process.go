// Package process is the only place that starts a child. It knows about process
// groups, signals and pipes, and about keeping secrets out of what a child prints.
package process

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"time"
)

// Output runs a helper program in dir and returns its standard output.
// If the program fails, the error quotes its standard error.
func Output(ctx context.Context, dir string, stdin []byte, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Stdin = bytes.NewReader(stdin)
	cmd.Stderr = &stderr
	// A daemon that the helper starts could hold its pipes open for ever.
	cmd.WaitDelay = time.Second

	out, err := cmd.Output()
	if err == nil {
		return out, nil
	}
	if said := bytes.TrimSpace(stderr.Bytes()); len(said) > 0 {
		return nil, fmt.Errorf("%s: %w: %.500q", name, err, said)
	}
	return nil, fmt.Errorf("%s: %w", name, err)
}
