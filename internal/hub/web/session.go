package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// cookie returns the session's cookie, without a value.
func (d *Dashboard) cookie(r *http.Request) *http.Cookie {
	// A browser keeps one jar for all of a host's ports, and each may have a hub of its own.
	name := "owenwork_" + cmp.Or((&url.URL{Host: r.Host}).Port(), "hub")
	secure := r.TLS != nil || strings.HasPrefix(d.Origin, "https:") && !isLoopback(hostname(r.Host))
	if secure {
		name = "__Host-" + name
	}
	cookie := &http.Cookie{Name: name, Path: "/", HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode}
	if d.Scope == "" { // that of an `up` is of no use once it has stopped
		cookie.MaxAge = int(hub.SessionLifetime.Seconds())
	}
	return cookie
}

func (d *Dashboard) session(r *http.Request) string {
	cookie, err := r.Cookie(d.cookie(r).Name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// operators keeps a handler for those whom the API would let read and answer.
func (d *Dashboard) operators(serve handler) handler {
	return func(v *visit) (err error) {
		if v.who, err = d.hub.Visitor(v.r.Context(), d.session(v.r), d.Scope); err != nil {
			return err
		}
		if v.who.Role < hub.Operator {
			return protocol.Errorf(http.StatusForbidden, "the dashboard needs the %s role, and %s has %s", hub.Operator, v.who.Name, v.who.Role)
		}
		d.lastVisit.Store(time.Now().UnixMilli())
		return serve(v)
	}
}

func (d *Dashboard) signIn(v *visit) error {
	if v.r.Method == http.MethodHead { // a look at the link must not spend it
		return nil
	}
	session, err := d.hub.SignIn(v.r.Context(), v.r.FormValue("code"), d.Scope)
	if err == nil {
		cookie := d.cookie(v.r)
		cookie.Value = session
		http.SetCookie(v, cookie)
	} else if _, stranger := d.hub.Visitor(v.r.Context(), d.session(v.r), d.Scope); stranger != nil {
		return err
	}
	start := "/"
	if d.Scope != "" {
		start = instanceURL(d.Scope)
	}
	http.Redirect(v, v.r, start, http.StatusSeeOther)
	return nil
}

func (d *Dashboard) signOut(v *visit) error {
	if session := d.session(v.r); session != "" {
		if err := d.hub.SignOut(v.r.Context(), session); err != nil {
			return err
		}
	}
	cookie := d.cookie(v.r)
	cookie.MaxAge = -1
	http.SetCookie(v, cookie)
	http.Redirect(v, v.r, "/", http.StatusSeeOther)
	return nil
}
