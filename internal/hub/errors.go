package hub

import (
	"errors"
	"net/http"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// explain gives the errors of the engine and the store their HTTP status.
func explain(err error) error {
	switch {
	case errors.Is(err, engine.ErrNotFound):
		return notFound("%v", err)
	case errors.Is(err, engine.ErrInvalid), errors.Is(err, engine.ErrForbidden):
		return badRequest("%v", err)
	case errors.Is(err, engine.ErrState):
		return conflict("%v", err)
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrBusy):
		return protocol.Later(http.StatusServiceUnavailable, "%v", err)
	}
	return err
}

func badRequest(format string, args ...any) error {
	return protocol.Errorf(http.StatusBadRequest, format, args...)
}

func unauthorized(message string) error {
	return protocol.Errorf(http.StatusUnauthorized, "%s", message)
}

func forbidden(format string, args ...any) error {
	return protocol.Errorf(http.StatusForbidden, format, args...)
}

func notFound(format string, args ...any) error {
	return protocol.Errorf(http.StatusNotFound, format, args...)
}

func conflict(format string, args ...any) error {
	return protocol.Errorf(http.StatusConflict, format, args...)
}

// must is for an engine operation whose conditions the caller has checked.
// The store turns the panic into a failed transaction.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
