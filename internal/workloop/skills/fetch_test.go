package skills

import "testing"

func TestCredentialsAreSplitFromAnAddress(t *testing.T) {
	for url, want := range map[string][2]string{
		"https://ana:p@ss@host.invalid/a@b.git": {"https://host.invalid/a@b.git", "p@ss"},
		"https://token@host.invalid/a":          {"https://host.invalid/a", "token"},
		"https://host.invalid/a?token=x":        {"https://host.invalid/a", "token=x"},
		"ssh://git:pass@host.invalid/a":         {"ssh://git@host.invalid/a", "pass"},
		"ssh://git@host.invalid/a":              {"ssh://git@host.invalid/a", ""},
		"git@host.invalid:a":                    {"git@host.invalid:a", ""},
		"file:///a/b@c?":                        {"file:///a/b@c?", ""},
	} {
		if public, secret := splitCredentials(url); [2]string{public, secret} != want {
			t.Errorf("%s: got %q and %q, want %q", url, public, secret, want)
		}
	}
}
