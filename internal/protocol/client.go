package protocol

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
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

// WhatsNext claims orders or lists the inbox.
func (c *Client) WhatsNext(ctx context.Context, req WhatsNextRequest) (*WhatsNextResponse, error) {
	timeout := callTimeout + time.Duration(req.WaitMs)*time.Millisecond
	return call[WhatsNextResponse](ctx, c, http.MethodPost, "/api/whats_next", req, timeout)
}

// Wake asks whether anything changed since cursor. A negative cursor means none.
func (c *Client) Wake(ctx context.Context, cursor int64) (*WakeResponse, error) {
	if cursor < 0 {
		return get[WakeResponse](ctx, c, "/api/wake")
	}
	return get[WakeResponse](ctx, c, "/api/wake?cursor="+strconv.FormatInt(cursor, 10))
}

// Presence announces a proxy.
func (c *Client) Presence(ctx context.Context, req PresenceRequest) (*PresenceResponse, error) {
	return post[PresenceResponse](ctx, c, "/api/presence_ping", req)
}

// Bundle fetches the definition published under name with the given hash, or with
// none the newest. owenloop's hub ignores the hash, so the caller must compare it.
func (c *Client) Bundle(ctx context.Context, name, hash string) (*Bundle, error) {
	path := "/api/workflows/" + url.PathEscape(name)
	if hash != "" {
		path += "?hash=" + url.QueryEscape(hash)
	}
	return get[Bundle](ctx, c, path)
}

// GetOrder fetches a run's order and renews its lease. It answers for an ended run too.
func (c *Client) GetOrder(ctx context.Context, req ContactRequest) (*GetOrderResponse, error) {
	return post[GetOrderResponse](ctx, c, "/api/get_order", req)
}

// Heartbeat renews a lease, and fails if it has ended.
func (c *Client) Heartbeat(ctx context.Context, req ContactRequest) error {
	_, err := post[Reply](ctx, c, "/api/heartbeat", req)
	return err
}

// Submit pays one owed path.
func (c *Client) Submit(ctx context.Context, req SubmitRequest) (*SubmitResponse, error) {
	return post[SubmitResponse](ctx, c, "/api/submit", req)
}

// Release hands one run back.
func (c *Client) Release(ctx context.Context, run RunRef, cause Cause, reason string) (*ReleaseResponse, error) {
	req := ReleaseRequest{Workflow: run.Workflow, Run: run.Run, Cause: cause, Reason: reason}
	return post[ReleaseResponse](ctx, c, "/api/release", req)
}

// Drain hands back every run that a session holds.
func (c *Client) Drain(ctx context.Context, session string) (*DrainResponse, error) {
	return post[DrainResponse](ctx, c, "/api/release", ReleaseRequest{Session: session})
}

// Reject sends back an input of a run, or the artifact that it judges.
func (c *Client) Reject(ctx context.Context, req RejectRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/reject", req)
}

// Ask holds an owed path until a person answers.
func (c *Client) Ask(ctx context.Context, req AskRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/ask", req)
}

// Emit adds members to a run's collection ahead of its seal. Like the next three, it is only on our hub.
func (c *Client) Emit(ctx context.Context, req EmitRequest) (*EmitResponse, error) {
	return post[EmitResponse](ctx, c, "/api/emit", req)
}

// Skip says that a run will not build a path that it owes.
func (c *Client) Skip(ctx context.Context, req RejectRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/skip", req)
}

// Retract drops an element that a run consumes.
func (c *Client) Retract(ctx context.Context, req RejectRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/retract", req)
}

// Alarm sets or clears the time at which an idle trigger is due.
func (c *Client) Alarm(ctx context.Context, req AlarmRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/alarm", req)
}
