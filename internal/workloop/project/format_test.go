package project_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"owenwork/internal/workloop/project"
)

type record struct {
	ID    string   `json:"id" yaml:"id"`
	Note  string   `json:"note,omitempty" yaml:"note,omitempty"`
	Tags  []string `json:"tags,omitempty" yaml:"tags,omitempty"`
	Owner struct {
		Age int `json:"age" yaml:"age"`
	} `json:"owner" yaml:"owner"`
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	const yamlText, jsonText = "id: a\nnote: |\n  one\n  two\n", "{\n\"id\": \"a\",\n\"note\": \"one\\ntwo\\n\"\n}\n"
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for _, save := range []func(string) string{
		crlf,
		func(s string) string { return "\ufeff" + s },
		func(s string) string { return "\ufeff" + crlf(s) },
	} {
		p := open(t, "a.yaml", save(yamlText), "a.json", save(jsonText))
		var fromYAML, fromJSON record
		_, err := p.ReadYAML("a.yaml", &fromYAML)
		check(t, err)
		check(t, p.ReadJSON("a.json", &fromJSON))
		equal(t, []record{fromYAML, fromJSON}, []record{{ID: "a", Note: "one\ntwo\n"}, {ID: "a", Note: "one\ntwo\n"}})
		equal(t, project.DigestOf([]byte(yamlText)).Matches([]byte(save(yamlText))), true)
	}
	equal(t, project.DigestOf([]byte("a\r\n")).Matches([]byte("a\n")), true)
	equal(t, project.DigestOf([]byte("a\n")).Matches([]byte("b\n")), false)
	equal(t, project.DigestOf([]byte("\x00\n")).Matches([]byte("\x00\r\n")), false)
}

func TestErrorsNameTheFileAndLine(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.yaml", "id: a\nowner:\n  age: old\n", "a.yaml:3: owner.age should be a whole number"},
		{"a.yaml", "id: a\ntags: one\n", "a.yaml:2: tags should be a list"},
		{"a.yaml", "tags:\n  - a\n  - {b: c}\n", "a.yaml:3: an item of tags should be text"},
		{"a.yaml", "- a\n", "a.yaml:1: the file should be keys with values"},
		{"a.yaml", "id: a\nnote: b: c\n", "a.yaml:2: invalid YAML"},
		{"a.yaml", "id: a\nid: b\n", `a.yaml:2: mapping key "id" already defined`},
		{"a.yaml", "id: a\n<<<<<<< HEAD\nnote: b\n=======\nnote: c\n>>>>>>> x\n", "a.yaml:2: invalid YAML: a merge left a conflict"},
		{"a.yaml", "owner:\n\tage: 1\n", "a.yaml:2: invalid YAML: indent with spaces"},
		{"a.yaml", "id:\u00a0a\nnote: b\n", "a.yaml:1: invalid YAML: replace the no-break space"},
		{"a.yaml", "id: a\nnote: caf\xe9\n", "a.yaml:2: this is not UTF-8"},
		{"a.yaml", "id: a\n---\nnote: b\n", "a.yaml:2: a second YAML document"},
		{"a.yaml", "# nothing\n", "a.yaml: the file is empty"},
		{"a.json", "{\n\"id\": \"a\",\n}", "a.json:3: invalid JSON"},
		{"a.json", "{\n\"tags\": 1\n}", "a.json:2: tags should be a list, not number"},
		{"a.json", "", "a.json:1: invalid JSON"},
	} {
		p := open(t, c.name, c.text)
		err := p.ReadJSON(c.name, new(record))
		if c.name == "a.yaml" {
			_, err = p.ReadYAML(c.name, new(record))
		}
		wantError(t, err, ".ox-agent/"+c.want)
	}
}

func TestARewriteKeepsUnknownKeysAndDropsClearedOnes(t *testing.T) {
	p := open(t,
		"a.yaml", "first: [1, 2]\nid: old\nnote: cleared\nowner: {age: 1, team: x}\n",
		"a.json", `{"git_baseline": {"n": 12345678901234567890}, "id": "old", "note": "cleared"}`)
	r := record{ID: "<new>", Tags: []string{"t"}}
	check(t, p.WriteYAML("a.yaml", r))
	equal(t, read(t, p, "a.yaml"), "id: <new>\ntags:\n    - t\nowner:\n    age: 0\n    team: x\nfirst: [1, 2]\n")
	check(t, p.WriteJSON("a.json", &r))
	equal(t, read(t, p, "a.json"), `{
  "id": "<new>",
  "tags": [
    "t"
  ],
  "owner": {
    "age": 0
  },
  "git_baseline": {
    "n": 12345678901234567890
  }
}
`)
}

func TestAnyTextSurvivesYAML(t *testing.T) {
	p := open(t)
	awkward := rapid.StringOf(rapid.RuneFrom([]rune(" \t\r\n#:-'\"a<\x00\u0085\u2028\ufeff")))
	text := rapid.OneOf(rapid.String(), awkward, awkward, rapid.SampledFrom([]string{"no", "~", "<<", "1e3", "2027-01-02", "\n a", " a\nb"}))
	rapid.Check(t, func(t *rapid.T) {
		want := map[string][]record{"messages": {{ID: text.Draw(t, "id"), Tags: []string{text.Draw(t, "tag")}}}}
		var got map[string][]record
		err := p.WriteYAML("a.yaml", want)
		if err == nil {
			_, err = p.ReadYAML("a.yaml", &got)
		}
		if err != nil || got["messages"][0].ID != want["messages"][0].ID || got["messages"][0].Tags[0] != want["messages"][0].Tags[0] {
			t.Fatalf("got %#v, %v", got, err)
		}
	})
}
