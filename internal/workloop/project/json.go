package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// ReadJSON decodes a file into v.
func (p *Project) ReadJSON(name string, v any) error {
	text, err := p.ReadText(name)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, v)
	lineAt := func(offset int64) int { return 1 + bytes.Count(text[:max(offset-1, 0)], []byte("\n")) }
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &FileError{name, lineAt(e.Offset), fmt.Errorf("invalid JSON: %w", e)}
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return &FileError{name, lineAt(e.Offset), fmt.Errorf("%s should be %s, not %s", subject(e.Field), describe(e.Type), e.Value)}
	}
	return fileError(name, err)
}

// WriteJSON replaces a file with v. If v is a struct, the file's top-level keys
// that it has no field for are kept, after its own.
func (p *Project) WriteJSON(name string, v any) error {
	data, err := p.encodeOver(name, v)
	if err != nil {
		return err
	}
	return p.WriteFile(name, data)
}

func (p *Project) encodeOver(name string, v any) ([]byte, error) {
	data, err := EncodeJSON(v)
	var unknown map[string]json.RawMessage
	if known := fieldsOf(reflect.TypeOf(v), "json"); err == nil && known != nil && p.ReadJSON(name, &unknown) == nil {
		maps.DeleteFunc(unknown, func(key string, _ json.RawMessage) bool { return known[key] != nil })
		data, err = appendKeys(data, unknown)
	}
	return data, fileError(name, err)
}

func appendKeys(object []byte, more map[string]json.RawMessage) ([]byte, error) {
	if len(more) == 0 {
		return object, nil
	}
	object = bytes.TrimSuffix(object, []byte("}\n"))
	for _, key := range slices.Sorted(maps.Keys(more)) {
		quoted, err := json.Marshal(key)
		if err != nil {
			return nil, err
		}
		if len(object) > len("{") {
			object = append(object, ',')
		}
		object = fmt.Appendf(object, "%s:%s", quoted, more[key])
	}
	return EncodeJSON(json.RawMessage(append(object, '}')))
}

// EncodeJSON returns v in the layout of the project's files.
func EncodeJSON(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	return out.Bytes(), err
}

// fieldsOf returns the types of a struct's fields by their keys in format, and nil for any other type.
func fieldsOf(t reflect.Type, format string) map[string]reflect.Type {
	if t = indirect(t); t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get(format), ","); key != "" {
			fields[key] = field.Type
		}
	}
	return fields
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// describe names a type for someone who is editing a file.
func describe(t reflect.Type) string {
	switch indirect(t).Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "keys with values"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

func subject(key string) string {
	if key == "" {
		return "the file"
	}
	return key
}
