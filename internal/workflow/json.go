package workflow

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// json returns a value that is passed through unread, or nil after a mistake.
// Its keys are sorted, so their order in the file moves neither the hash nor [Step.Same].
func (v value) json(want kind) json.RawMessage {
	if !v.is(want) {
		return nil
	}
	data, err := json.Marshal(v.tree(v.node))
	if err != nil {
		return nil
	}
	return data
}

// unusable stands for a part that was reported. It is no number, so it makes Marshal fail.
const unusable = json.Number("unusable")

func (v value) tree(n *yaml.Node) any {
	switch kindOf(n) {
	case nullKind:
		return nil
	case boolKind:
		return strings.EqualFold(n.Value, "true")
	case stringKind:
		return n.Value
	case numberKind:
		if number, ok := jsonNumber(n.Value); ok {
			return number
		}
		v.report.errorf(positionOf(n), "JSON cannot hold the number %.40s; put it in quotes", n.Value)
	case listKind:
		list := make([]any, len(n.Content))
		for i, entry := range n.Content {
			list[i] = v.tree(entry)
		}
		return list
	case mappingKind:
		object := make(map[string]any, len(n.Content)/2)
		for key, val := range pairs(n) {
			if key.Value == "<<" && key.Style == 0 { // A schema would silently lose the rules to be merged.
				v.child(key, val).strict().errorf(noMergeKey)
			}
			object[key.Value] = v.tree(val)
		}
		return object
	}
	return unusable
}

// jsonNumber respells a YAML number, digit for digit. It reports false for
// infinity, NaN, and hexadecimal or octal beyond 64 bits.
func jsonNumber(text string) (json.Number, bool) {
	text = strings.ToLower(text)
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o") {
		n, err := strconv.ParseUint(text, 0, 64)
		return json.Number(strconv.FormatUint(n, 10)), err == nil
	}
	if strings.HasSuffix(text, "inf") || strings.HasSuffix(text, "nan") {
		return "", false
	}
	mantissa, exponent, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	number := cmp.Or(strings.TrimLeft(whole, "+-0"), "0")
	if text[0] == '-' {
		number = "-" + number
	}
	if fraction != "" {
		number += "." + fraction
	}
	if exponent != "" {
		number += "e" + exponent
	}
	return json.Number(number), true
}
