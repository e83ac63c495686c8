// Package schema checks JSON values against JSON Schemas.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The library wants every schema to have a URL. Messages leave it out.
const (
	baseURL = "schema:///"
	rootURL = baseURL + "root"
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use, and a nil
// Schema accepts every value.
type Schema struct {
	doc      json.RawMessage
	compiled *jsonschema.Schema
}

// Compile reads a schema in draft 2020-12, or in the draft that its $schema
// names. The format keyword is asserted, and a $ref cannot leave the document.
// A document that breaks its draft's rules yields an [*Error].
func Compile(doc []byte) (_ *Schema, err error) {
	defer survive(&err)
	tree, err := decode(doc)
	if err != nil {
		return nil, err
	}
	if countSubschemas(tree) > maxSubschemas {
		return nil, fmt.Errorf("it has more than %d parts; share repeated ones through $defs and $ref", maxSubschemas)
	}

	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.AssertFormat()
	c.UseRegexpEngine(parsePattern)
	c.UseLoader(jsonschema.SchemeURLLoader{}) // The default loader reads files.
	if err := c.AddResource(rootURL, tree); err != nil {
		return nil, compileError(err)
	}
	compiled, err := c.Compile(rootURL)
	if err != nil {
		return nil, compileError(err)
	}
	if _, err := (expansions{}).count(compiled); err != nil {
		return nil, err
	}
	return &Schema{doc: bytes.Clone(doc), compiled: compiled}, nil
}

// Validate returns nil if value, which is JSON text, fits the schema, and an
// [*Error] if it does not. Any other error means that the value could not be
// checked, which callers should also treat as a refusal.
func (s *Schema) Validate(value []byte) (err error) {
	if s == nil {
		return nil
	}
	defer survive(&err)
	tree, err := decode(value)
	if err != nil {
		return err
	}
	err = s.compiled.Validate(tree)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return newError(invalid)
	}
	return err
}

// JSON returns the document that was compiled. The caller must not modify it.
func (s *Schema) JSON() json.RawMessage {
	if s == nil {
		return nil
	}
	return s.doc
}

// MarshalJSON returns the document that was compiled.
func (s *Schema) MarshalJSON() ([]byte, error) {
	return s.JSON().MarshalJSON()
}

// UnmarshalJSON compiles doc.
func (s *Schema) UnmarshalJSON(doc []byte) error {
	compiled, err := Compile(doc)
	if err != nil {
		return fmt.Errorf("invalid schema: %w", err)
	}
	*s = *compiled
	return nil
}

// decode keeps numbers as text, so that large ones are compared exactly.
func decode(data []byte) (any, error) {
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return tree, checkNumbers(tree)
}

func compileError(err error) error {
	if meta, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](meta.Err); ok {
			return newError(invalid)
		}
	}
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("it refers to %q, which is outside the schema; copy that under $defs", withoutURL(load.URL))
	}
	if missing, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		return fmt.Errorf("$ref %q points at nothing; correct it or define its target", withoutURL(missing.URL))
	}
	if missing, ok := errors.AsType[*jsonschema.AnchorNotFoundError](err); ok {
		return fmt.Errorf("$ref %q names no $anchor; correct it or define its target", withoutURL(missing.Reference))
	}
	return errors.New(withoutURL(err.Error()))
}

func withoutURL(text string) string {
	return strings.NewReplacer(rootURL+"#", "#", rootURL+`"`, `#"`, baseURL, "").Replace(text)
}

// survive turns a panic in the library into an error. Schemas and values come
// from users, and one that the library mishandles must not take a hub down.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the schema could not be evaluated: %v", cause)
	}
}
