package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"owenwork/internal/credentials"
	"owenwork/internal/protocol"
	"owenwork/internal/settings"
)

const (
	tokenVariable   = "OWENWORK_TOKEN"
	accountVariable = "OWENWORK_ACCOUNT"
)

// runnerFlags are --origin and --as, by which a runner's command names its hub and its token.
type runnerFlags struct{ origin, account string }

func (f *runnerFlags) addConnectFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.origin, "origin", "", "the hub's `URL` (default: the hubOrigin setting)")
	flags.StringVar(&f.account, "as", "", "use the token of this `ACCOUNT` (default: $"+accountVariable+", else the account setting)")
}

// connect returns a runner's client, given the values of --origin and --as.
// It never has a person's token, unless that is in OWENWORK_TOKEN.
func connect(origin, account string) (*protocol.Client, error) {
	config, err := settings.Load(settings.Values{HubOrigin: origin, Account: account})
	if err != nil {
		return nil, err
	}
	if config.HubOrigin == "" {
		return nil, usagef("this machine has joined no hub; get a code from `owenwork hub invite NAME` and run `owenwork join CODE --hub URL`, "+
			"or else pass --origin URL or set hubOrigin in %s", config.Path)
	}
	if origin, err = hubOrigin(config, "--origin"); err != nil {
		return nil, err
	}
	slot, err := agentSlot(config)
	if err != nil {
		return nil, err
	}
	return dial(origin, slot, usagef("there is no token for the account %q at %s; get a code from `owenwork hub invite` and run "+
		"`owenwork join CODE --hub %[2]s --as %[1]s` (or `owenloop login --hub %[2]s --as %[3]s`), choose another account with --as, or set %[4]s",
		config.Account, origin, slot, tokenVariable))
}

// connectPerson is [connect] for an operator, who has the token from `login` unless an account is
// asked for. A proxy asks for its own on behalf of its commands, so they do not act as a person by accident.
func connectPerson(origin, account string) (*protocol.Client, error) {
	if asksForAccount(account) {
		return connect(origin, account)
	}
	config, err := settings.Load(settings.Values{HubOrigin: origin})
	if err != nil {
		return nil, err
	}
	if origin, err = hubOrigin(config, "--origin"); err != nil {
		return nil, err
	}
	return dial(origin, credentials.Human, usagef("there is no token for you at %s; get a code from `owenwork hub invite NAME --role operator` "+
		"and run `owenwork login CODE --hub %[1]s`, or set %s", origin, tokenVariable))
}

func asksForAccount(flag string) bool {
	return cmp.Or(flag, strings.TrimSpace(os.Getenv(accountVariable))) != ""
}

// hubOrigin returns the normalised origin of the hub that flag, or else the settings, name.
func hubOrigin(config *settings.Settings, flag string) (string, error) {
	if config.HubOrigin == "" {
		return "", usagef("no hub is named; pass %s URL, or set hubOrigin in %s", flag, config.Path)
	}
	origin, err := protocol.NormalizeOrigin(config.HubOrigin)
	if err != nil {
		return "", usagef("%s: %w", config.Where("hubOrigin", flag), err)
	}
	return origin, nil
}

func agentSlot(config *settings.Settings) (credentials.Slot, error) {
	slot, err := credentials.Agent(config.Account)
	if err != nil {
		return "", usagef("%s: %w", config.Where("account", "--as"), err)
	}
	return slot, nil
}

// exportAccount settles the account, given the value of --as, and puts it in
// OWENWORK_ACCOUNT for exec children and, through them, commands.
func exportAccount(flag string) error {
	config, err := settings.Load(settings.Values{Account: flag})
	if err != nil {
		return err
	}
	if _, err := agentSlot(config); err != nil {
		return err
	}
	return os.Setenv(accountVariable, config.Account)
}

// dial returns a client that looks its token up again when the hub refuses it, or else absent if there is none.
func dial(origin string, slot credentials.Slot, absent error) (*protocol.Client, error) {
	client, err := protocol.NewClient(func() (protocol.Endpoint, error) {
		token, err := findToken(origin, slot)
		return protocol.Endpoint{Origin: origin, Token: token}, err
	})
	if errors.Is(err, credentials.ErrAbsent) {
		return nil, absent
	}
	return client, err
}

func findToken(origin string, slot credentials.Slot) (string, error) {
	switch token := strings.TrimSpace(os.Getenv(tokenVariable)); {
	case token == "":
		return credentials.Open().Token(context.Background(), origin, slot)
	case strings.ContainsFunc(token, unicode.IsControl):
		return "", usagef("%s holds a line break or another control character; set it to the token alone", tokenVariable)
	default:
		return token, nil
	}
}

// loggedIn reports whether an operator has a token for the hub at origin.
func loggedIn(origin, account string) bool {
	client, err := connectPerson(origin, account)
	if err == nil {
		client.Close()
	}
	return err == nil
}

// follow returns a client for the hub that a file names, which may be a different one at each call.
func follow(hubFile string) (*protocol.Client, error) {
	return protocol.NewClient(func() (endpoint protocol.Endpoint, _ error) {
		// With no file there is no hub just now. The empty endpoint fails
		// every call, and so keeps the token from whoever has the old port.
		if data, err := os.ReadFile(hubFile); err == nil {
			_ = json.Unmarshal(data, &endpoint)
		}
		return endpoint, nil
	})
}
