package process

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Find returns the absolute path of a program, which is looked for on PATH unless its name has a slash.
func Find(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", program, errors.Unwrap(err))
	}
	return filepath.Abs(path)
}
