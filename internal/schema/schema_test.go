package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"owenwork/internal/schema"
)

func compile(t *testing.T, doc string) *schema.Schema {
	t.Helper()
	s, err := schema.Compile([]byte(doc))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	got := ""
	if err != nil {
		got = err.Error()
	}
	if got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestValidate(t *testing.T) {
	tests := []struct{ name, schema, value, want string }{
		{"true", `true`, `{}`, ""},
		{"false", `false`, `{}`, "no value is allowed here"},
		{
			"every violation, in order",
			`{"required":["id"],"additionalProperties":false,"properties":{"a/b":{"type":"string"},"list":{"items":{"maximum":0}}}}`,
			`{"z":1,"y":1,"list":[0,0,1,0,0,0,0,0,0,0,1],"a/b":1}`,
			"additional properties 'y', 'z' not allowed; missing property 'id'; /a~1b: got number, want string; " +
				"/list/2: got 1, want at most 0; /list/10: got 1, want at most 0",
		},
		{"through a reference", `{"$defs":{"n":{"type":"integer"}},"items":{"$ref":"#/$defs/n"}}`, `[1.0,1.5]`, "/1: got number, want integer"},
		{
			"alternatives",
			`{"properties":{"o":{"anyOf":[{"type":"string"},{"properties":{"n":{"const":1}}}]}}}`,
			`{"o":{"n":2}}`,
			"/o: fits no alternative: (got object, want string) or (/o/n: value must be 1)",
		},
		{"two of oneOf", `{"oneOf":[{"type":"integer"},{"minimum":5}]}`, `7`, "fits more than one alternative of oneOf"},
		{"format", `{"format":"ipv4"}`, `"localhost"`, "'localhost' is not valid ipv4: expected four decimals"},
		{"pattern", `{"pattern":"^v[0-9]+$"}`, `"v"`, "'v' does not match pattern '^v[0-9]+$'"},
		{"large integer", `{"maximum":9007199254740992}`, `9007199254740993`, "got 9007199254740993, want at most 9007199254740992"},
		{"exact decimal", `{"multipleOf":0.01}`, `19.99`, ""},
		{"huge exponent", `{"minimum":0}`, `1e999999999`, "the number 1e999999999 has more than 1000 digits when written out; make it a string"},
		{"draft 2020-12 by default", `{"prefixItems":[{"type":"string"}]}`, `[1]`, "/0: got number, want string"},
		{"another draft", `{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"type":"string"}]}`, `[1]`, "/0: got number, want string"},
		{"recursion", `{"properties":{"next":{"$ref":"#"}},"type":"object"}`, `{"next":{"next":{}}}`, ""},
		{"endless reference", `{"properties":{"a":{"$ref":"#/properties/a"}}}`, `{"a":1}`, "/a: the schema's $ref leads back to itself without end"},
		{"not JSON", `true`, `{`, "it is not JSON: unexpected EOF"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			wantError(t, compile(t, tt.schema).Validate([]byte(tt.value)), tt.want)
		})
	}
}

func TestErrorStaysSmall(t *testing.T) {
	item := `"` + strings.Repeat("é", 5000) + `"`
	err := compile(t, `{"items":{"pattern":"^a"}}`).Validate([]byte("[" + strings.Repeat(item+",", 99) + item + "]"))
	invalid, ok := errors.AsType[*schema.Error](err)
	if !ok || len(invalid.Violations) != 20 || len(err.Error()) > 10_000 || !strings.HasSuffix(err.Error(), "pattern '^a'; and 80 more") {
		t.Errorf("got %.20000v", err)
	}
}

func TestCompileRefuses(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`true`), 0o644); err != nil {
		t.Fatal(err)
	}
	outside := func(ref string) string {
		return fmt.Sprintf("it refers to %q, which is outside the schema; copy that under $defs", ref)
	}
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, `"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
	}

	tests := []struct{ name, schema, want string }{
		{"not a schema", `"object"`, "got string, want boolean or object"},
		{"wrong keyword", `{"properties":{"a":{"required":true}}}`, "/properties/a/required: got boolean, want array"},
		{"lookahead", `{"pattern":"(?=a)"}`, "/pattern: '(?=a)' is not valid regex: error parsing regexp: invalid or unsupported Perl syntax: `(?=`"},
		{"file", `{"$ref":"file://` + file + `"}`, outside("file://" + file)},
		{"file as the metaschema", `{"$schema":"file://` + file + `"}`, outside("file://" + file)},
		{"sibling", `{"$ref":"other.json"}`, outside("other.json")},
		{"missing target", `{"$ref":"#/$defs/a"}`, `$ref "#/$defs/a" points at nothing; correct it or define its target`},
		{"missing anchor", `{"$ref":"#a"}`, `$ref "#a" names no $anchor; correct it or define its target`},
		{"endless reference", `{"not":{"$ref":"#"}}`, `a $ref leads back to "#" without end; remove it`},
		{"doubling references", `{"$ref":"#/$defs/d0","$defs":{` + doubling.String() + `"d60":true}}`, "its references expand to more than 5000 parts; simplify it"},
		{"too large", `{"allOf":[` + strings.Repeat("{},", 5000) + `{}]}`, "it has more than 5000 parts; share repeated ones through $defs and $ref"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := schema.Compile([]byte(tt.schema))
			wantError(t, err, tt.want)
		})
	}
}

func TestNilAcceptsEverything(t *testing.T) {
	var s *schema.Schema
	if err := s.Validate([]byte(`{}`)); err != nil || s.JSON() != nil {
		t.Errorf("Validate = %v, JSON = %s", err, s.JSON())
	}
}

func TestJSONRoundTrip(t *testing.T) {
	const doc = `[{"required":["a"]},null]`
	var schemas []*schema.Schema
	if err := json.Unmarshal([]byte(doc), &schemas); err != nil {
		t.Fatal(err)
	}
	wantError(t, schemas[0].Validate([]byte(`{}`)), "missing property 'a'")
	if got, err := json.Marshal(schemas); string(got) != doc {
		t.Errorf("Marshal = %s, %v", got, err)
	}
	wantError(t, json.Unmarshal([]byte(`[{"minItems":-1}]`), &schemas), "invalid schema: /minItems: got -1, want at least 0")
}
