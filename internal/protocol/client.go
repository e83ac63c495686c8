package protocol

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// callTimeout bounds a call to a hub that accepts a connection and never answers.
const callTimeout = 30 * time.Second

// An Endpoint is where a hub listens and the token that it takes.
type Endpoint struct {
	Origin string `json:"origin"`
	Token  string `json:"token"`
}

// A Client calls one hub. Each method makes one attempt, under a deadline.
type Client struct {
	http     http.Client
	locate   func() (Endpoint, error)
	endpoint atomic.Pointer[Endpoint]
}

// NewClient returns a client for the hub that locate names. It calls locate
// again when the hub refuses the token or cannot be reached, so a token can
// be replaced and a hub can move.
func NewClient(locate func() (Endpoint, error)) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true
	return newClient(transport, locate)
}

func newClient(transport http.RoundTripper, locate func() (Endpoint, error)) (*Client, error) {
	endpoint, err := locate()
	if err != nil {
		return nil, err
	}
	c := &Client{locate: locate}
	c.endpoint.Store(&endpoint)
	c.http.Transport = transport
	// A redirect could carry the token to a host that nobody named.
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// Origin returns the hub's address as last located.
func (c *Client) Origin() string { return c.endpoint.Load().Origin }

// Token returns the token as last located, for a runner to mask.
func (c *Client) Token() string { return c.endpoint.Load().Token }

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func get[R any](ctx context.Context, c *Client, path string) (*R, error) {
	return call[R](ctx, c, http.MethodGet, path, nil, callTimeout)
}

func post[R any](ctx context.Context, c *Client, path string, request any) (*R, error) {
	return call[R](ctx, c, http.MethodPost, path, request, callTimeout)
}

func call[R any](ctx context.Context, c *Client, method, path string, request any, timeout time.Duration) (*R, error) {
	var body []byte
	if request != nil {
		var err error
		if body, err = Marshal(request); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	endpoint := c.endpoint.Load()
	data, err := c.send(ctx, endpoint, method, path, body)
	if err != nil && ctx.Err() == nil && (!Refused(err) || StatusOf(err) == http.StatusUnauthorized) {
		// If locate fails too, the first error is the one worth reporting.
		if moved, lerr := c.locate(); lerr == nil && moved != *endpoint {
			c.endpoint.Store(&moved)
			data, err = c.send(ctx, &moved, method, path, body)
		}
	}
	if err != nil {
		return nil, err
	}
	response := new(R)
	if err := json.Unmarshal(data, response); err != nil {
		return nil, fmt.Errorf("%s%s did not answer as a hub does: %w", c.Origin(), path, err)
	}
	return response, nil
}

func (c *Client) send(ctx context.Context, to *Endpoint, method, path string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, to.Origin+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if to.Token != "" {
		req.Header.Set("Authorization", "Bearer "+to.Token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the hub at %s: %w", to.Origin, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, fmt.Errorf("reading the answer of the hub at %s: %w", to.Origin, err)
	}
	if resp.StatusCode/100 == 2 {
		return data, nil
	}
	failure := &Error{Status: resp.StatusCode}
	if json.Unmarshal(data, failure) != nil || failure.Message == "" {
		failure.Message = fmt.Sprintf("%s%s answered %s", to.Origin, path, resp.Status)
	}
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		failure.RetryAfter = time.Duration(seconds) * time.Second
	}
	return nil, failure
}
