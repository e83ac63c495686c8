package engine

import (
	"errors"
	"fmt"
)

// Every error that an operation returns matches one of these.
var (
	ErrNotFound  = errors.New("no such artifact or run")
	ErrInvalid   = errors.New("invalid value")
	ErrForbidden = errors.New("not this actor's to change")
	ErrState     = errors.New("not possible in this state")
)

type refusal struct {
	class error
	text  string
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.class }

func refuse(class error, format string, args ...any) error {
	return refusal{class, fmt.Sprintf(format, args...)}
}
