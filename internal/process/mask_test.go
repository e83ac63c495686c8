package process

import (
	"slices"
	"testing"
)

func TestSecretsAreKnownByTheirNames(t *testing.T) {
	got := Secrets([]string{
		"GITHUB_TOKEN=a", "npm_config_authToken=b", "PGPASSWORD=c", "AWS_SECRET_ACCESS_KEY=d", "CLIENT_SECRET=e=",
		"PATH=no", "MONKEY=no", "COMPASS=no", "SSH_KEY_FILE=no", "TOKENIZERS_PARALLELISM=no", "X=TOKEN",
	})
	if want := []string{"a", "b", "c", "d", "e="}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

var testMasker = NewMasker([]string{
	"short", "abcdefgh", "efghijkl", "31415926535", `say "<hi>"\now`, "first line\r\n  second line\n}",
	`{"type": "key", "private": "inner\nsecret"}`,
})

func TestMask(t *testing.T) {
	for text, want := range map[string]string{
		"a short word":                     "a short word",
		"<abcdefgh> <abcdefgh>":            "<***> <***>",
		"<abcdefghijkl>":                   "<***>",
		"<first line\r\n  second line\n}>": "<***>",
		"1: first line\n2: second line\n}": "1: ***\n2: ***\n}",
		`"say \"<hi>\"\\now"`:              `"***"`,
	} {
		if got := string(testMasker.Mask([]byte(text), 0)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestMaskJSONSeesThroughEscapesAndKeepsTheRest(t *testing.T) {
	for value, want := range map[string]string{
		`{"b":1.50,"a":[true,null,"\u00e9\"\\"]}`:  `{"b":1.50,"a":[true,null,"\u00e9\"\\"]}`,
		`{"a":"x\u0061bcdefgh\n"}`:                 `{"a":"x***\n"}`,
		`{"abcdefgh":[31415926535]}`:               `{"***":["***"]}`,
		`{"a":"say \"\u003chi\u003e\"\\now"}`:      `{"a":"***"}`,
		`{"a":"first line\r\n  second line\n}"}`:   `{"a":"***"}`,
		`{"type":"key","private":"inner\nsecret"}`: `{"type":"key","private":"***"}`,
	} {
		if got := string(testMasker.MaskJSON([]byte(value))); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}
