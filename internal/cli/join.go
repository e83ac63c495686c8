package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"owenwork/internal/cli/display"
	"owenwork/internal/credentials"
	"owenwork/internal/protocol"
	"owenwork/internal/settings"
)

// A joinCommand is `join` or `login`, which differ in whose token they store.
type joinCommand struct {
	printer
	// purpose is protocol.ForAgent or protocol.ForPerson.
	purpose      string
	hub, account string
}

// joined is what a code came to. It must never hold the token.
type joined struct {
	Origin  string           `json:"origin"`
	Name    string           `json:"name"`
	Role    string           `json:"role,omitempty"`
	Pools   []string         `json:"pools,omitempty"`
	Account string           `json:"account,omitempty"`
	Slot    credentials.Slot `json:"slot"`
	Store   string           `json:"store"`
}

func newJoin() *cobra.Command {
	c := &joinCommand{purpose: protocol.ForAgent}
	cmd := c.command("join", "Redeem an agent's code, so that this machine can work for a hub")
	cmd.Flags().StringVar(&c.account, "as", "", "store the token under this `ACCOUNT` (default: the name that was invited)")
	return cmd
}

func newLogin() *cobra.Command {
	c := &joinCommand{purpose: protocol.ForPerson}
	return c.command("login", "Redeem an operator's or admin's code, for the flow and hub commands")
}

func (c *joinCommand) command(name, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " CODE",
		Short: short,
		Long: short + `.

The code comes from "owenwork hub invite". The token goes into owenloop's credential
store, and the first hub that you name becomes the hubOrigin setting.`,
		Example: "  owenwork " + name + " CODE --hub https://hub.example",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 { // exactly would quote one, which may be the code
				return errors.New("give only the code as an argument, and the hub with --hub")
			}
			return exactly("CODE")(cmd, args)
		},
		RunE: c.run,
	}
	cmd.Flags().StringVar(&c.hub, "hub", "", "the hub's `URL`; --origin is the same (default: the hubOrigin setting)")
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "origin" { // as every other command calls it
			return "hub"
		}
		return pflag.NormalizedName(name)
	})
	c.addJSONFlag(cmd.Flags())
	return cmd
}

func (c *joinCommand) run(cmd *cobra.Command, args []string) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	config, err := settings.Load(settings.Values{HubOrigin: c.hub, Account: c.account})
	if err != nil {
		return err
	}
	store := credentials.Open()
	result := joined{Store: store.String()}
	if result.Origin, err = hubOrigin(config, "--hub"); err != nil {
		return err
	}
	if c.account != "" {
		if _, err := agentSlot(config); err != nil {
			return err
		}
	}

	spent := false
	err = store.Put(ctx, result.Origin, func() (credentials.Slot, string, error) {
		response, err := c.redeem(ctx, result.Origin, strings.TrimSpace(args[0]))
		if err != nil {
			return "", "", err
		}
		spent = true
		result.Name, result.Role, result.Pools = response.AgentName, response.Role, response.Pools
		result.Account, result.Slot = c.slot(response.AgentName)
		return result.Slot, response.Token, nil
	})
	if err != nil && spent {
		return fmt.Errorf("%w; the code is spent, so have %s revoked and invited again", err, result.Name)
	} else if err != nil {
		return err
	}
	if err := remember(ctx, config, store, result); err != nil {
		warn("the token is stored, but the settings are not: %v", err)
	}
	if strings.TrimSpace(os.Getenv(tokenVariable)) != "" {
		warn("%s is set, and is used instead of the new token until you unset it", tokenVariable)
	}
	return c.report(result)
}

// slot chooses where the token goes. A name that cannot be an account is no reason to lose it.
func (c *joinCommand) slot(invited string) (account string, slot credentials.Slot) {
	if c.purpose == protocol.ForPerson {
		return "", credentials.Human
	}
	account = cmp.Or(c.account, invited)
	slot, err := credentials.Agent(account)
	if err != nil {
		return c.slot(settings.DefaultAccount)
	}
	return account, slot
}

func (c *joinCommand) redeem(ctx context.Context, origin, code string) (*protocol.RedeemResponse, error) {
	client, err := protocol.NewClient(func() (protocol.Endpoint, error) { return protocol.Endpoint{Origin: origin}, nil })
	if err != nil {
		return nil, err
	}
	defer client.Close()
	host, _ := os.Hostname() // only a label
	response, err := client.Redeem(ctx, protocol.RedeemRequest{Code: code, For: c.purpose, Device: protocol.Device{Hostname: host, Platform: runtime.GOOS}})
	switch {
	case err != nil:
		return nil, explainRedeem(err, origin, code)
	case response.Token == "":
		return nil, fmt.Errorf("%s answered without a token; check that --hub names a hub", origin)
	}
	return response, nil
}

func explainRedeem(err error, origin, code string) error {
	said := err.Error()
	if strings.HasPrefix(code, "ojc_") { // anything else is no secret, and may be a mere letter
		said = strings.ReplaceAll(said, code, "***")
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch status := protocol.StatusOf(err); {
	case untrusted:
		return fmt.Errorf("%s; use a name that its certificate has, and add its issuer to this machine's trusted certificates", said)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%s; %s", said, notServed)
	case status == http.StatusNotFound:
		return fmt.Errorf("the code is not valid at %s; check that you copied all of it, and that --hub names the hub that issued it", origin)
	case status == http.StatusGone:
		return fmt.Errorf("%s; a code works once and expires, so get a new one from `owenwork hub invite`", said)
	case status == http.StatusTooManyRequests:
		return fmt.Errorf("the hub is rate-limiting this address; try again in %s", cmp.Or(protocol.RetryAfter(err), time.Minute))
	}
	return errors.New(said)
}

// remember makes the first hub, and the first account there, the ones that need no flag.
func remember(ctx context.Context, config *settings.Settings, store credentials.Store, result joined) error {
	if err := config.Seed(map[string]string{"hubOrigin": result.Origin}); err != nil {
		return err
	}
	config, err := settings.Load(settings.Values{})
	if err != nil {
		return err
	}
	if !isHubOrigin(config, result.Origin) {
		warn("hubOrigin in %s names another hub, and is left as it is", config.Path)
		return nil
	}
	// A token that was already in the default account came first.
	slot, _ := credentials.Agent(settings.DefaultAccount)
	if _, err := store.Token(ctx, result.Origin, slot); err != nil && result.Account != "" {
		return config.Seed(map[string]string{"account": result.Account})
	}
	return nil
}

func isHubOrigin(config *settings.Settings, origin string) bool {
	set, _ := protocol.NormalizeOrigin(config.HubOrigin)
	return set == origin
}

// report says what was stored, and the shortest command that uses it.
func (c *joinCommand) report(result joined) error {
	if c.json {
		return printJSON(result)
	}
	config, err := settings.Load(settings.Values{})
	if err != nil {
		return err
	}
	did, next := "Joined", []string{"owenwork", "proxy"}
	if c.purpose == protocol.ForPerson {
		did, next = "Logged in to", []string{"owenwork", "flow", "list"}
	} else if config.Account != result.Account {
		next = append(next, "--as", result.Account)
	}
	if !isHubOrigin(config, result.Origin) {
		next = append(next, "--origin", result.Origin)
	}
	_, err = fmt.Printf("%s %s as %s. The token is in %s, as %s.\nNext: %s\n",
		did, result.Origin, display.Line(result.Name), display.Text(result.Store), result.Slot, display.Command(next...))
	return err
}
