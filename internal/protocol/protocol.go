// Package protocol is the hub's REST interface: its wire types and a client.
//
// It is a superset of owenloop's protocol, whose mixed casing it keeps. A field
// marked "ours" is one that owenloop's hub ignores or never sends.
package protocol

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Limits that both ends enforce.
const (
	MaxValue   = 8 << 20
	MaxRequest = 32 << 20
	MaxNesting = 200
)

// DefaultPool serves the steps that have no labels.
const DefaultPool = "default"

// Millis is a time in milliseconds since the epoch. Zero means none.
type Millis int64

// At converts t, mapping the zero time to zero.
func At(t time.Time) Millis {
	if t.IsZero() {
		return 0
	}
	return Millis(t.UnixMilli())
}

// Time is the inverse of [At].
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// Reply is the part that every successful response shares. Text is for people.
type Reply struct {
	Text string `json:"text"`
}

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
