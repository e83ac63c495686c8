package protocol

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

var defaultPorts = map[string]uint64{"http": 80, "https": 443}

// NormalizeOrigin reduces a hub's URL to scheme://host[:port], spelt as a browser
// would spell it. It refuses http unless the token would stay on this machine.
// Its errors never quote raw, which may hold a password.
func NormalizeOrigin(raw string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || defaultPorts[u.Scheme] == 0 || u.Hostname() == "" {
		return "", errors.New("it must be a URL such as https://hub.example or http://localhost:8787")
	}
	host, err := normalizeHost(u.Hostname())
	if err != nil {
		return "", fmt.Errorf("%q is not a valid host name", u.Hostname())
	}
	if u.Scheme == "http" && host != "localhost" && host != "127.0.0.1" && host != "[::1]" {
		return "", fmt.Errorf("http would send the token to %s in the clear; use https", host)
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil {
			return "", fmt.Errorf("%s is not a valid port", u.Port())
		}
		if port != defaultPorts[u.Scheme] {
			host += ":" + strconv.FormatUint(port, 10)
		}
	}
	return u.Scheme + "://" + host, nil
}

func normalizeHost(host string) (string, error) {
	if strings.Contains(host, ":") {
		addr, err := netip.ParseAddr(host)
		return "[" + addr.String() + "]", err
	}
	// Unlike DNS, a URL allows underscores, and hyphens anywhere.
	profile := idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	host, err := profile.ToASCII(host)
	if addr, ok := parseIPv4(host); ok {
		return addr.String(), err
	}
	return host, err
}

// parseIPv4 reads the old spellings that URLs allow, such as 127.1 and 0x7f000001:
// up to four numbers in any base, the last of which fills the bytes that remain.
func parseIPv4(host string) (netip.Addr, bool) {
	parts := strings.Split(strings.TrimSuffix(host, "."), ".")
	var addr [4]byte
	if len(parts) > len(addr) || strings.Contains(host, "_") {
		return netip.Addr{}, false
	}
	for i, part := range parts {
		width := 1
		if i == len(parts)-1 {
			width = len(addr) - i
		}
		n, err := strconv.ParseUint(part, 0, 8*width)
		if err != nil {
			return netip.Addr{}, false
		}
		for at := i + width - 1; at >= i; at-- {
			addr[at], n = byte(n), n>>8
		}
	}
	return netip.AddrFrom4(addr), true
}
