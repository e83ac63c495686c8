package store

import "owenwork/internal/protocol"

// LogEnd returns the offset at which a run's log ends, or 0 if it has none.
func (tx *Tx) LogEnd(f *Flow, run *Run) (end int64) {
	tx.scan(`SELECT ends FROM logs WHERE instance = $1 AND run = $2 ORDER BY ends DESC LIMIT 1`, []any{f.seq, run.Seq}, []any{&end}, nil)
	return end
}

// AppendLog adds a piece to a run's log unless it is a repeat, and drops what is then neither head nor tail.
func (tx *Tx) AppendLog(f *Flow, run *Run, piece protocol.LogPiece) {
	if piece.Offset < tx.LogEnd(f, run) {
		return
	}
	tx.exec(`INSERT INTO logs (instance, run, ends, begins, data) VALUES ($1, $2, $3, $4, $5)`,
		f.seq, run.Seq, piece.End, piece.Offset, piece.Data)
	if tail := piece.End - protocol.LogTail; tail > protocol.LogHead {
		tx.exec(`DELETE FROM logs WHERE instance = $1 AND run = $2 AND ends > $3 AND ends < $4 AND begins < $5`,
			f.seq, run.Seq, protocol.LogHead, tail+protocol.MaxLogPiece, tail)
	}
}

// ReadLog joins the first piece that ends after offset with some that follow it without a gap.
// If there is none, the result is empty and lies at offset.
func (tx *Tx) ReadLog(f *Flow, run *Run, offset int64) protocol.LogPiece {
	joined := protocol.LogPiece{Offset: offset, Data: []byte{}}
	tx.scan(`SELECT begins FROM logs WHERE instance = $1 AND run = $2 AND ends > $3 ORDER BY ends LIMIT 1`,
		[]any{f.seq, run.Seq, offset}, []any{&joined.Offset}, nil)
	joined.End = joined.Offset
	var piece protocol.LogPiece
	tx.scan(`SELECT begins, ends, data FROM logs WHERE instance = $1 AND run = $2 AND ends > $3 AND ends <= $4 ORDER BY ends`,
		[]any{f.seq, run.Seq, joined.Offset, joined.Offset + protocol.MaxLogPiece}, []any{&piece.Offset, &piece.End, &piece.Data}, func() {
			if piece.Offset == joined.End {
				joined.End, joined.Data = piece.End, append(joined.Data, piece.Data...)
			}
		})
	return joined
}
