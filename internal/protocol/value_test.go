package protocol_test

import (
	"fmt"
	"strings"
	"testing"

	"owenwork/internal/protocol"
)

func TestObjectReadsAFileHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{`{"a":"<é>"}`, "\ufeff{\r\n  \"a\": \"<é>\"\r\n}\r\n\r\n", "\n\t{\"a\" : \"<é>\"} "} {
		if got, err := protocol.Object([]byte(text)); string(got) != `{"a":"<é>"}` {
			t.Errorf("Object(%q) = %s, %v", text, got, err)
		}
	}
}

func TestObjectSaysWhatIsWrong(t *testing.T) {
	nested := func(n int) string {
		return `{"a":` + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) + `,"b":"[[\"["}`
	}
	if _, err := protocol.Object([]byte(nested(protocol.MaxNesting))); err != nil {
		t.Error(err)
	}
	for text, want := range map[string]string{
		"":                              "not JSON",
		"{\n\"a\": 1,\n}":               "line 3",
		"{} {}":                         "not JSON",
		"[{}]":                          "must be a JSON object",
		"\xff\xfe{\x00}\x00":            "UTF-16",
		"{\n\"a\": \"caf\xe9\"}":        "line 2 is not UTF-8",
		nested(protocol.MaxNesting + 1): "200 levels",
		nested(100_000):                 "200 levels",
	} {
		if _, err := protocol.Object([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Object(%.30q): %v, want %q", text, err, want)
		}
	}
}

func TestMembersReadsAnArrayOrLines(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "[]",
		" [ ] ":                      "[]",
		`[{"a": 1}, {}]`:             `[{"a":1} {}]`,
		"\ufeff{\"a\": 1}\r\n\r\n{}": `[{"a":1} {}]`,
		"{}\n\n7\n":                  "member 2, on line 3: it must be a JSON object",
		"{}\n{\"a\": }\n":            "member 2, on line 2",
		"{}\n}\n{}":                  "after member 1",
		"{}\n]\n{}":                  "after member 1",
		"[{}]\n[{}]":                 "line 2",
		strings.Repeat("{}", protocol.MaxMembers+1): "100,000 members",
	} {
		members, err := protocol.Members([]byte(text))
		if got := fmt.Sprintf("%s %v", members, err); !strings.Contains(got, want) || strings.HasPrefix(want, "[") && (err != nil || members == nil) {
			t.Errorf("Members(%.30q) = %.200s, want %s", text, got, want)
		}
	}
}
