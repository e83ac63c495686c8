package harness

import (
	"io"

	"owenwork/internal/process"
)

// A maskedLog passes one stream on without its secrets, though one may come in several writes.
type maskedLog struct {
	to     io.Writer
	masker *process.Masker
	held   []byte
}

func (l *maskedLog) Write(p []byte) (int, error) {
	ready, held := l.masker.Split(append(l.held, p...))
	l.send(ready)
	l.held = append(l.held[:0], held...)
	return len(p), nil
}

func (l *maskedLog) flush() { l.send(l.held) }

func (l *maskedLog) send(text []byte) {
	_, _ = l.to.Write(l.masker.Mask(text, 0)) // The agent can work without a reader.
}
