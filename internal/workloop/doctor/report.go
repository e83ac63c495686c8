// Package doctor checks a project, and says what is wrong with it and what would put that right.
package doctor

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/project"
)

// A Severity says whether a problem fails the check.
type Severity string

// The severities.
const (
	Failure Severity = "failure"
	Warning Severity = "warning"
)

// A Problem is one thing that is wrong.
type Problem struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"` // from the top of the repository
	Line     int      `json:"line,omitempty"`
	Message  string   `json:"message"`
}

// String returns the problem as a compiler would print it.
func (p Problem) String() string {
	text := fmt.Sprintf("%s: %s", p.Severity, p.Message)
	switch {
	case p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, text)
	case p.File != "":
		return p.File + ": " + text
	}
	return text
}

// A Report is the outcome of a check.
type Report struct {
	OK       bool            `json:"ok"` // no problem is a failure
	Problems []Problem       `json:"problems"`
	Fixed    []assets.Change `json:"fixed,omitempty"`
}

type checker struct {
	*project.Project
	Report
}

func newChecker(p *project.Project) *checker {
	return &checker{p, Report{OK: true, Problems: []Problem{}}}
}

// fail records the errors that are not nil, and reports whether there was one.
func (c *checker) fail(errs ...error) bool { return c.record(Failure, errs) }

func (c *checker) warn(errs ...error) { c.record(Warning, errs) }

func (c *checker) record(severity Severity, errs []error) (found bool) {
	for _, err := range errs {
		if err == nil {
			continue
		}
		found = true
		problem := Problem{Severity: severity, Message: err.Error()}
		if in, ok := errors.AsType[*project.FileError](err); ok {
			problem.File, problem.Line, problem.Message = path.Join(project.Dir, in.Name), in.Line, strings.TrimPrefix(err.Error(), in.Place()+": ")
			// Every check that needs a missing file trips over it. Once is enough.
			if !c.Exists(in.Name) && c.reported(in.Name) {
				continue
			}
		}
		if !slices.Contains(c.Problems, problem) {
			c.Problems = append(c.Problems, problem)
			c.OK = c.OK && severity != Failure
		}
	}
	return found
}

func (c *checker) reported(name string) bool {
	return slices.ContainsFunc(c.Problems, func(p Problem) bool { return p.File == path.Join(project.Dir, name) })
}
