package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// bom is what some programs begin a text file with.
var bom = []byte("\ufeff")

// answerOf returns the answer that came with the result, or else the one in the run directory.
func answerOf(job Job, result Result) ([]byte, error) {
	if result.Output != nil {
		return result.Output, nil
	}
	answer, err := ReadOutput(job.OutputPath(), maxOutput)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot use %s: %w", OutputFile, err)
	case len(answer) == 0:
		return nil, ErrNoAnswer
	case len(answer) > maxOutput:
		return nil, fmt.Errorf("%s is over %d MiB; put the data in files and pass their paths", OutputFile, maxOutput>>20)
	}
	if answer = bytes.TrimPrefix(answer, bom); !json.Valid(answer) {
		return newMasker().Mask(answer, 0), nil
	}
	return newMasker().MaskJSON(answer), nil
}

// ReadOutput returns up to one byte more than limit of a file that someone else's program wrote, or nil if there is none.
func ReadOutput(path string, limit int64) ([]byte, error) {
	// Without O_NONBLOCK, a FIFO left there would hang us.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return io.ReadAll(io.LimitReader(file, limit+1))
}
