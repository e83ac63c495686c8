package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A lab is the built binary and a scratch directory.
type lab struct {
	root, binary string
	rounds       int
}

// project returns a new directory that holds the given workflow as w.yaml.
func (l *lab) project(steps string) string {
	dir := must(os.MkdirTemp(l.root, "project-"))
	check(os.WriteFile(filepath.Join(dir, "w.yaml"), []byte("name: w\nsteps:\n"+steps), 0o600))
	return dir
}

// environ is the same for the floors and for owenwork, since its size is part of a spawn's cost.
func (l *lab) environ() []string { return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.root} }

func (l *lab) owenwork(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(l.binary, args...)
	cmd.Dir, cmd.Env = dir, l.environ()
	return cmd
}

func (l *lab) shell(script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Env = l.environ()
	return cmd
}

func output(cmd *exec.Cmd) []byte {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprintf("%v: %v\n%s%s", cmd.Args, err, out, stderr.Bytes()))
	}
	return out
}

func timed(fn func()) time.Duration {
	began := time.Now()
	fn()
	return time.Since(began)
}

// medians measures the functions in turn, round after round, so that noise hits them alike.
func (l *lab) medians(measures ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(measures))
	for range l.rounds {
		for i, measure := range measures {
			samples[i] = append(samples[i], measure())
		}
	}
	medians := make([]time.Duration, len(measures))
	for i := range samples {
		slices.Sort(samples[i])
		medians[i] = samples[i][l.rounds/2]
	}
	return medians
}

func millis(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

func background(cmd *exec.Cmd) (stop func()) {
	check(cmd.Start())
	return func() {
		check(cmd.Process.Signal(syscall.SIGTERM))
		check(cmd.Wait())
	}
}

func firstLine(r io.Reader) string {
	return strings.TrimSpace(must(bufio.NewReader(r).ReadString('\n')))
}
