package proxy

import (
	"context"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/bundle"
	"owenwork/internal/runner/execute"
)

// kinds returns the kinds of order that are of use to this proxy.
func (s *sweeper) kinds() []string {
	if s.desk == nil {
		return []string{protocol.KindCommand}
	}
	return []string{protocol.KindCommand, protocol.KindAgent, protocol.KindConducted}
}

// definition returns the version of its workflow that an order runs on.
func (p *Proxy) definition(ctx context.Context, order protocol.Handout) (*bundle.Bundle, error) {
	return bundle.Cache(p.cfg.CacheDir).For(ctx, p.cfg.Client, order, p.log)
}

// route reports whether this proxy can take an order, and returns a loan if it is the conductor's to work.
func (s *sweeper) route(order protocol.Handout, def *bundle.Bundle) (_ *loan, ours bool) {
	step := def.Step(order.Step)
	// A step that the definition lacks may be a command, and the child will judge by the order's own packet.
	command := step == nil || step.Worker == protocol.KindCommand
	switch conducted := step != nil && execute.Conducted(step.X); {
	case s.desk == nil:
		return nil, command && !conducted
	case command && !conducted && !s.desk.AllCommands:
		return nil, true
	case !command && !step.ForAgent():
		return nil, false
	}
	s.desk.supersede(order)
	return &loan{Handout: order, def: def, command: command}, true
}
