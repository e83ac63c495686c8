package hub

import (
	"context"
	"slices"
	"strings"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// maxHeard is how many of an instance's requests are known again. A repeat comes moments after its original.
const maxHeard = 32

// A change is a person's. It returns what to tell them.
type change func(*store.Tx, *store.Flow) (string, error)

func (fn change) acknowledge(tx *store.Tx, f *store.Flow) (*protocol.Ack, error) {
	text, err := fn(tx, f)
	return &protocol.Ack{Reply: protocol.Reply{Text: text}, OK: true}, err
}

// operate runs a person's change to an instance.
func (h *Hub) operate(ctx context.Context, id string, fn change) (*protocol.Ack, error) {
	return update(ctx, h, id, func(tx *store.Tx, f *store.Flow) (*protocol.Ack, error) {
		if f.Cancelled() {
			return nil, errCancelled(f)
		}
		return fn.acknowledge(tx, f)
	})
}

func errCancelled(f *store.Flow) error {
	return conflict("%s was cancelled; start a new instance", f.ID)
}

// operateOnce is [Hub.operate] for a change that would do harm if it came again.
func (h *Hub) operateOnce(ctx context.Context, id, requestID string, fn change) (*protocol.Ack, error) {
	return h.operate(ctx, id, once(requestID, fn))
}

// once keeps a repeat of a request from making its change again. By then the instance may have moved on:
// a retry would run an irreversible step a second time, and an approval pass what nobody has seen.
// For the same reason, a request that was refused stays refused.
func once(requestID string, fn change) change {
	if requestID == "" {
		return fn
	}
	done := digest(requestID)
	refused := "!" + done
	return func(tx *store.Tx, f *store.Flow) (string, error) {
		heard := strings.Fields(f.Heard)
		switch {
		case slices.Contains(heard, done):
			return "this request has already been carried out", nil
		case slices.Contains(heard, refused):
			return "", conflict("this request came before and was refused; make it afresh")
		}
		text, err := fn(tx, f)
		entry := done
		if err != nil {
			entry = refused
		}
		f.Heard = strings.Join(append(heard[max(len(heard)-maxHeard+1, 0):], entry), " ")
		return text, err
	}
}
