package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"owenwork/internal/process"
)

const maxReply = 1 << 20

// A webhook posts the packet to a server.
type webhook struct {
	endpoint *url.URL
	token    string
	sync     bool // the reply's body is the output
	timeout  time.Duration
}

func newWebhook(in Integration) (Adapter, error) {
	endpoint, err := url.Parse(in.Endpoint)
	token := strings.TrimSpace(os.Getenv(in.TokenEnv))
	switch {
	case err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http":
		return nil, errors.New("endpoint must be a URL such as https://agents.example.com/run")
	case endpoint.Scheme == "http" && !isLoopback(endpoint.Hostname()):
		return nil, errors.New("endpoint uses plain http, which is only for this machine; use https")
	case in.Mode != "" && in.Mode != "async" && in.Mode != "sync":
		return nil, fmt.Errorf("mode is %q; set it to async or sync", in.Mode)
	case in.TokenEnv != "" && token == "":
		return nil, fmt.Errorf("token_env names %s, which is empty here; export it", in.TokenEnv)
	}
	return webhook{endpoint, token, in.Mode == "sync", in.TimeoutOr(time.Minute)}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (w webhook) Dispatch(ctx context.Context, job Job) (Result, error) {
	timeout := cmp.Or(job.Timeout, w.timeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output, err := w.post(limited, job.Packet)
	switch {
	case err == nil:
		return Result{Delivered: true, Output: output}, nil
	case ctx.Err() != nil:
		return Result{}, ErrInterrupted
	case limited.Err() != nil:
		return Result{}, timedOut(timeout)
	}
	// The rest of a URL may be a secret.
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	return Result{}, fmt.Errorf("the webhook at %s: %w", w.endpoint.Host, err)
}

func (w webhook) post(ctx context.Context, packet []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.endpoint.String(), bytes.NewReader(packet))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if w.token != "" {
		request.Header.Set("Authorization", "Bearer "+w.token)
	}
	response, err := w.client().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// Errors quote nothing of a reply, which could echo the token.
	switch code := response.StatusCode; {
	case code/100 == 3:
		return nil, fmt.Errorf("it redirects (%d), and packets do not follow; set endpoint to the final address", code)
	case code/100 != 2:
		return nil, fmt.Errorf("it answered %d %s", code, http.StatusText(code))
	case !w.sync:
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case len(body) > maxReply:
		return nil, errors.New("its reply is over 1 MiB; put long results in artifacts")
	case err != nil || len(bytes.TrimSpace(body)) == 0:
		return nil, err
	}
	return process.NewMasker([]string{w.token}).Mask(body, 0), nil
}

func (w webhook) client() *http.Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if w.endpoint.Scheme == "http" {
		// What is checked is the address being dialled, since a name can resolve to anything.
		dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
			if host, _, _ := net.SplitHostPort(address); !isLoopback(host) {
				return errors.New("plain http is only for this machine; use https")
			}
			return nil
		}}
		transport.Proxy, transport.DialContext = nil, dialer.DialContext
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
