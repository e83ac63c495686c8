package harness

import (
	"bytes"
	"io"
	"os"
	"strings"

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

func newMasker() *process.Masker { return process.NewMasker(process.Secrets(os.Environ())) }

// lines calls each with every line that is written to it, or with nil for one over maxEvent.
type lines struct {
	each    func([]byte)
	line    []byte
	tooLong bool
}

func (l *lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if l.tooLong = l.tooLong || len(l.line)+len(part) > maxEvent; !l.tooLong {
			l.line = append(l.line, part...)
		}
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	if l.tooLong {
		l.each(nil)
	} else if len(l.line) > 0 {
		l.each(l.line)
	}
	l.line, l.tooLong = l.line[:0], false
}

// A tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p[max(0, len(p)-process.TailSize):]...)
	t.text = t.text[max(0, len(t.text)-process.TailSize):]
	return len(p), nil
}

// lines returns the last n lines.
func (t *tail) lines(n int) string {
	all := strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(t.text), "")), "\n")
	return strings.Join(all[max(0, len(all)-n):], "\n")
}

// A writerFunc is a writer that cannot fail.
type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
