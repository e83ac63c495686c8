package process

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"unicode/utf8"
)

const (
	// TailSize is the most that [Capture.Tail] returns.
	TailSize = 4 << 10
	// maxHeldStderr is how much stderr waits in memory to be hashed after stdout.
	maxHeldStderr = 1 << 20
)

// A Capture sums up any amount of output in bounded memory.
type Capture struct {
	masker         *Masker
	stdout, stderr stream
	held           []byte // stderr, while there is little of it
}

// NewCapture returns a capture whose tail is masked by masker.
func NewCapture(masker *Masker) *Capture {
	keep := TailSize + masker.Reach()
	return &Capture{
		masker: masker,
		stdout: stream{hash: sha256.New(), keep: keep},
		stderr: stream{hash: sha256.New(), keep: keep},
	}
}

// Reset readies the capture for another command, and returns where that should write.
func (c *Capture) Reset() (stdout, stderr io.Writer) {
	c.stdout.reset()
	c.stderr.reset()
	c.held = c.held[:0]
	return &c.stdout, stderrWriter{c}
}

type stderrWriter struct{ *Capture }

func (w stderrWriter) Write(p []byte) (int, error) {
	if w.stderr.size+int64(len(p)) <= maxHeldStderr {
		w.held = append(w.held, p...)
	}
	return w.stderr.Write(p)
}

// Sizes returns how many bytes each stream carried.
func (c *Capture) Sizes() (stdout, stderr int64) { return c.stdout.size, c.stderr.size }

// Hash returns the SHA-256 of stdout followed by stderr, or of each apart when
// stderr is over 1 MiB. It may be called once for each command.
func (c *Capture) Hash() string {
	if c.stderr.size > maxHeldStderr {
		return fmt.Sprintf("sha256:%x+%x", c.stdout.hash.Sum(nil), c.stderr.hash.Sum(nil))
	}
	c.stdout.hash.Write(c.held)
	return fmt.Sprintf("sha256:%x", c.stdout.hash.Sum(nil))
}

// Tail returns the end of stdout and then the end of stderr, as masked, valid UTF-8.
// Each has half of the room, and whatever the other leaves.
func (c *Capture) Tail() string {
	stdout, stderr := c.stdout.tail(c.masker), c.stderr.tail(c.masker)
	stderr = lastBytes(stderr, max(TailSize/2, TailSize-len(stdout)))
	stdout = lastBytes(stdout, TailSize-len(stderr))
	return string(stdout) + string(stderr)
}

// A stream counts and hashes all that it is given, and keeps at least the last keep bytes.
type stream struct {
	size int64
	hash hash.Hash
	keep int
	end  []byte
}

func (s *stream) reset() {
	s.size, s.end = 0, s.end[:0]
	s.hash.Reset()
}

func (s *stream) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	s.end = append(s.end, p[max(0, len(p)-s.keep):]...)
	// Sliding only at twice the size makes tiny writes as cheap by the byte as large ones.
	if len(s.end) >= 2*s.keep || len(p) > s.keep {
		s.end = append(s.end[:0], s.end[len(s.end)-s.keep:]...)
	}
	return s.hash.Write(p)
}

func (s *stream) tail(masker *Masker) []byte {
	from := len(s.end) - len(lastBytes(s.end, TailSize))
	return bytes.ToValidUTF8(masker.Mask(s.end, from), []byte("\ufffd"))
}

// lastBytes returns at most n bytes from the end of text, cut between characters.
func lastBytes(text []byte, n int) []byte {
	if len(text) <= n {
		return text
	}
	text = text[len(text)-n:]
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}
