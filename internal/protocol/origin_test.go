package protocol

import (
	"strings"
	"testing"
)

func TestNormalizeOrigin(t *testing.T) {
	for raw, want := range map[string]string{
		"HTTPS://Hub.Example:443/a?b#c": "https://hub.example",
		"https://u:p@hub.example/":      "https://hub.example",
		"https://hub.example:08443":     "https://hub.example:8443",
		"https://bücher.example":        "https://xn--bcher-kva.example",
		"https://my_hub.internal":       "https://my_hub.internal",
		"http://LocalHost:8787/":        "http://localhost:8787",
		"http://127.0.0.1:8787":         "http://127.0.0.1:8787",
		"http://[0:0::1]:8787":          "http://[::1]:8787",
		"http://127.1:80":               "http://127.0.0.1",
		"http://0x7f000001":             "http://127.0.0.1",
	} {
		if got, err := NormalizeOrigin(" " + raw + "\n"); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", raw, got, err, want)
		}
	}
}

func TestNormalizeOriginRefusesWithoutQuotingAPassword(t *testing.T) {
	for _, raw := range []string{
		"", "hub.example", "ftp://hub.example", "https://", "https://hub.example:99999", "https://u:hunter2@hub example",
		"http://127.0.0.2", "http://a.localhost", "http://10.0.0.5", "http://localhost:hunter2@hub.example",
	} {
		if got, err := NormalizeOrigin(raw); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %q, %v", raw, got, err)
		}
	}
}
