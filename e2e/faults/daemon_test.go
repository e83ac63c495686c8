package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A daemon is a process that is started again and again, as a service manager would.
type daemon struct {
	t       *testing.T
	name    string
	command func() *exec.Cmd
	// busy is held by the one fault that it is suffering, and guards the rest.
	busy   sync.Mutex
	cmd    *exec.Cmd
	exited chan struct{}
}

// newDaemon returns a daemon that has yet to start. Its log is kept if the test has -artifacts.
func newDaemon(t *testing.T, name string, command func() *exec.Cmd) *daemon {
	d := &daemon{t: t, name: name}
	log, err := os.Create(filepath.Join(t.ArtifactDir(), name+".log"))
	check(t, err)
	d.command = func() *exec.Cmd {
		cmd := command()
		cmd.Stderr = log
		return cmd
	}
	t.Cleanup(func() {
		d.kill()
		log.Close()
	})
	return d
}

func (d *daemon) start(cmd *exec.Cmd) {
	exited := make(chan struct{})
	if err := cmd.Start(); err != nil {
		d.t.Errorf("%s: %v", d.name, err)
		return
	}
	d.cmd, d.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // how it ended is read from its state
		close(exited)
	}()
}

func (d *daemon) alive() bool {
	select {
	case <-d.exited:
		return false
	default:
		return d.cmd != nil
	}
}

func (d *daemon) signal(signal syscall.Signal) {
	if d.alive() {
		_ = d.cmd.Process.Signal(signal) // it may be ending just now
	}
}

// stop ends a daemon, which must not have ended by itself.
func (d *daemon) stop(signal syscall.Signal) {
	if d.cmd == nil {
		return
	}
	if !d.alive() {
		d.t.Errorf("%s ended by itself, with %s; -artifacts keeps its log", d.name, d.cmd.ProcessState)
	}
	d.signal(signal)
	select {
	case <-d.exited:
	case <-time.After(patience):
		d.t.Errorf("%s did not end on %q", d.name, signal)
		d.kill()
	}
}

func (d *daemon) kill() {
	if d.alive() {
		d.signal(syscall.SIGKILL)
		<-d.exited
	}
}

func (d *daemon) freeze(during time.Duration) {
	d.signal(syscall.SIGSTOP)
	time.Sleep(during)
	d.signal(syscall.SIGCONT)
}
