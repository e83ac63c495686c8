package protocol

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// An Error is a response with a status outside 2xx.
type Error struct {
	Status     int           `json:"-"`
	RetryAfter time.Duration `json:"-"`
	// Slug is empty when the body was not a hub's, as with a load balancer's error page.
	Slug    string `json:"error"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

var slugs = map[int]string{
	http.StatusBadRequest:            "bad_request",
	http.StatusUnauthorized:          "unauthorized",
	http.StatusForbidden:             "forbidden",
	http.StatusNotFound:              "not_found",
	http.StatusConflict:              "conflict",
	http.StatusGone:                  "gone",
	http.StatusRequestEntityTooLarge: "too_large",
	http.StatusTooManyRequests:       "rate_limited",
	http.StatusInternalServerError:   "internal",
	http.StatusServiceUnavailable:    "unavailable",
}

// Errorf returns the error that a hub answers with the given HTTP status.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Slug: slugs[status], Message: fmt.Sprintf(format, args...)}
}

// Later is [Errorf] for a request that may well succeed if it is repeated in a moment.
func Later(status int, format string, args ...any) *Error {
	err := Errorf(status, format, args...)
	err.RetryAfter = time.Second
	return err
}

// StatusOf returns the HTTP status that err carries, or 0 if the hub never answered.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

// Refused reports whether err is a hub's considered answer, which asking again will not change.
func Refused(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Slug != "" && e.Status/100 == 4 &&
		e.Status != http.StatusRequestTimeout && e.Status != http.StatusTooManyRequests
}

// RetryAfter returns how long the hub asked to be left alone, or 0.
func RetryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.RetryAfter
	}
	return 0
}
