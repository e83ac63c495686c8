package protocol

import (
	"bytes"
	"encoding/json"
)

// Marshal is [json.Marshal] without HTML escaping, which would make a value up
// to six times its size on the way.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}
