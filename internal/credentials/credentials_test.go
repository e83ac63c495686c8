package credentials

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const hub = "https://hub.example"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// home gives the test a home of its own, and returns where its credentials file goes.
func home(t *testing.T) (path string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	for _, name := range []string{"XDG_CONFIG_HOME", commandVariable, "OWENLOOP_NO_KEYCHAIN"} {
		t.Setenv(name, " ")
	}
	check(t, os.MkdirAll(filepath.Join(dir, ".config/owenloop"), 0o755))
	return filepath.Join(dir, ".config/owenloop/credentials.json")
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o755))
}

func put(t *testing.T, s Store, slot Slot, token string) error {
	return s.Put(t.Context(), hub, func() (Slot, string, error) { return slot, token, nil })
}

func wantToken(t *testing.T, s Store, slot Slot, want string) {
	t.Helper()
	if got, err := s.Token(t.Context(), hub, slot); got != want || want == "" && !errors.Is(err, ErrAbsent) {
		t.Errorf("%s holds %q (%v), want %q", slot, got, err, want)
	}
}

func wantRefusedEarly(t *testing.T, s Store, why string) {
	t.Helper()
	err := s.Put(t.Context(), hub, func() (Slot, string, error) { return "", "", errors.New("the code was spent") })
	if err == nil || !strings.Contains(err.Error(), why) {
		t.Errorf("got %v, want %q in it", err, why)
	}
}

func TestOnlyAWellFormedEntryIsAToken(t *testing.T) {
	path := home(t)
	for entry, want := range map[string]string{
		`{"kind": "agent", "accessToken": "a"}`:                                                       "a",
		`{"kind": "oauth-pasted", "accessToken": " b\r\n"}`:                                           "b",
		`{"kind": "oauth", "accessToken": "c", "refreshToken": "r", "expiresAt": 0, "clientId": "i"}`: "c",
		`{"kind": "oauth", "accessToken": "d"}`:                                                       "",
		`{"kind": "other", "accessToken": "e"}`:                                                       "",
		`{"kind": "agent", "accessToken": ""}`:                                                        "",
		`"f"`:                                                                                         "",
	} {
		write(t, path, fmt.Sprintf("\ufeff{\"version\": 2,\r\n\"hubs\": {%q: {\"human\": %s}}}\r\n", hub, entry))
		wantToken(t, open("linux"), Human, want)
		wantToken(t, open("linux"), "agent:default", "")
	}
}

func TestAWriteKeepsOtherEntriesAndMakesTheFilePrivate(t *testing.T) {
	path := home(t)
	write(t, path, `{"version": 2, "hubs": {"https://a.example": {"later": [1]}, "https://hub.example": {"human": 7}}}`)
	check(t, put(t, open("linux"), "agent:ci", "olp_x"))
	const want = `{
  "version": 2,
  "hubs": {
    "https://a.example": {
      "later": [
        1
      ]
    },
    "https://hub.example": {
      "agent:ci": {
        "kind": "agent",
        "accessToken": "olp_x"
      },
      "human": 7
    }
  }
}
`
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("the file holds %s", got)
	}
	for path, want := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		if info, _ := os.Stat(path); info.Mode().Perm() != want {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAFileOfAnotherVersionIsNeitherReadNorReplacedAndABrokenOneIsAnError(t *testing.T) {
	path, s := home(t), open("linux")
	write(t, path, `{"version": 1, "hubs": {"https://hub.example": {"human": {"kind": "agent", "accessToken": "old"}}}}`)
	wantToken(t, s, Human, "")
	wantRefusedEarly(t, s, "its tokens would be lost")
	write(t, path, "{\n\"hubs\": {},\n}")
	wantRefusedEarly(t, s, "see line 3")
	for _, text := range []string{`{"version": 2}`, `{"version": 1, "hubs": []}`, `olp_secret`} {
		write(t, path, text)
		if _, err := s.Token(t.Context(), hub, Human); err == nil || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%q: got %v", text, err)
		}
		wantRefusedEarly(t, s, "repair it")
	}
	check(t, errors.Join(os.Remove(path), os.Symlink("elsewhere", path)))
	wantRefusedEarly(t, s, "is a link")
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	home(t)
	t.Setenv("OWENLOOP_CRED_LOCK_POLL_MS", "1")
	s := open("linux")
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() { _ = put(t, s, Slot(fmt.Sprint("agent:", i)), fmt.Sprint(i)) })
	}
	writers.Wait()
	for i := range 8 {
		wantToken(t, s, Slot(fmt.Sprint("agent:", i)), fmt.Sprint(i))
	}
}

func TestALockIsBrokenOnlyWhenItsOwnerHasGone(t *testing.T) {
	path := filepath.Join(filepath.Dir(home(t)), "credentials.lock")
	t.Setenv("OWENLOOP_CRED_LOCK_WAIT_MS", "20")
	host, _ := os.Hostname()
	const noProcess = 1 << 30
	for _, c := range []struct {
		text  string
		age   time.Duration
		stale bool
	}{
		{fmt.Sprintf(`{"pid": %d, "host": %q}`, noProcess, host), 0, true},
		{fmt.Sprintf(`{"pid": %d, "host": %q}`, os.Getpid(), host), time.Hour, false},
		{fmt.Sprintf(`{"pid": %d, "host": "another machine"}`, noProcess), time.Hour, false},
		{``, 0, false},
		{``, time.Minute, true},
	} {
		write(t, path, c.text)
		check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-c.age)))
		if err := put(t, open("linux"), Human, "a"); (err == nil) != c.stale {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestTheKeychainGetsItsSecretOnStdin(t *testing.T) {
	path, bin := home(t), t.TempDir()
	t.Setenv("PATH", bin+":/bin:/usr/bin")
	// It keeps one item, and takes its secret to be the rest of the line.
	write(t, filepath.Join(bin, "security"), `#!/bin/sh
cd "$HOME" && echo "$*" >> arguments
case $1 in
-i) [ -e locked ] || cat > item ;;
find-generic-password) grep -F -e "-s '$3' -a '$5'" item | sed -e "s/.* -w '//" -e "s/'\$//" -e "s/'\\\\''/'/g" -e 's/\\\\/\\/g' | grep . ;;
delete-generic-password) rm item ;;
esac
`)
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(os.Getenv("HOME"), name))
		return string(data)
	}
	s := open("darwin")
	check(t, put(t, s, "agent:ci", `olp_'"`))
	const want = `add-generic-password -U -s 'owenloop:https://hub.example' -a 'agent:ci' -w '{"kind":"agent","accessToken":"olp_'\''\\""}'` + "\n"
	if read("item") != want || strings.Contains(read("arguments"), "olp_") {
		t.Errorf("security read %s with the arguments %s", read("item"), read("arguments"))
	}
	wantToken(t, s, "agent:ci", `olp_'"`)

	write(t, path, `{"version": 2, "hubs": {"https://hub.example": {"human": {"kind": "agent", "accessToken": "filed"}}}}`)
	wantToken(t, s, Human, "")
	write(t, filepath.Join(os.Getenv("HOME"), "locked"), "")
	wantRefusedEarly(t, s, "unlock it")
	t.Setenv("OWENLOOP_NO_KEYCHAIN", "1")
	wantToken(t, open("darwin"), Human, "filed")
}

func TestACommandIsToldWhatToPrint(t *testing.T) {
	home(t)
	t.Setenv(commandVariable, `echo "{\"kind\": \"agent\", \"accessToken\": \"$OWENLOOP_CREDENTIAL_ORIGIN $OWENLOOP_CREDENTIAL_SLOT ${OWENLOOP_CREDENTIAL_COMMAND-unset}\"}"`)
	wantToken(t, open("darwin"), Human, hub+" human unset")
	wantRefusedEarly(t, open("darwin"), "can only be read")
}

func TestACommandsFailureIsAnErrorThatQuotesNothing(t *testing.T) {
	home(t)
	for _, c := range []struct{ script, timeout, want string }{
		{"echo olp_secret", "", "must print an entry"},
		{"echo olp_secret; exit 3", "", "exit status 3"},
		{"yes olp_secret", "", "more than 1048576 bytes"},
		{"echo olp_secret; exec sleep 60", "50", "took over 50ms"},
	} {
		t.Setenv(commandVariable, c.script)
		t.Setenv(timeoutVariable, c.timeout)
		_, err := open("linux").Token(t.Context(), hub, Human)
		if text := fmt.Sprint(err); errors.Is(err, ErrAbsent) || !strings.Contains(text, c.want) || strings.Contains(text, "olp_") {
			t.Errorf("%s: got %v", c.script, err)
		}
	}
}

func TestAFileWithNothingToLoseIsWritten(t *testing.T) {
	path, s := home(t), open("linux")
	for _, text := range []string{"", "\ufeff\r\n", `{"version": 1, "hubs": {}}`} {
		write(t, path, text)
		wantToken(t, s, Human, "")
		check(t, put(t, s, Human, "new"))
		wantToken(t, s, Human, "new")
	}
}
