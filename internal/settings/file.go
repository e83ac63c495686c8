package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"owenwork/internal/harness"
	"owenwork/internal/protocol"
)

// readFields returns the keys of the file at path, or nil if there is no such file.
func readFields(path string) (fields map[string]json.RawMessage, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	if len(bytes.Trim(data, " \t\r\n\ufeff")) == 0 {
		return map[string]json.RawMessage{}, nil
	}
	if data, err = protocol.Object(data); err == nil {
		err = json.Unmarshal(data, &fields)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return fields, nil
}

// readFile returns what the file sets, or every mistake in it. A missing file sets nothing.
func (s *Settings) readFile() (file Values, err error) {
	fields, err := readFields(s.Path)
	if err != nil {
		return file, err
	}
	s.Exists = fields != nil

	texts := map[string]*string{
		"hubOrigin":      &file.HubOrigin,
		"account":        &file.Account,
		"cacheDir":       &file.CacheDir,
		"agentsDir":      &file.AgentsDir,
		"stateDir":       &file.StateDir,
		"commandRouting": &file.CommandRouting,
	}
	var mistakes []error
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value, want := fields[key], ""
		switch text := texts[key]; {
		case text != nil:
			if value[0] != '"' || json.Unmarshal(value, text) != nil {
				want = "a string"
			}
		case key == "dispatchCap":
			file.DispatchCap = new(int)
			if json.Unmarshal(value, file.DispatchCap) != nil || *file.DispatchCap < 1 {
				want = "a positive integer"
			}
		case key == "models":
			if file.Models = new(Models); json.Unmarshal(value, file.Models) != nil || !file.Models.byTier() {
				want = `like {"claude": {"fast": "MODEL"}}, with the tiers ` + strings.Join(harness.Tiers, ", ")
			}
		default:
			s.Unknown = append(s.Unknown, key)
			s.warnf("%q is not a setting, and is ignored", key)
		}
		if want != "" {
			mistakes = append(mistakes, fmt.Errorf("%s: %s must be %s, not %.60s", s.Path, key, want, value))
		}
	}

	// Running nothing is the safe reading of a routing that we do not know.
	if value, set := fields["commandRouting"]; set && file.CommandRouting != RouteProxy && file.CommandRouting != RouteConductor {
		s.warnf("commandRouting must be %q or %q, not %.60s; commands are left to a conductor", RouteProxy, RouteConductor, value)
		file.CommandRouting = RouteConductor
	}
	return file, errors.Join(mistakes...)
}

func (m Models) byTier() bool {
	for _, tiers := range m {
		if harness.CheckTiers(tiers) != nil {
			return false
		}
	}
	return true
}

func (s *Settings) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, s.Path+": "+fmt.Sprintf(format, args...))
}

// Seed writes the values, by key, that the file does not set yet, and keeps all else that it says.
func (s *Settings) Seed(values map[string]string) error {
	if s.Path == "" {
		return errors.New("there is no HOME to keep settings in")
	}
	old, err := readFields(s.Path)
	if err != nil {
		return err
	}
	fields, changed := map[string]any{}, false
	for key, value := range old {
		fields[key] = value
	}
	for key, value := range values {
		if old[key] == nil || string(old[key]) == `""` {
			fields[key], changed = value, true
		}
	}
	if !changed {
		return nil
	}
	data, err := json.MarshalIndent(fields, "", "  ")
	if err != nil {
		return err
	}
	path := s.Path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // people link their settings into a repository
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o644)
}
