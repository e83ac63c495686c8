package worktree

import (
	"testing"

	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
)

func TestASlowCheckoutHoldsUpNoOtherWorktree(t *testing.T) {
	c, cue := newCheckout(t), processtest.NewCue(t)
	c.write(c.top, ".git/info/attributes", "a.txt filter=slow")
	c.git(c.top, "config", "filter.slow.smudge", "case $(pwd) in *-slow) "+cue.Block()+";; esac; cat")
	slow, quick := make(chan error, 1), make(chan error, 1)
	enter := func(name string, done chan<- error) {
		_, err := c.tryEnter(&protocol.Order{Worktree: protocol.Worktree{Branch: own + name}})
		done <- err
	}
	go enter("-slow", slow)
	cue.AwaitBegun()
	go enter("-quick", quick)
	c.check(processtest.Receive(t, quick, "the other worktree"))
	cue.Proceed()
	c.check(processtest.Receive(t, slow, "the slow worktree"))
}
