package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// newHome returns a home with the given settings file, in an environment that names nothing else.
func newHome(t *testing.T, file string) string {
	for _, name := range []string{
		"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME",
		"OWENWORK_CONFIG_DIR", "OWENWORK_CACHE_DIR", "OWENWORK_AGENTS_DIR", "OWENWORK_STATE_DIR",
	} {
		t.Setenv(name, " ")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	if file != "" {
		writeSettings(t, filepath.Join(home, ".config/owenwork"), file)
	}
	return home
}

func writeSettings(t *testing.T, dir, content string) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "settings.json"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, flags Values) *Settings {
	t.Helper()
	s, err := Load(flags)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWithNoFileTheDefaultsApply(t *testing.T) {
	home := newHome(t, "")
	t.Setenv("XDG_CACHE_HOME", "/cache")
	want := Values{
		Account:  DefaultAccount,
		CacheDir: "/cache/owenwork", AgentsDir: home + "/.claude/agents/owenloop", StateDir: home + "/.local/state/owenwork/exec",
		DispatchCap: new(3), CommandRouting: RouteProxy,
	}
	if diff := cmp.Diff(want, load(t, Values{}).Values); diff != "" {
		t.Error(diff)
	}
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	newHome(t, "\ufeff{\r\n"+`"stateDir": "file", "cacheDir": "file", "agentsDir": "file", "dispatchCap": 5`+"\r\n}\r\n")
	t.Setenv("OWENWORK_STATE_DIR", "variable")
	t.Setenv("OWENWORK_CACHE_DIR", "variable")
	want := Values{Account: DefaultAccount, StateDir: "flag", CacheDir: "variable", AgentsDir: "file", DispatchCap: new(0), CommandRouting: RouteProxy}
	if diff := cmp.Diff(want, load(t, Values{StateDir: "flag", DispatchCap: new(0)}).Values); diff != "" {
		t.Error(diff)
	}
}

func TestOurOwnVariableMovesTheFileWithoutTouchingXDG(t *testing.T) {
	newHome(t, `{"hubOrigin": "home"}`)
	xdg, own := t.TempDir(), t.TempDir()
	writeSettings(t, filepath.Join(xdg, "owenwork"), `{"hubOrigin": "xdg"}`)
	writeSettings(t, own, `{"hubOrigin": "own"}`)
	for _, step := range [][3]string{{"XDG_CONFIG_HOME", xdg, "xdg"}, {"OWENWORK_CONFIG_DIR", own, "own"}} {
		t.Setenv(step[0], step[1])
		if got := load(t, Values{}).HubOrigin; got != step[2] {
			t.Errorf("with %s, read the %s file", step[0], got)
		}
	}
}

func TestAMistakeNamesTheFileTheKeyAndTheType(t *testing.T) {
	for file, want := range map[string]string{
		`{"dispatchCap": "3"}`:                  `dispatchCap must be a positive integer, not "3"`,
		`{"dispatchCap": 0}`:                    "dispatchCap must be a positive integer, not 0",
		`{"dispatchCap": 1.5}`:                  "dispatchCap must be a positive integer, not 1.5",
		`{"hubOrigin": null}`:                   "hubOrigin must be a string, not null",
		`{"cacheDir": 1, "stateDir": true}`:     "stateDir must be a string, not true",
		"{\n,}":                                 "it is not JSON: line 2",
		`{"models": {"codex": {"quick": "m"}}}`: "models must be like",
		"[]":                                    "it must be a JSON object",
	} {
		want = newHome(t, file) + "/.config/owenwork/settings.json: " + want
		if _, err := Load(Values{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", file, err, want)
		}
	}
}

func TestAnUnknownKeyWarnsAndAnUnknownRoutingRunsNothing(t *testing.T) {
	newHome(t, `{"commandRouting": "Proxy", "dispatchcap": 9}`)
	if s := load(t, Values{}); s.CommandRouting != RouteConductor || *s.DispatchCap != 3 || len(s.Warnings) != 2 {
		t.Errorf("got %+v", s)
	}
}

func TestADirectoryMayBeginWithATildeButNotWithAVariable(t *testing.T) {
	home := newHome(t, `{"agentsDir": "~/.claude/agents"}`)
	t.Setenv("OWENWORK_CACHE_DIR", "~")
	if s := load(t, Values{StateDir: "~/state"}); s.AgentsDir != home+"/.claude/agents" || s.CacheDir != home || s.StateDir != home+"/state" {
		t.Errorf("got %+v", s.Values)
	}
	newHome(t, `{"stateDir": "$HOME/state"}`)
	for flag, want := range map[string]string{"": "stateDir in ", "~ann/state": "--state-dir: "} {
		if _, err := Load(Values{StateDir: flag}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestABlankFileSetsNothingAndCanBeSeeded(t *testing.T) {
	newHome(t, "\ufeff\r\n")
	if err := load(t, Values{}).Seed(map[string]string{"account": "box"}); err != nil {
		t.Fatal(err)
	}
	if got := load(t, Values{}).Account; got != "box" {
		t.Errorf("the account is %q", got)
	}
}
