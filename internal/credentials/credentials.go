// Package credentials reads and writes owenloop's credential store, so that a
// token which either program has stored serves both.
package credentials

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// ErrAbsent is returned by [Store.Token] for a slot that holds nothing usable.
var ErrAbsent = errors.New("no credential is stored")

// A Slot is one of the places that the store has for each hub.
type Slot string

// Human is the slot of the person at this machine. A runner never reads it.
const Human Slot = "human"

// Agent returns the slot of an account.
func Agent(account string) (Slot, error) {
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`).MatchString(account) {
		return "", fmt.Errorf("%.80q is not an account: that is up to 64 letters, digits, dots, hyphens and underscores, and begins with a letter or digit", account)
	}
	return Slot("agent:" + account), nil
}

// An entry is what a slot holds.
type entry struct {
	Kind        string `json:"kind"`
	AccessToken string `json:"accessToken"`
	// Only owenloop uses these, to refresh an entry of kind oauth.
	RefreshToken string   `json:"refreshToken,omitempty"`
	ExpiresAt    *float64 `json:"expiresAt,omitempty"`
	ClientID     string   `json:"clientId,omitempty"`
}

// tokenIn returns the token of a well-formed entry, or else [ErrAbsent].
func tokenIn(data []byte) (string, error) {
	var e entry
	err := json.Unmarshal(data, &e)
	// A token that was pasted, or read from a file by a script, often ends in a line break.
	if e.AccessToken = strings.TrimSpace(e.AccessToken); err != nil || e.AccessToken == "" {
		return "", ErrAbsent
	}
	refreshable := e.RefreshToken != "" && e.ExpiresAt != nil && e.ClientID != ""
	if e.Kind == "agent" || e.Kind == "oauth-pasted" || e.Kind == "oauth" && refreshable {
		return e.AccessToken, nil
	}
	return "", ErrAbsent
}

// A backend is where the entries are kept.
type backend interface {
	fmt.Stringer
	token(ctx context.Context, origin string, slot Slot) (string, error)
	// checkWritable foresees, as far as it can, why put would fail.
	checkWritable(ctx context.Context) error
	put(ctx context.Context, origin string, slot Slot, entry []byte) error
}

// A Store is this user's credentials. Its methods take normalised origins.
type Store struct {
	backend backend
	// dir holds the writers' lock, whatever the backend. It is empty if there is no home.
	dir string
}

var errNoHome = errors.New("there is nowhere to keep credentials; set HOME or XDG_CONFIG_HOME")

// Open returns the store that the environment chooses. There is no falling back from one backend to another.
func Open() Store { return open(runtime.GOOS) }

func open(system string) Store {
	var s Store
	if config := variable("XDG_CONFIG_HOME"); config != "" {
		s.dir = filepath.Join(config, "owenloop")
	} else if home := variable("HOME"); home != "" {
		s.dir = filepath.Join(home, ".config", "owenloop")
	}
	switch script := variable(commandVariable); {
	case script != "":
		s.backend = command(script)
	case system == "darwin" && os.Getenv("OWENLOOP_NO_KEYCHAIN") != "1":
		s.backend = keychain{}
	default:
		s.backend = file{s.dir}
	}
	return s
}

// String says where the store is, for people.
func (s Store) String() string { return s.backend.String() }

// Token returns the token in a slot.
func (s Store) Token(ctx context.Context, origin string, slot Slot) (string, error) {
	return s.backend.token(ctx, origin, slot)
}

// Put stores the token that obtain returns, in the slot that it names. It calls obtain
// only once the store is locked and looks writable, because a hub gives a token out once.
func (s Store) Put(ctx context.Context, origin string, obtain func() (Slot, string, error)) error {
	if err := s.backend.checkWritable(ctx); err != nil {
		return err
	}
	if s.dir == "" {
		return errNoHome
	}
	if err := cmp.Or(os.MkdirAll(s.dir, 0o700), os.Chmod(s.dir, 0o700)); err != nil {
		return fmt.Errorf("cannot keep credentials in %s: %w", s.dir, err)
	}
	unlock, err := lock(ctx, filepath.Join(s.dir, "credentials.lock"))
	if err != nil {
		return err
	}
	defer unlock()

	slot, token, err := obtain()
	if err != nil {
		return err
	}
	e := entry{Kind: "agent", AccessToken: token}
	if slot == Human {
		e.Kind = "oauth-pasted"
	}
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return s.backend.put(context.WithoutCancel(ctx), origin, slot, data)
}

// variable treats a blank variable as unset.
func variable(name string) string {
	if value := os.Getenv(name); strings.TrimSpace(value) != "" {
		return value
	}
	return ""
}

// millis returns the time in a variable, unless that is not a positive number.
func millis(name string, otherwise time.Duration) time.Duration {
	if n, err := strconv.ParseInt(strings.TrimSpace(os.Getenv(name)), 10, 32); err == nil && n > 0 {
		return time.Duration(n) * time.Millisecond
	}
	return otherwise
}
