package hold

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/mcpserver"
)

// emitted has the digest of each member that the hub has taken from us, by position.
// The hub takes any batch at an old offset for a repeat, so a model that miscounts would lose members unseen.
type emitted struct {
	sync.Mutex
	digests map[int][sha256.Size]byte
}

func (e *emitted) check(offset int, members []json.RawMessage) error {
	for i, member := range members {
		if digest, taken := e.digests[offset+i]; taken && digest != sha256.Sum256(member) {
			return fmt.Errorf("other members were emitted at offset %d; to add these, use the count that the last emit returned", offset)
		}
	}
	return nil
}

func (e *emitted) add(offset int, members []json.RawMessage) {
	if e.digests == nil {
		e.digests = map[int][sha256.Size]byte{}
	}
	for i, member := range members {
		e.digests[offset+i] = sha256.Sum256(member)
	}
}

func (t tools) emit(ctx context.Context, call mcpserver.Call) (any, error) {
	var args struct {
		Members json.RawMessage
		Offset  *int
	}
	if _, err := t.begin(ctx, call, &args); err != nil {
		return nil, err
	}
	if absent(args.Members) || args.Offset == nil {
		return nil, errors.New("members and offset are both required")
	}
	members, err := readMembers(args.Members)
	if err != nil {
		return nil, err
	}
	t.emitted.Lock()
	defer t.emitted.Unlock()
	if err := t.emitted.check(*args.Offset, members); err != nil {
		return nil, err
	}
	resp, err := send(ctx, t, ours("add to a collection", t.Client.Emit), protocol.EmitRequest{RunRef: t.Run, Members: members, Offset: args.Offset})
	if err != nil {
		return nil, err
	}
	if resp.Outcome == protocol.Emitted {
		t.emitted.add(*args.Offset, members)
	}
	t.noteClosed(resp.Over())
	verdict := VerdictOf(&resp.SubmitResponse)
	verdict.Count = &resp.Count
	return verdict, nil
}

// readMembers reads an array of objects, although a model may have sent it, or any of them, as a string.
func readMembers(raw json.RawMessage) ([]json.RawMessage, error) {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		raw = json.RawMessage(text)
	}
	var members []json.RawMessage
	if json.Unmarshal(raw, &members) != nil || members == nil {
		return nil, errors.New("members must be an array of JSON objects")
	}
	for i := range members {
		var err error
		if members[i], err = protocol.Repair(members[i]); err != nil {
			return nil, fmt.Errorf("member %d: %w", i+1, err)
		}
	}
	return members, nil
}

func absent(raw json.RawMessage) bool { return raw == nil || string(raw) == "null" }
