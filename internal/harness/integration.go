package harness

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// The adapters that an integration may name.
const (
	Manual   = "manual"
	SpawnCLI = "spawn-cli"
	Webhook  = "webhook"
)

// An Integration is a file that chooses an adapter and sets it up.
type Integration struct {
	File string `yaml:"-"`

	Name           string `yaml:"name"`
	Adapter        string `yaml:"adapter"`
	Default        bool   `yaml:"default"`
	TimeoutSeconds *int32 `yaml:"timeout_seconds"`

	Command string `yaml:"command"` // for spawn-cli

	Endpoint string `yaml:"endpoint"` // for webhook
	Mode     string `yaml:"mode"`
	TokenEnv string `yaml:"token_env"`
}

// Parse reads the text of an integration's file.
func Parse(file string, text []byte) (Integration, error) {
	in := Integration{File: file}
	if err := yaml.Unmarshal(text, &in); err != nil {
		if e, ok := errors.AsType[*yaml.LoadError](err); ok {
			return in, fmt.Errorf("%s:%d: %s; correct the integration", file, e.Mark.Line, e.Message)
		}
		return in, fmt.Errorf("%s: %w", file, err)
	}
	in.Name = cmp.Or(in.Name, in.stem())
	return in, nil
}

func (in Integration) stem() string {
	return strings.TrimSuffix(filepath.Base(in.File), filepath.Ext(in.File))
}

// Choose returns the integration that choice names: one of those installed, or
// the path of a file. With no choice it prefers the first default, and then a manual one.
// Only where choice is no path does it call installed.
func Choose(choice string, installed func() ([]Integration, error)) (Integration, error) {
	if ext := filepath.Ext(choice); strings.Contains(choice, "/") || ext == ".yaml" || ext == ".yml" {
		text, err := os.ReadFile(choice)
		if e, ok := errors.AsType[*fs.PathError](err); ok {
			return Integration{}, fmt.Errorf("--harness %s: %w; give an integration's name or the path of its file", choice, e.Err)
		}
		return Parse(choice, text)
	}
	all, err := installed()
	if err != nil {
		return Integration{}, err
	}
	preferences := []func(Integration) bool{
		func(in Integration) bool { return in.Name == choice },
		func(in Integration) bool { return in.stem() == choice },
		func(in Integration) bool { return choice == "" && in.Default },
		func(in Integration) bool { return choice == "" && in.Adapter == Manual },
		func(Integration) bool { return choice == "" },
	}
	for _, prefer := range preferences {
		if i := slices.IndexFunc(all, prefer); i >= 0 {
			return all[i], nil
		}
	}
	if choice == "" || choice == Manual {
		return Integration{Name: Manual, Adapter: Manual}, nil
	}
	var names []string
	for _, in := range all {
		names = append(names, in.Name)
	}
	return Integration{}, fmt.Errorf("--harness: there is no integration %q; give the path of a file, or one of: %s",
		choice, cmp.Or(strings.Join(names, ", "), Manual))
}

// Open checks the integration's settings and returns its adapter.
func (in Integration) Open() (adapter Adapter, err error) {
	switch {
	case in.TimeoutSeconds != nil && *in.TimeoutSeconds < 1:
		err = errors.New("timeout_seconds must be 1 or more")
	case in.Adapter == Manual:
		adapter = manual{}
	case in.Adapter == SpawnCLI:
		adapter, err = newSpawner(in)
	case in.Adapter == Webhook:
		adapter, err = newWebhook(in)
	default:
		err = fmt.Errorf("adapter is %q; set it to %s, %s or %s", in.Adapter, Manual, SpawnCLI, Webhook)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.File, err)
	}
	return adapter, nil
}

func (in Integration) timeoutOr(usual time.Duration) time.Duration {
	if in.TimeoutSeconds == nil {
		return usual
	}
	return time.Duration(*in.TimeoutSeconds) * time.Second
}

// errInterrupted says that the caller's context ended before the agent did.
var errInterrupted = errors.New("the run was interrupted")

func timedOut(limit time.Duration) error {
	return fmt.Errorf("the agent did not finish in %v; raise the integration's timeout_seconds if it needs longer", limit)
}
