// Package web serves a hub's dashboard.
//
// Every page is drawn on the server, and its forms work without a script. The one script asks for
// the page again each second and changes what differs, so a hub keeps nothing for a browser.
package web

import (
	"context"
	"crypto/x509"
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

//go:embed templates static
var files embed.FS

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// lastLook is twice the period of live.js.
const lastLook = 2 * time.Second

// Config says where browsers reach a dashboard.
type Config struct {
	Origin string
	// Certificate, if the hub has one, names more hosts that are its own.
	Certificate *x509.Certificate
	// Scope is the instance of the `up` that serves the dashboard, or "" for a served hub.
	Scope string
	// UpRunning reports whether the `up` of an instance is running. The store cannot know.
	UpRunning func(id string) bool
	Log       *slog.Logger
}

// A Dashboard shows a hub's work to the people who have signed in.
type Dashboard struct {
	Config
	hub         *hub.Hub
	crossOrigin http.CrossOriginProtection
	lastVisit   atomic.Int64
}

// New returns the dashboard of h.
func New(h *hub.Hub, config Config) *Dashboard { return &Dashboard{Config: config, hub: h} }

// A visit is a request, and who made it if they have signed in.
type visit struct {
	http.ResponseWriter
	r   *http.Request
	who hub.Principal
}

type handler func(*visit) error

// Before returns a handler that serves the dashboard's paths, and leaves the others to next.
func (d *Dashboard) Before(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", next)
	for pattern, serve := range map[string]handler{
		"GET /static/{name}": static,
		"GET /signin":        d.signIn,
		"POST /signout":      d.signOut,

		"GET /{$}":                      d.operators(d.home),
		"GET /instances":                d.operators(d.instances),
		"GET /instances/{id}":           d.operators(d.instance),
		"GET /instances/{id}/value":     d.operators(d.value),
		"GET /instances/{id}/log/{run}": d.operators(d.log),
		"POST /instances/{id}":          d.operators(d.act),
		"GET /runners":                  d.operators(d.runners),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			v := &visit{ResponseWriter: w, r: r}
			if err := d.guard(v, serve); err != nil {
				d.fail(v, err)
			}
		})
	}
	return mux
}

func (d *Dashboard) guard(v *visit, serve handler) error {
	v.Header().Set("Content-Security-Policy", policy)
	v.Header().Set("X-Content-Type-Options", "nosniff")
	v.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	v.Header().Set("Referrer-Policy", "same-origin")
	v.Header().Set("Cache-Control", "no-store")
	switch {
	case !d.isOurs(v.r.Host):
		return protocol.Errorf(http.StatusForbidden, "this hub does not go by that name; if it should, serve it with --url")
	case d.crossOrigin.Check(v.r) != nil:
		return protocol.Errorf(http.StatusForbidden, "another site sent this request, so nothing was done")
	}
	return serve(v)
}

// isOurs keeps out a page whose own name has been pointed at the hub's address.
func (d *Dashboard) isOurs(host string) bool {
	name := hostname(host)
	_, own, _ := strings.Cut(d.Origin, "://")
	return isLoopback(name) || name == hostname(own) || d.Certificate != nil && d.Certificate.VerifyHostname(name) == nil
}

func hostname(host string) string { return strings.ToLower((&url.URL{Host: host}).Hostname()) }

func isLoopback(name string) bool {
	addr, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && addr.IsLoopback()
}

// Linger gives a page that is open the time for a last look, before the server stops.
func (d *Dashboard) Linger(ctx context.Context) {
	if time.Since(time.UnixMilli(d.lastVisit.Load())) < lastLook {
		select {
		case <-time.After(lastLook):
		case <-ctx.Done():
		}
	}
}

func (d *Dashboard) fail(v *visit, err error) {
	failure, ok := errors.AsType[*protocol.Error](err)
	if !ok {
		failure = protocol.Errorf(http.StatusInternalServerError, "%v", err)
	}
	if failure.Status >= http.StatusInternalServerError && v.r.Context().Err() == nil {
		d.Log.Error("request failed", "path", v.r.URL.Path, "error", err)
	}
	if v.scripted() || render(v, failure.Status, "problem", page{Title: http.StatusText(failure.Status), Main: failure}) != nil {
		http.Error(v, failure.Message, failure.Status)
	}
}

// scripted reports whether our script made the request, and wants a line in answer rather than a page.
func (v *visit) scripted() bool { return v.r.Header.Get("Accept") == "text/plain" }

func static(v *visit) error {
	if v.r.URL.RawQuery == assetVersion() {
		v.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(v, v.r, files, "static/"+v.r.PathValue("name"))
	return nil
}
