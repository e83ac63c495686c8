package execute

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"owenwork/internal/harness"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/state"
)

// maxMembersSize leaves room in a request for the receipt that the members go with.
const maxMembersSize = protocol.MaxRequest - 2<<20

var errMembersTooLarge = errors.New("it is over the limit of 30 MiB for a collection; put the data in files and pass their paths")

// payload returns the masked object that the command wrote, if it wrote anything.
func (w *Worker) payload(path string) (json.RawMessage, error) {
	data, err := readOutput(path, protocol.MaxValue, protocol.ErrTooLarge)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return nil, unusable(err)
	}
	object, err := protocol.Object(data)
	if err != nil {
		return nil, unusable(err)
	}
	return w.masker.MaskJSON(object), nil
}

// members returns the masked objects that the command wrote, as a JSON array or one
// after another. It returns nil if there is no file, which is not the same as an empty one.
// A file that holds only a skip is a payload instead.
func (w *Worker) members(path string) (members []json.RawMessage, payload json.RawMessage, err error) {
	data, err := readOutput(path, maxMembersSize, errMembersTooLarge)
	if err != nil || data == nil {
		return nil, nil, unusable(err)
	}
	if object, err := protocol.Object(data); err == nil && onlySkips(object) {
		return nil, w.masker.MaskJSON(object), nil
	}
	members, err = protocol.Members(data)
	for i, member := range members {
		members[i] = w.masker.MaskJSON(member)
	}
	return members, nil, unusable(err)
}

func onlySkips(object json.RawMessage) bool {
	var fields map[string]map[string]string
	return json.Unmarshal(object, &fields) == nil && len(fields) == 1 && len(fields["skip"]) > 0
}

// readOutput returns nil if there is no file.
func readOutput(path string, limit int64, tooLarge error) ([]byte, error) {
	data, err := harness.ReadOutput(path, limit)
	if int64(len(data)) > limit {
		return nil, tooLarge
	}
	return data, err
}

func unusable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use what the command wrote to $%s: %w", outputVariable, err)
}

// collect reads what the command wrote to a file. It returns the payload, and adds any members to result.
func (w *Worker) collect(file string, order *protocol.Order, result *state.Result) (json.RawMessage, error) {
	seal := order.Seal()
	if seal == "" {
		return w.payload(file)
	}
	members, payload, err := w.members(file)
	if members != nil {
		result.Members = map[string][]json.RawMessage{seal: members}
	}
	return payload, err
}
