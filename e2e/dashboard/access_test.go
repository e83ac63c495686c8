package dashboard

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"owenwork/internal/protocol"
)

// A visitor is a browser with no script, which follows no redirect.
type visitor struct {
	*machine
	client http.Client
}

type answer struct {
	header http.Header
	body   string
}

func (m *machine) visitor() *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{m, http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// send makes a request, with headers given as pairs, and checks the status of the answer.
func (v *visitor) send(want int, method, address string, form url.Values, headers ...string) answer {
	v.Helper()
	req, err := http.NewRequestWithContext(v.Context(), method, address, strings.NewReader(form.Encode()))
	v.check(err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	response, err := v.client.Do(req)
	v.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if v.check(err); response.StatusCode != want {
		v.Fatalf("%s %s %v: %d, want %d\n%s", method, address, headers, response.StatusCode, want, body)
	}
	return answer{response.Header, string(body)}
}

func (v *visitor) get(want int, address string, headers ...string) answer {
	v.Helper()
	return v.send(want, http.MethodGet, address, nil, headers...)
}

func (a answer) all(pattern string) (matches []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(a.body, -1) {
		matches = append(matches, html.UnescapeString(match[1]))
	}
	return matches
}

// form returns the fields of a page's first form about a step.
func (a answer) form(verb string) url.Values {
	form := url.Values{"verb": {verb}}
	for _, name := range []string{"step", "stamp", "path"} {
		form.Set(name, a.all(`name="` + name + `" value="([^"]*)"`)[0])
	}
	return form
}

const approval = `inputs: [{name: tag}]
steps: [{name: approve, executor: human, consumes: [tag], produces: [approval]}]`

func TestALinkSignsInOneBrowserAtAnyHubOfItsStore(t *testing.T) {
	onEachStore(t, func(t *testing.T, m *machine) {
		origin, link := m.serve()
		id := m.begin("ship", approval)
		first, second := m.visitor(), m.visitor()
		for _, path := range []string{"/", "/instances", "/runners", "/instances/" + id, "/instances/" + id + "/value?path=tag", "/instances/" + id + "/log/run"} {
			first.get(401, origin+path)
		}
		first.send(401, "POST", origin+"/instances/"+id, url.Values{"verb": {"cancel"}})
		_, code, _ := strings.Cut(link, "code=")
		first.get(401, origin, "Cookie", "owenwork_"+origin[strings.LastIndex(origin, ":")+1:]+"="+code)

		second.send(200, "HEAD", link, nil)
		cookie, err := http.ParseSetCookie(first.get(303, link).header.Get("Set-Cookie"))
		if m.check(err); !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
			t.Error("the cookie is", cookie)
		}
		second.get(401, link)
		second.get(401, origin+"/signin?code="+cookie.Value)
		first.get(303, link)
		first.get(401, origin+"/api/instances")
		if policy := first.get(200, origin).header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Error("the policy is", policy)
		}

		other, _ := m.serve()
		balanced := []string{"Host", strings.TrimPrefix(origin, "http://"), "Cookie", cookie.Name + "=" + cookie.Value}
		second.get(200, other, balanced...)
		first.send(303, "POST", origin+"/signout", nil)
		second.get(401, other, balanced...)
		second.get(303, m.run("hub", "link"))
	})
}

func TestAnInvitationsLinkHasItsRoleAndEndsWithIt(t *testing.T) {
	onEachStore(t, func(t *testing.T, m *machine) {
		origin, _ := m.serve()
		invite := func(name, role string) (response protocol.InviteResponse) {
			m.check(json.Unmarshal([]byte(m.run("hub", "invite", name, "--role", role, "--json")), &response))
			return response
		}
		if link := invite("box", "agent").Link; link != "" {
			t.Error("an agent was given", link)
		}
		v, replaced := m.visitor(), invite("laptop", "operator").Link
		p := m.start("hub", "invite", "laptop", "--role", "operator")
		m.check(p.wait())
		m.await(&p.stdout, `\Aojc_\w+\n\z`)
		v.get(401, replaced)
		v.get(303, m.await(&p.stderr, linkPattern))
		if !strings.Contains(v.get(200, origin).body, "laptop") {
			t.Error("the page does not say who has signed in")
		}
		m.run("hub", "revoke", "laptop")
		v.get(401, origin)
		invite("laptop", "admin")
		v.get(401, origin)
	})
}

func TestRevokingLocalEndsItsLinksAndSessionsAndNobodyElses(t *testing.T) {
	onEachStore(t, func(t *testing.T, m *machine) {
		origin, link := m.serve()
		local, guest, unused := m.visitor(), m.visitor(), m.run("hub", "link")
		local.get(303, link)
		guest.get(303, m.await(&m.start("hub", "invite", "guest", "--role", "operator").stderr, linkPattern))
		m.run("hub", "revoke", "local")
		local.get(401, origin)
		local.get(401, unused)
		guest.get(200, origin)
		local.get(303, m.run("hub", "link"))
		if m.start("hub", "invite", "local").wait() == nil {
			t.Error("someone else was given the name local")
		}
	})
}

func TestOtherSitesAndOtherNamesAreRefused(t *testing.T) {
	m := newMachine(t)
	origin, link := m.serve("--behind-proxy", "--url", "https://hub.example")
	path, public := strings.CutPrefix(link, "https://hub.example")
	if !public {
		t.Fatal("the link is", link)
	}
	v, page := m.visitor(), origin+"/instances/"+m.begin("ship", approval)
	v.get(403, origin+path, "Host", "rebound.example")
	cookie, err := http.ParseSetCookie(v.get(303, origin+path, "Host", "hub.example").header.Get("Set-Cookie"))
	if m.check(err); !cookie.Secure {
		t.Error("the cookie is", cookie)
	}
	as := func(headers ...string) []string {
		return append([]string{"Host", "hub.example", "Cookie", cookie.Name + "=" + cookie.Value}, headers...)
	}
	v.get(403, page, as("Host", "rebound.example")...)
	form := v.get(200, page, as()...).form("accept")
	v.send(403, "POST", page, form, as("Origin", "https://other.example")...)
	v.send(403, "POST", page, form, as("Sec-Fetch-Site", "same-site")...)
	v.send(303, "POST", page, form, as("Origin", "https://hub.example", "Sec-Fetch-Site", "same-origin")...)
}
