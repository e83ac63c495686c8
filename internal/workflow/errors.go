package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxErrors keeps the report on a file that is no workflow at all to a size that can be sent and shown.
const maxErrors = 1000

// An Error is one mistake in a workflow file.
type Error struct {
	File    string
	Line    int // 0 when the mistake concerns the whole file
	Message string
}

func (e Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// An ErrorList is the error that loading returns: every mistake, by file and then by position.
type ErrorList []Error

// Error returns one line for each mistake.
func (l ErrorList) Error() string {
	lines := make([]string, len(l))
	for i, e := range l {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

type position struct{ line, column int }

// A report collects the mistakes of one file.
type report struct {
	file string
	// lenient lets through what the language allows but no author can have meant.
	lenient  bool
	mistakes []mistake
	overflow bool
}

type mistake struct {
	position
	message string
}

func (r *report) errorf(at position, format string, args ...any) {
	if len(r.mistakes) == maxErrors {
		r.overflow = true
		return
	}
	r.mistakes = append(r.mistakes, mistake{at, fmt.Sprintf(format, args...)})
}

func (r *report) failed() bool { return len(r.mistakes) > 0 }

// list sorts the mistakes. One inside an anchor is met once for each alias, but listed only once.
func (r *report) list() ErrorList {
	slices.SortFunc(r.mistakes, func(a, b mistake) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column), cmp.Compare(a.message, b.message))
	})
	var list ErrorList
	for _, m := range slices.Compact(r.mistakes) {
		list = append(list, Error{r.file, m.line, m.message})
	}
	if r.overflow {
		list = append(list, Error{File: r.file, Message: "there are more mistakes; fix these and try again"})
	}
	return list
}
