package harness

import (
	"bytes"
	"io"

	"owenwork/internal/process"
)

// maxHeld is how much of a line may wait for its end.
const maxHeld = 64 << 10

// A maskedLog passes one stream on without its secrets. It waits for whole
// lines, since a secret may come in several writes.
type maskedLog struct {
	to     io.Writer
	masker *process.Masker
	text   []byte
	sent   int // how much of text is there only because a secret may begin in it
}

func (l *maskedLog) Write(p []byte) (int, error) {
	l.text = append(l.text, p...)
	if i := bytes.LastIndexByte(p, '\n'); i >= 0 {
		l.send(len(l.text) - len(p) + i + 1)
	}
	if len(l.text)-l.sent > maxHeld+l.masker.Reach() {
		l.send(len(l.text) - l.masker.Reach())
	}
	return len(p), nil
}

func (l *maskedLog) flush() { l.send(len(l.text)) }

// send writes the text up to end. What follows is masked with it, to know a secret that end cuts.
func (l *maskedLog) send(end int) {
	all, rest := l.masker.Mask(l.text, l.sent), l.masker.Mask(l.text, end)
	_, _ = l.to.Write(all[:len(all)-len(rest)]) // The agent can work without a reader.
	l.sent = min(end, l.masker.Reach())
	l.text = append(l.text[:0], l.text[end-l.sent:]...)
}
