// Package settings resolves how this machine's runner is set up. It holds no secrets.
package settings

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The values of CommandRouting.
const (
	RouteProxy     = "proxy"
	RouteConductor = "conductor"
)

// DefaultAccount is the account that nothing has to name.
const DefaultAccount = "default"

// Values are the settings as one source gives them. A zero value leaves a setting to the next source.
type Values struct {
	HubOrigin      string
	Account        string
	CacheDir       string
	AgentsDir      string
	StateDir       string
	DispatchCap    *int
	CommandRouting string
	// Models says, for a harness, which model each tier is.
	Models *Models
}

// Models holds the names of models, by harness and then by tier.
type Models map[string]map[string]string

// A Source is where a setting's value came from: one of these, or the name of a variable.
type Source string

// The sources that are not variables.
const (
	FromFlag    Source = "flag"
	FromFile    Source = "settings"
	FromDefault Source = "default"
	Unset       Source = "unset"
)

// A Setting is one value in force, under its key in the file. Value is nil if it is unset.
type Setting struct {
	Key    string `json:"key"`
	Value  any    `json:"value"`
	Source Source `json:"source"`
}

// Settings are the values in force. A directory is empty if nothing names it and there is no home.
type Settings struct {
	Values
	// All is the same values, with their sources.
	All []Setting
	// Path is where the settings file is, or would be.
	Path   string
	Exists bool
	// Unknown are the file's keys that are not settings.
	Unknown []string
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
	var none candidate[string]
	s.HubOrigin = resolve(s, "hubOrigin", flags.HubOrigin, none, file.HubOrigin, "")
	s.Account = resolve(s, "account", flags.Account, fromVariable("OWENWORK_ACCOUNT"), file.Account, DefaultAccount)
	s.CacheDir = s.resolveDir("cacheDir", flags.CacheDir, fromVariable("OWENWORK_CACHE_DIR"), file.CacheDir,
		userDir("XDG_CACHE_HOME", ".cache"))
	s.AgentsDir = s.resolveDir("agentsDir", flags.AgentsDir, fromVariable("OWENWORK_AGENTS_DIR"), file.AgentsDir,
		under(variable("HOME"), ".claude/agents/owenloop"))
	s.StateDir = s.resolveDir("stateDir", flags.StateDir, fromVariable("OWENWORK_STATE_DIR"), file.StateDir,
		under(userDir("XDG_STATE_HOME", ".local/state"), "exec"))
	s.DispatchCap = resolve(s, "dispatchCap", flags.DispatchCap, candidate[*int]{}, file.DispatchCap, new(3))
	s.CommandRouting = resolve(s, "commandRouting", flags.CommandRouting, none, file.CommandRouting, RouteProxy)
	s.Models = resolve(s, "models", nil, candidate[*Models]{}, file.Models, nil)
	for _, setting := range s.All {
		// Such a directory would be made under that very name, wherever the command ran.
		if text, _ := setting.Value.(string); strings.HasSuffix(setting.Key, "Dir") && strings.IndexAny(text, "~$") == 0 {
			where := s.Where(setting.Key, "--"+strings.TrimSuffix(setting.Key, "Dir")+"-dir")
			return nil, fmt.Errorf("%s: %q cannot be expanded; write the full path, or begin it with ~/ and set HOME", where, text)
		}
	}
	return s, nil
}

type candidate[T comparable] struct {
	value  T
	source Source
}

func fromVariable(name string) candidate[string] {
	return candidate[string]{variable(name), Source(name)}
}

// resolve returns the first value that is not zero, and adds it to s.All.
func resolve[T comparable](s *Settings, key string, flag T, env candidate[T], file, fallback T) (zero T) {
	for _, c := range []candidate[T]{{flag, FromFlag}, env, {file, FromFile}, {fallback, FromDefault}} {
		if c.value != zero {
			s.All = append(s.All, Setting{key, c.value, c.source})
			return c.value
		}
	}
	s.All = append(s.All, Setting{Key: key, Source: Unset})
	return zero
}

// resolveDir is [resolve] for a directory. No shell has read a file, a unit or an MCP client's arguments, so it expands ~.
func (s *Settings) resolveDir(key, flag string, env candidate[string], file, fallback string) string {
	env.value = expandHome(env.value)
	return resolve(s, key, expandHome(flag), env, expandHome(file), fallback)
}

func expandHome(path string) string {
	if home := variable("HOME"); home != "" && strings.HasPrefix(path+"/", "~/") {
		return filepath.Join(home, path[1:])
	}
	return path
}

// Where names the place to correct a setting, given the flag that sets it.
func (s *Settings) Where(key, flag string) string {
	for _, setting := range s.All {
		switch {
		case setting.Key != key:
		case setting.Source == FromFlag:
			return flag
		case setting.Source != FromFile:
			return string(setting.Source)
		}
	}
	return key + " in " + s.Path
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
