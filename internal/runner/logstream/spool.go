package logstream

import (
	"os"

	"owenwork/internal/protocol"
)

// inMemory is how much output is kept without a file.
const inMemory = 64 << 10

// A spool keeps the first head and the last tail bytes of what is written to it.
// Most of that is in a file with no name, so it costs no memory and outlives no process.
type spool struct {
	dir        string
	head, tail int64

	size  int64
	start []byte
	file  *os.File
	// err is the first failure of the file. Nothing is kept after it.
	err error
}

// newSpool returns a spool for what a hub keeps of a log, and margin bytes more at each cut.
func newSpool(dir string, margin int64) spool {
	return spool{dir: dir, head: protocol.LogHead + margin, tail: protocol.LogTail + margin}
}

// write keeps all of p or none, since a part could end inside a secret.
func (s *spool) write(p []byte) {
	if s.err != nil {
		return
	}
	end := s.size + int64(len(p))
	n := min(len(p), inMemory-len(s.start))
	s.start, p = append(s.start, p[:n]...), p[n:]
	if len(p) > 0 && s.file == nil {
		if s.file, s.err = os.CreateTemp(s.dir, ".log"); s.err == nil {
			s.err = os.Remove(s.file.Name())
		}
	}
	for len(p) > 0 && s.err == nil {
		at, room := s.locate(end - int64(len(p)))
		n, s.err = s.file.WriteAt(p[:min(int64(len(p)), room)], at)
		p = p[n:]
	}
	if s.err == nil {
		s.size = end
	}
}

// read returns the bytes from one offset up to another, which must still be kept.
func (s *spool) read(from, to int64) ([]byte, error) {
	text := make([]byte, to-from)
	p := text[copy(text, s.start[min(from, int64(len(s.start))):]):]
	for len(p) > 0 {
		at, room := s.locate(to - int64(len(p)))
		n, err := s.file.ReadAt(p[:min(int64(len(p)), room)], at)
		if err != nil {
			return nil, err
		}
		p = p[n:]
	}
	return text, nil
}

// locate returns where in the file an offset lies, and how much room follows before the tail wraps round.
func (s *spool) locate(offset int64) (at, room int64) {
	if offset > s.head {
		offset = s.head + (offset-s.head)%s.tail
	}
	return offset, s.head + s.tail - offset
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}
