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
	Claude   = "claude"
	Codex    = "codex"
)

// An Integration is a file that chooses an adapter and sets it up.
type Integration struct {
	File string `yaml:"-"`

	Name           string `yaml:"name"`
	Adapter        string `yaml:"adapter"`
	Default        bool   `yaml:"default"`
	TimeoutSeconds *int32 `yaml:"timeout_seconds"`
	// IdleTimeoutSeconds is how long an agent may print nothing.
	IdleTimeoutSeconds *int32 `yaml:"idle_timeout_seconds"`

	// Model serves the jobs that name none, and Models says which model each of [Tiers] is.
	Model  string            `yaml:"model"`
	Models map[string]string `yaml:"models"`

	Command string `yaml:"command"` // for spawn-cli
	// Reports lists what the command writes to its usage file: usd, tokens or both.
	Reports []string `yaml:"reports"`

	Program      string   `yaml:"program"` // for claude and codex
	Args         []string `yaml:"args"`
	AllowedTools []string `yaml:"allowed_tools"` // for claude
	Sandbox      string   `yaml:"sandbox"`       // for codex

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

// Choose returns the integration that choice names: one of those installed, a built-in
// one (claude, codex, manual), or the path of a file. With no choice it prefers the first default, and then a manual one.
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
	names := []string{Claude, Codex, Manual}
	if name := cmp.Or(choice, Manual); slices.Contains(names, name) {
		return Integration{Name: name, Adapter: name}, nil
	}
	for _, in := range all {
		if !slices.Contains(names, in.Name) {
			names = append(names, in.Name)
		}
	}
	return Integration{}, fmt.Errorf("--harness: there is no integration %q; give the path of a file, or one of: %s",
		choice, strings.Join(names, ", "))
}

// Open checks the integration's settings and returns its adapter.
func (in Integration) Open() (adapter Adapter, err error) {
	switch err = CheckTiers(in.Models); {
	case err != nil:
	case in.TimeoutSeconds != nil && *in.TimeoutSeconds < 1:
		err = errors.New("timeout_seconds must be 1 or more")
	case in.IdleTimeoutSeconds != nil && *in.IdleTimeoutSeconds < 1:
		err = errors.New("idle_timeout_seconds must be 1 or more")
	case in.Adapter == Manual:
		adapter = manual{}
	case in.Adapter == SpawnCLI:
		adapter, err = newSpawner(in)
	case in.Adapter == Webhook:
		adapter, err = newWebhook(in)
	case in.Adapter == Claude:
		adapter, err = newCLI(in, claude{in})
	case in.Adapter == Codex:
		adapter, err = newCLI(in, codex{in})
	default:
		err = fmt.Errorf("adapter is %q; set it to %s, %s, %s, %s or %s", in.Adapter, Claude, Codex, SpawnCLI, Webhook, Manual)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(in.File, "--harness "+in.Name), err)
	}
	return adapter, nil
}

// Unattended returns an error if the integration's agents do not answer by the time that a dispatch returns.
func (in Integration) Unattended() error {
	if in.Adapter == Manual || in.Adapter == Webhook && in.Mode != "sync" {
		return fmt.Errorf("the harness %s does not wait for an answer; use claude, codex, a spawn-cli integration or a webhook with mode: sync", in.Name)
	}
	return nil
}

// TimeoutOr returns the time that the integration gives an agent, or usual if it does not say.
func (in Integration) TimeoutOr(usual time.Duration) time.Duration {
	return secondsOr(in.TimeoutSeconds, usual)
}

// IdleTimeout returns how long the integration lets an agent print nothing, or zero if it does not say.
func (in Integration) IdleTimeout() time.Duration { return secondsOr(in.IdleTimeoutSeconds, 0) }

func secondsOr(seconds *int32, usual time.Duration) time.Duration {
	if seconds == nil {
		return usual
	}
	return time.Duration(*seconds) * time.Second
}
