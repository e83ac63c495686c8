// Package logstream sends what a run prints to its hub, masked and in pieces.
//
// Writing never waits for the hub. Output goes into a spool, and is masked only
// on its way out, so the middle of a long log costs a copy and no more. A run that
// ends within a moment makes no request here: its output goes with its result.
package logstream

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"owenwork/internal/process"
	"owenwork/internal/protocol"
)

const (
	// every is how long output gathers before it is sent, and retryEvery the same after a failure.
	every      = 250 * time.Millisecond
	retryEvery = 2 * time.Second
	// These bound how long a stalled hub, and a slow one, can keep a result waiting behind its log.
	sendTimeout  = 5 * time.Second
	drainTimeout = 20 * time.Second
	// finishTimeout is short because someone who asked us to stop may be waiting.
	finishTimeout = 2 * time.Second
)

// Config says whose log a [Stream] is.
type Config struct {
	Client *protocol.Client
	Run    protocol.RunRef
	Masker *process.Masker
	// Dir is where a long log is spooled.
	Dir string
	// Off is for a hub that takes no logs.
	Off bool
}

// A Stream is the log of one run. Its writers may be used at once, each by one goroutine.
// When they are done, call End and Drain if a result will carry the log's end, or else Finish; and then Discard.
type Stream struct {
	cfg Config
	// margin is how far past a piece's ends one must look to mask it and to cut it between characters.
	margin int64

	mu      sync.Mutex
	writers []*writer
	spool   spool
	next    int64              // where the next piece begins
	pending *protocol.LogPiece // cut but not acknowledged, and so to be repeated exactly
	last    *protocol.LogPiece // set by End
	behind  bool               // End left something to drain
	refused bool               // the hub takes no logs, or none for this run
	halt    func()             // stops the sender, if there is one, and waits for it
}

// New returns a run's stream. It costs no timer, goroutine or file until something is written.
func New(cfg Config) *Stream {
	margin := int64(cfg.Masker.Reach() + 2*utf8.UTFMax)
	return &Stream{cfg: cfg, margin: margin, spool: newSpool(cfg.Dir, margin), refused: cfg.Off}
}

// Writer returns a writer that never fails, for one source such as stdout.
// Each source needs its own, or one's output could land in the middle of another's secret.
func (s *Stream) Writer() io.Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &writer{stream: s}
	s.writers = append(s.writers, w)
	return w
}

type writer struct {
	stream *Stream
	held   []byte // what may turn out to be the start of a secret
}

func (w *writer) Write(p []byte) (int, error) {
	s, text := w.stream, p
	if len(w.held) > 0 {
		w.held = append(w.held, p...)
		text = w.held
	}
	ready, held := s.cfg.Masker.Split(text)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.refused {
		s.spool.write(ready)
		s.schedule(every)
	}
	w.held = append(w.held[:0], held...)
	return len(p), nil
}

// schedule has the spool sent after a pause, unless that is arranged already.
func (s *Stream) schedule(pause time.Duration) {
	if s.halt != nil || s.refused || s.pending == nil && s.next == s.spool.size {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	timer := time.AfterFunc(pause, func() {
		defer close(done)
		defer cancel()
		// Past the head, sending any faster would only have the hub store what it is about to drop.
		err := s.send(ctx, protocol.LogHead)
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() != nil {
			return
		}
		if s.halt, pause = nil, every; err != nil {
			pause = max(retryEvery, protocol.RetryAfter(err))
		}
		s.schedule(pause)
	})
	s.halt = func() {
		cancel()
		stopped := timer.Stop()
		s.mu.Unlock()
		defer s.mu.Lock()
		if !stopped {
			<-done
		}
	}
}

// send delivers one piece, and more while they are full and end before until.
func (s *Stream) send(ctx context.Context, until int64) error {
	for {
		piece := s.take()
		if piece == nil {
			return nil
		}
		if err := s.post(ctx, piece); err != nil {
			return err
		}
		s.mu.Lock()
		s.pending = nil
		enough := piece.End >= until || s.last == nil && s.spool.size-s.next < protocol.MaxLogPiece
		s.mu.Unlock()
		if enough {
			return nil
		}
	}
}

func (s *Stream) post(ctx context.Context, piece *protocol.LogPiece) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := s.cfg.Client.AppendLog(ctx, protocol.AppendLogRequest{RunRef: s.cfg.Run, LogPiece: *piece})
	// A refused token may be that of a hub which has moved, and will be found again.
	if status := protocol.StatusOf(err); status == http.StatusNotFound || protocol.Refused(err) && status != http.StatusUnauthorized {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refused = true
	}
	return err
}

// take returns the piece to send now, or nil.
func (s *Stream) take() *protocol.LogPiece {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refused {
		return nil
	}
	if s.pending != nil {
		return s.pending
	}
	from, limit := s.next, s.spool.size
	if s.last != nil {
		limit = s.last.Offset
	}
	if tail := s.spool.size - protocol.LogTail; tail > protocol.LogHead {
		// The head may end a little early, between two characters.
		if from <= protocol.LogHead-utf8.UTFMax {
			limit = protocol.LogHead
		} else {
			from = max(from, tail)
		}
	}
	if s.pending = s.cut(from, min(from+protocol.MaxLogPiece, limit)); s.pending != nil {
		s.next = s.pending.End
	}
	return s.pending
}

// cut masks a stretch of the spool, less any character that its ends would split. It returns nil if nothing is left.
func (s *Stream) cut(from, to int64) *protocol.LogPiece {
	if from >= to {
		return nil
	}
	base := max(from-s.margin, 0)
	text, err := s.spool.read(base, min(to+s.margin, s.spool.size))
	if err != nil {
		s.refused = true
		return nil
	}
	begin, end := int(from-base), int(to-base)
	if from != s.next {
		begin = boundary(text, begin, +1)
	}
	if s.last == nil || to != s.last.Offset {
		end = boundary(text, end, -1)
	}
	if begin >= end {
		return nil
	}
	return &protocol.LogPiece{Offset: base + int64(begin), End: base + int64(end), Data: s.cfg.Masker.MaskBetween(text, begin, end)}
}

// boundary returns the nearest index in a direction at which a character begins, or i if text is not UTF-8 there.
func boundary(text []byte, i, direction int) int {
	for n := range utf8.UTFMax {
		if at := i + n*direction; at <= 0 || at >= len(text) || utf8.RuneStart(text[at]) {
			return at
		}
	}
	return i
}

// End stops the sending, and returns the end of the log for the caller to deliver with the run's result.
func (s *Stream) End() (pieces []protocol.LogPiece) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.halt != nil {
		s.halt()
		s.halt = nil
	}
	for _, w := range s.writers {
		s.spool.write(w.held)
	}
	if s.writers = nil; s.last == nil && !s.refused {
		s.last = s.cut(max(s.next, s.spool.size-protocol.MaxLogPiece), s.spool.size)
		s.behind = s.last != nil && s.next < s.last.Offset
	}
	for _, piece := range []*protocol.LogPiece{s.pending, s.last} {
		if piece != nil && !s.refused {
			pieces = append(pieces, *piece)
		}
	}
	return pieces
}

// Drain makes one attempt to send what End did not return. That must reach the hub first, or it leaves a gap.
func (s *Stream) Drain(ctx context.Context) {
	if s.behind {
		ctx, cancel := context.WithTimeout(ctx, drainTimeout)
		defer cancel()
		_ = s.send(ctx, s.last.Offset) // a log is never worth a run
	}
}

// Finish sends the rest of a log that no result will carry. Its end is sent even if ctx has ended.
func (s *Stream) Finish(ctx context.Context) {
	s.End()
	s.Drain(ctx)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	Send(ctx, s.cfg.Client, s.cfg.Run, s.End())
}

// Send makes one brief attempt to deliver what [Stream.End] returned.
func Send(ctx context.Context, client *protocol.Client, run protocol.RunRef, pieces []protocol.LogPiece) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	for _, piece := range pieces {
		if client.AppendLog(ctx, protocol.AppendLogRequest{RunRef: run, LogPiece: piece}) != nil {
			return
		}
	}
}

// Discard frees the spool of a stream that has ended.
func (s *Stream) Discard() { s.spool.close() }
