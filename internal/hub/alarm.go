package hub

import (
	"context"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// Alarm sets, or clears, when an idle trigger is due: that of the caller's run, or for an operator any.
func (h *Hub) Alarm(ctx context.Context, p Principal, req protocol.AlarmRequest) (*protocol.Ack, error) {
	return update(ctx, h, req.Workflow, func(tx *store.Tx, f *store.Flow) (*protocol.Ack, error) {
		if req.Run != "" || p.Role < Operator {
			run, err := ownRun(f, p, req.Run)
			if err != nil {
				return nil, err
			} else if !run.Live() {
				return nil, leaseEnded(run)
			}
			req.Step = run.Step
		}
		step := f.Def().Step(req.Step)
		if step == nil || !step.OnIdle {
			return &protocol.Ack{Reply: replyf("%q is not a step with an idle trigger", req.Step)}, nil
		}
		return once(req.RequestID, func(*store.Tx, *store.Flow) (string, error) {
			f.SetAlarm(step, req.At.Time().UTC())
			return step.Name + " is due at " + f.IdleAt(step).Format(time.RFC3339), nil
		}).acknowledge(tx, f)
	})
}
