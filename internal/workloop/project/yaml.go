package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"owenwork/internal/schema"
)

// A Document is a parsed YAML file that knows the line of each of its values.
type Document struct {
	name string
	file *yaml.Node // with the comments around root
	root *yaml.Node
}

// ReadYAML decodes a file into v. The document serves to report what else is wrong with it.
func (p *Project) ReadYAML(name string, v any) (*Document, error) {
	data, err := p.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return DecodeYAML(name, data, v)
}

// DecodeYAML is [Project.ReadYAML] for a file that has been read already.
func DecodeYAML(name string, data []byte, v any) (*Document, error) {
	text, err := cleanText(name, data)
	if err != nil {
		return nil, err
	}
	doc, err := parseYAML(name, text)
	if err != nil {
		return nil, err
	}
	if err := doc.root.Decode(v); err != nil {
		return nil, doc.decodeError(reflect.TypeOf(v), err)
	}
	return doc, nil
}

func parseYAML(name string, text []byte) (*Document, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var doc *Document
	for {
		file := new(yaml.Node)
		switch err := decoder.Decode(file); {
		case errors.Is(err, io.EOF) && doc == nil:
			return nil, Errorf(name, "the file is empty; restore it from git")
		case errors.Is(err, io.EOF):
			return doc, nil
		case err != nil:
			return nil, syntaxError(name, text, err)
		case len(file.Content) == 0 || file.Content[0].ShortTag() == "!!null": // A stray "---" starts an empty document.
		case doc != nil:
			return nil, &FileError{name, file.Line, errors.New(`a second YAML document starts here and would be ignored; remove the "---"`)}
		default:
			doc = &Document{name, file, file.Content[0]}
		}
	}
}

// syntaxError looks for the causes that the parser's message would not reveal.
func syntaxError(name string, text []byte, err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Errorf(name, "invalid YAML: %w", err)
	}
	for i, line := range strings.Split(string(text), "\n") {
		remedy, near := "", i+1 == syntax.Mark.Line || i+2 == syntax.Mark.Line
		switch {
		case strings.HasPrefix(line, "<<<<<<< "):
			remedy = "a merge left a conflict here; resolve it"
		case near && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			remedy = "indent with spaces, not tabs"
		case near && strings.Contains(line, "\u00a0"):
			remedy = "replace the no-break space (U+00A0) with a plain one"
		case near && strings.HasPrefix(line, "```"):
			remedy = "remove the Markdown fence"
		default:
			continue
		}
		return &FileError{name, i + 1, fmt.Errorf("invalid YAML: %s", remedy)}
	}
	return &FileError{name, syntax.Mark.Line, fmt.Errorf("invalid YAML: %s; check the indentation and the quotes", syntax.Message)}
}

// decodeError prefers the file's own terms to the library's, which names Go types.
func (d *Document) decodeError(t reflect.Type, err error) error {
	if misfit := d.misfit(d.root, t, ""); misfit != nil {
		return misfit
	}
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		return &FileError{d.name, e.Mark.Line, errors.New(e.Message)}
	}
	return fileError(d.name, err)
}

// misfit reports the first value under node that has the wrong shape for t.
func (d *Document) misfit(node *yaml.Node, t reflect.Type, key string) error {
	t = indirect(t)
	switch kind := t.Kind(); {
	case node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		fields := fieldsOf(t, "yaml")
		for i := 0; i < len(node.Content); i += 2 {
			name := node.Content[i].Value
			field := fields[name]
			if kind == reflect.Map {
				field = t.Elem()
			}
			if field == nil {
				continue
			}
			if err := d.misfit(node.Content[i+1], field, strings.TrimPrefix(key+"."+name, ".")); err != nil {
				return err
			}
		}
	case node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		for _, item := range node.Content {
			if err := d.misfit(item, t.Elem(), "an item of "+key); err != nil {
				return err
			}
		}
	case kind != reflect.Interface && node.Decode(reflect.New(t).Interface()) != nil:
		return &FileError{d.name, node.Line, fmt.Errorf("%s should be %s", subject(key), describe(t))}
	}
	return nil
}

// Errorf returns a [*FileError] on the line of the value at path, such as
// "steps/2/id", or of the nearest one above it that is there.
func (d *Document) Errorf(path, format string, args ...any) error {
	return &FileError{d.name, d.line(strings.Split(path, "/")), fmt.Errorf(format, args...)}
}

func (d *Document) line(path []string) int {
	node, line := d.root, d.root.Line
	for _, key := range path {
		if i := keyIndex(node, key); i >= 0 {
			node, line = node.Content[i+1], node.Content[i].Line
		} else if i, err := strconv.Atoi(key); err == nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
			node, line = node.Content[i], node.Content[i].Line
		} else {
			break
		}
	}
	return line
}

// keyIndex returns where key is in the content of a mapping, or -1.
func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// Check returns a [*FileError] for each way in which the document does not fit s.
func (d *Document) Check(s *schema.Schema) []error {
	var tree any
	if err := d.root.Decode(&tree); err != nil {
		return []error{fileError(d.name, err)}
	}
	value, err := json.Marshal(tree)
	if err == nil {
		err = s.Validate(value)
	}
	invalid, ok := errors.AsType[*schema.Error](err)
	if !ok && err != nil {
		return []error{fileError(d.name, err)}
	}
	var problems []error
	for i := 0; ok && i < len(invalid.Violations); i++ {
		v := invalid.Violations[i]
		problems = append(problems, &FileError{d.name, d.line(v.Path), errors.New(v.String())})
	}
	return problems
}

// WriteYAML replaces a file with v. Keys of the file that v's struct, or a
// struct in it, has no field for are kept.
func (p *Project) WriteYAML(name string, v any) error {
	var node, old yaml.Node
	if err := node.Encode(v); err != nil {
		return fileError(name, err)
	}
	if doc, err := p.ReadYAML(name, &old); err == nil {
		keepUnknown(&node, doc.root, reflect.TypeOf(v))
	}
	data, err := encodeYAML(&node)
	if err != nil {
		return fileError(name, err)
	}
	return p.WriteFile(name, data)
}

func keepUnknown(node, old *yaml.Node, t reflect.Type) {
	known := fieldsOf(t, "yaml")
	if known == nil || node.Kind != yaml.MappingNode || old.Kind != yaml.MappingNode {
		return
	}
	for i := 0; i < len(old.Content); i += 2 {
		key, value := old.Content[i], old.Content[i+1]
		switch field, at := known[key.Value], keyIndex(node, key.Value); {
		case field == nil && at < 0:
			node.Content = append(node.Content, key, value)
		case field != nil && at >= 0:
			keepUnknown(node.Content[at+1], value, field)
		}
	}
}

// encodeYAML returns v in the layout of the project's generated files.
func encodeYAML(v any) ([]byte, error) {
	return yaml.Dump(v, yaml.WithV3Defaults())
}
