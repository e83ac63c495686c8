package display

import (
	"fmt"
	"regexp"
	"sync"
)

// Attempt is the line that goes before a run's log.
func Attempt(step, key string, number int) string {
	return fmt.Sprintf("==> %s, attempt %d", label(step, key), number)
}

// A Stream is [Text] for a log that comes in pieces.
type Stream struct{ held string }

var unfinished = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\r|\x1b(\[[0-?]*)?)$`) })

// maxHeld is longer than the sequences that programs colour their output with.
const maxHeld = 64

// Text returns the next piece made safe. Unless it is the last, an end that
// may be half of a line break or of an escape sequence waits for the next.
func (s *Stream) Text(piece []byte, last bool) string {
	text := s.held + string(piece)
	if s.held = ""; !last {
		s.held = unfinished().FindString(text[max(len(text)-maxHeld, 0):])
	}
	return Text(text[:len(text)-len(s.held)])
}
