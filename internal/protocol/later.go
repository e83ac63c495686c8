package protocol

import "time"

// Later is [Errorf] for a request that may well succeed if it is repeated in a moment.
func Later(status int, format string, args ...any) *Error {
	err := Errorf(status, format, args...)
	err.RetryAfter = time.Second
	return err
}
