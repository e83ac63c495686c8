package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"owenwork/internal/protocol"
)

// readFile returns what the file sets, or every mistake in it. A missing file sets nothing.
func (s *Settings) readFile() (Values, error) {
	var file Values
	data, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	} else if err != nil {
		return file, fmt.Errorf("cannot read the settings: %w", err)
	}
	var fields map[string]json.RawMessage
	if data, err = protocol.Object(data); err == nil {
		err = json.Unmarshal(data, &fields)
	}
	if err != nil {
		return file, fmt.Errorf("%s: %w", s.Path, err)
	}

	texts := map[string]*string{
		"hubOrigin":      &file.HubOrigin,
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
		default:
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

func (s *Settings) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, s.Path+": "+fmt.Sprintf(format, args...))
}
