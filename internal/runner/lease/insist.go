package lease

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"owenwork/internal/protocol"
)

// insistFor bounds an MCP tool's attempts to reach the hub. Clients give up on a call after about a minute.
const insistFor = 20 * time.Second

// Insist repeats a tool's request while the hub is away and ctx lasts, so that finished work is not lost to a restart.
func Insist[Response any](ctx context.Context, request func() (Response, error)) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, insistFor)
	defer cancel()
	for attempt := 1; ; attempt++ {
		resp, err := request()
		// owenloop's hub answers 500 for a run that is over, which no repeat will change.
		if err == nil || protocol.Refused(err) || protocol.StatusOf(err) == http.StatusInternalServerError {
			return resp, err
		}
		if !Sleep(ctx, Pause(attempt, insistFor/4, err)) {
			return resp, fmt.Errorf("%w; it is safe to make the same call again", err)
		}
	}
}
