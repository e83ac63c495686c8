// Package settings resolves how this machine's runner is set up. It holds no secrets.
package settings

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// The values of CommandRouting.
const (
	RouteProxy     = "proxy"
	RouteConductor = "conductor"
)

// Values are the settings as one source gives them. A zero value leaves a setting to the next source.
type Values struct {
	HubOrigin      string
	CacheDir       string
	AgentsDir      string
	StateDir       string
	DispatchCap    *int
	CommandRouting string
}

// Settings are the values in force. A directory is empty if nothing names it and there is no home.
type Settings struct {
	Values
	// Path is where the settings file is, or would be.
	Path string
	// Warnings are about what the file says in vain.
	Warnings []string
}

// Load takes each setting from the first that has it: flags, the environment, the file, the default.
func Load(flags Values) (*Settings, error) {
	s := new(Settings)
	if dir := cmp.Or(variable("OWENWORK_CONFIG_DIR"), userDir("XDG_CONFIG_HOME", ".config")); dir != "" {
		s.Path = filepath.Join(dir, "settings.json")
	}
	file, err := s.readFile()
	if err != nil {
		return nil, err
	}
	for _, source := range []Values{flags, environment(), file, defaults()} {
		s.HubOrigin = cmp.Or(s.HubOrigin, source.HubOrigin)
		s.CacheDir = cmp.Or(s.CacheDir, source.CacheDir)
		s.AgentsDir = cmp.Or(s.AgentsDir, source.AgentsDir)
		s.StateDir = cmp.Or(s.StateDir, source.StateDir)
		s.DispatchCap = cmp.Or(s.DispatchCap, source.DispatchCap)
		s.CommandRouting = cmp.Or(s.CommandRouting, source.CommandRouting)
	}
	return s, nil
}

func environment() Values {
	return Values{
		CacheDir:  variable("OWENWORK_CACHE_DIR"),
		AgentsDir: variable("OWENWORK_AGENTS_DIR"),
		StateDir:  variable("OWENWORK_STATE_DIR"),
	}
}

func defaults() Values {
	return Values{
		CacheDir:       userDir("XDG_CACHE_HOME", ".cache"),
		AgentsDir:      under(variable("HOME"), ".claude/agents/owenloop"),
		StateDir:       under(userDir("XDG_STATE_HOME", ".local/state"), "exec"),
		DispatchCap:    new(3),
		CommandRouting: RouteProxy,
	}
}

// userDir returns our folder in an XDG base directory, which we use on macOS too.
func userDir(xdg, inHome string) string {
	return under(cmp.Or(variable(xdg), under(variable("HOME"), inHome)), "owenwork")
}

func under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

// variable treats a blank variable as unset.
func variable(name string) string {
	if value := os.Getenv(name); strings.TrimSpace(value) != "" {
		return value
	}
	return ""
}
