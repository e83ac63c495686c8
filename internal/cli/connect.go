package cli

import (
	"encoding/json"
	"os"
	"strings"
	"unicode"

	"owenwork/internal/protocol"
	"owenwork/internal/settings"
)

// connect returns a client for the hub at origin or, if that is empty, at the hubOrigin setting.
func connect(origin string) (*protocol.Client, error) {
	source := "--origin"
	if origin == "" {
		config, err := settings.Load(settings.Values{})
		if err != nil {
			return nil, err
		}
		if config.HubOrigin == "" {
			return nil, usagef("no hub is named; pass --origin URL, or set hubOrigin in %s", config.Path)
		}
		origin, source = config.HubOrigin, "hubOrigin in "+config.Path
	}
	origin, err := protocol.NormalizeOrigin(origin)
	if err != nil {
		return nil, usagef("%s: %w", source, err)
	}
	return protocol.NewClient(func() (protocol.Endpoint, error) {
		token := strings.TrimSpace(os.Getenv("OWENWORK_TOKEN"))
		switch {
		case token == "":
			return protocol.Endpoint{}, usagef("there is no token for %s; set OWENWORK_TOKEN", origin)
		case strings.ContainsFunc(token, unicode.IsControl):
			return protocol.Endpoint{}, usagef("OWENWORK_TOKEN holds a line break or another control character; set it to the token alone")
		}
		return protocol.Endpoint{Origin: origin, Token: token}, nil
	})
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
