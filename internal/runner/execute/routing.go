package execute

import (
	"encoding/json"
	"errors"
	"fmt"

	"owenwork/internal/protocol"
)

// ErrMisrouted is returned for an order that is someone else's to work.
var ErrMisrouted = errors.New("misroute")

func runnable(order *protocol.Order, fromProxy bool) error {
	var why string
	switch {
	case order == nil:
		why = "the hub has no packet for the run"
	case order.Command == "" || order.Worker != "" && order.Worker != protocol.KindCommand:
		why = "the order is not a command; for an agent's, pass --harness"
	case len(order.Owes) == 0:
		why = "the order owes nothing"
	// The proxy may have judged by another version of the workflow than the packet's.
	case fromProxy && Conducted(order.X):
		why = "the step's x.owenwork.routing leaves its command to a conductor"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrMisrouted, why)
}

// Conducted reports whether a step's x keeps proxies from running its command.
// Whatever cannot be read as leave to run it does.
func Conducted(x json.RawMessage) bool {
	var bags struct {
		Owenwork struct {
			Routing json.RawMessage `json:"routing"`
		} `json:"owenwork"`
	}
	if len(x) > 0 && json.Unmarshal(x, &bags) != nil {
		return true
	}
	return bags.Owenwork.Routing != nil && string(bags.Owenwork.Routing) != `"proxy"`
}
