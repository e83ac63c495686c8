package proxy

import (
	"context"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/bundle"
	"owenwork/internal/runner/execute"
)

// wanted returns the kinds of order that are of use to this proxy now, and how many to ask for.
func (s *sweeper) wanted(room int) (kinds []string, limit int) {
	if s.desk != nil {
		return []string{protocol.KindCommand, protocol.KindAgent, protocol.KindConducted}, room
	}
	if agents := s.agentRoom(); agents > 0 {
		return []string{protocol.KindCommand, protocol.KindAgent}, min(room, agents)
	}
	return []string{protocol.KindCommand}, room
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
		return nil, command && !conducted || !command && step.ForAgent() && s.cfg.Agents
	case command && !conducted && !s.desk.AllCommands:
		return nil, true
	case !command && !step.ForAgent():
		return nil, false
	}
	s.desk.supersede(order)
	return &loan{Handout: order, def: def, command: command}, true
}
