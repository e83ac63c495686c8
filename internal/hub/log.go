package hub

import (
	"context"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// maxLogOffset keeps sums of offsets far from overflowing.
const maxLogOffset = 1 << 53

// AppendLog adds to the log of one of p's runs. It takes a piece after the run has
// ended too, because a cancelled command's last words come only then.
func (h *Hub) AppendLog(ctx context.Context, p Principal, req protocol.AppendLogRequest) (*protocol.Reply, error) {
	if err := checkPiece(req.LogPiece); err != nil {
		return nil, err
	}
	err := h.store.Update(ctx, func(tx *store.Tx) error {
		f, err := find(tx, req.Workflow)
		if err != nil {
			return err
		}
		run, err := ownRun(f, p, req.Run)
		if err == nil {
			tx.AppendLog(f, run, req.LogPiece)
		}
		return err
	}, req.Workflow)
	return &protocol.Reply{Text: "logged"}, explain(err)
}

// logEnd keeps the pieces that came with a result, which a bad one must not fail.
// owenloop's runner sends none, so its receipt's tail stands in for them.
func logEnd(tx *store.Tx, f *store.Flow, run *store.Run, pieces []protocol.LogPiece, r *receipt) {
	if pieces == nil && r != nil && r.OutputTail != "" {
		pieces = []protocol.LogPiece{{End: int64(len(r.OutputTail)), Data: []byte(r.OutputTail)}}
	}
	for _, piece := range pieces {
		if checkPiece(piece) == nil {
			tx.AppendLog(f, run, piece)
		}
	}
}

func checkPiece(piece protocol.LogPiece) error {
	size := piece.End - piece.Offset
	if piece.Offset < 0 || piece.End < 0 || piece.End > maxLogOffset || size > protocol.MaxLogPiece || len(piece.Data) == 0 || int64(len(piece.Data)) > size {
		return badRequest("a piece of a log spans 1 to %d bytes from offset to end, and has some data but no more than that", protocol.MaxLogPiece)
	}
	return nil
}

// ReadLog returns a stretch of a run's log.
func (h *Hub) ReadLog(ctx context.Context, _ Principal, req protocol.ReadLogRequest) (*protocol.ReadLogResponse, error) {
	return view(ctx, h, req.Workflow, func(tx *store.Tx, f *store.Flow) (*protocol.ReadLogResponse, error) {
		run := f.Run(req.Run)
		if run == nil {
			return nil, notFound("the instance %s has no run %q", f.ID, req.Run)
		}
		from, end := min(req.Offset, maxLogOffset), tx.LogEnd(f, run)
		if from < 0 {
			from = max(end+from, 0)
		}
		piece := tx.ReadLog(f, run, from)
		return &protocol.ReadLogResponse{
			Reply:    replyf("%d byte(s)", len(piece.Data)),
			LogPiece: piece, Skipped: max(piece.Offset-from, 0), More: piece.End < end, Live: run.Live(),
		}, nil
	})
}
