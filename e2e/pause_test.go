package e2e

import (
	"os"
	"strings"
	"syscall"
)

// A paused is a command that is waiting in testdata/bin/pause.
type paused struct {
	s         *sandbox
	run, fifo string
}

// paused waits for the nth run of step, counting from 1, to reach its pause.
func (s *sandbox) paused(step string, nth int) paused {
	s.t.Helper()
	var runs []paused
	s.until(step+" has paused", func() bool {
		runs = nil
		for _, line := range s.lines("pauses") {
			if fields := strings.SplitN(line, " ", 3); fields[0] == step {
				runs = append(runs, paused{s, fields[1], fields[2]})
			}
		}
		return len(runs) >= nth
	})
	return runs[nth-1]
}

func (c paused) send(text string) error {
	fifo, err := os.OpenFile(c.fifo, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer fifo.Close()
	_, err = fifo.WriteString(text)
	return err
}

func (c paused) alive() bool { return c.send("") == nil }

func (c paused) resume() {
	c.s.t.Helper()
	if err := c.send("\n"); err != nil {
		c.s.t.Fatalf("the paused command has died: %v", err)
	}
}

func (c paused) wantStopped() {
	c.s.t.Helper()
	if c.alive() {
		c.s.t.Fatal("the command is still running")
	}
}

// signalExec signals the exec process that is running the command.
func (c paused) signalExec(signal syscall.Signal) {
	c.s.t.Helper()
	c.s.until("the run has a record", func() bool {
		for _, order := range c.s.orders() {
			if order.Run == c.run {
				order.Signal(signal)
				return true
			}
		}
		return false
	})
}
