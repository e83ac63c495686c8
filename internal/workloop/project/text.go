package project

import (
	"bytes"
	"errors"
	"time"
	"unicode/utf8"
)

// ReadText returns a text file as UTF-8, with line feeds and no byte order mark.
func (p *Project) ReadText(name string) ([]byte, error) {
	data, err := p.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return cleanText(name, data)
}

func cleanText(name string, data []byte) ([]byte, error) {
	data = normalize(data)
	if isText(data) {
		return data, nil
	}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !isText(line) {
			break
		}
	}
	return nil, &FileError{name, number, errors.New("this is not UTF-8 text; save the file as UTF-8")}
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// normalize undoes what editors, and git's core.autocrlf, do to text unasked.
func normalize(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

// Timestamp returns t as the project's files write it: in UTC and whole seconds.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
