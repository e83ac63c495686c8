package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"time"

	"owenwork/internal/protocol"
)

// dashboard compares each page on a large store with the same on one that is just large enough to fill it.
func dashboard(l *lab) (figures []figure) {
	small, large := l.site(100, 10), l.site(100_000, 10_000)
	defer small.stop()
	defer large.stop()
	compare := func(what string, measures ...func() time.Duration) {
		m := l.medians(measures...)
		ratio := m[0].Seconds() / m[1].Seconds()
		figures = append(figures, figure{
			what:     what,
			measured: fmt.Sprintf("%s, %.2fx", millis(m[0]), ratio),
			floor:    millis(m[1]) + " on a small store",
			target:   "within 3x",
			holds:    ratio <= 3,
		})
	}
	for _, page := range []string{
		"/", "/instances", "/instances?state=waiting", "/instances?workflow=finished&before=50", "/runners",
		"/instances/MAPPING", "/instances/MAPPING?step=list", "/instances/MAPPING?step=sum", "/instances/MAPPED?step=each",
	} {
		compare(page, large.look(page), small.look(page))
	}
	for _, page := range []string{"/", "/instances?state=done", "/instances/MAPPED"} {
		compare(page+", first look", l.firstLook(large, page), l.firstLook(small, page))
	}
	return figures
}

// A site is a hub with a browser signed in.
type site struct {
	*hub
	db      database
	browser *http.Client
	ids     *strings.Replacer
}

// site fills a hub with instances, of which three in ten need a person, and with two maps: one done, one under way.
func (l *lab) site(instances, elements int) *site {
	ctx, db := context.Background(), l.sqlite()
	h := l.serve(db, mapAndReduce)
	client := h.connect()
	defer client.Close()
	h.fill(instances*7/10, instances*3/10)

	members := make([]json.RawMessage, elements)
	for i := range members {
		members[i] = fmt.Appendf(nil, `{"n":%d}`, i)
	}
	c := h.hire(&crew{workflow: "w", last: "sum", members: members}, workers, 1)
	c.run(1)
	c.dismiss()
	mapped := must(client.Instances(ctx, 1)).Instances[0].Workflow

	mapping := must(client.Start(ctx, protocol.StartRequest{Name: "w"})).Workflow
	claim := func(n int) (runs []protocol.RunRef) {
		for _, order := range must(client.WhatsNext(ctx, protocol.WhatsNextRequest{Claim: true, Limit: n})).Orders {
			runs = append(runs, protocol.RunRef{Workflow: order.Workflow, Run: order.Run})
			must(client.GetOrder(ctx, protocol.ContactRequest{RunRef: runs[len(runs)-1]}))
		}
		return runs
	}
	receipt := must(json.Marshal(protocol.Receipt{Kind: protocol.ReceiptKind, Command: "true", ExitCode: new(0)}))
	must(client.Submit(ctx, protocol.SubmitRequest{RunRef: claim(1)[0], Path: "item.sealed", Value: receipt, Members: members}))
	must(client.Fail(ctx, protocol.FailRequest{RunRef: claim(8)[0], Text: "it failed"}))

	s := &site{h, db, &http.Client{Jar: must(cookiejar.New(nil))}, strings.NewReplacer("MAPPED", mapped, "MAPPING", mapping)}
	s.get(must(client.Link(ctx)).Link)
	return s
}

func (s *site) get(address string) {
	response, err := s.browser.Get(address)
	check(err)
	defer response.Body.Close()
	if body := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
		panic(string(body))
	}
}

// firstLook times a page at a new hub on the site's store, which must load each instance that the page looks into.
func (l *lab) firstLook(s *site, page string) func() time.Duration {
	return func() time.Duration {
		cmd := l.owenwork(l.root, "hub", "serve", "--listen", "127.0.0.1:0", "--db", s.db.name)
		stdout := must(cmd.StdoutPipe())
		defer background(cmd)()
		origin := firstLine(stdout)
		link := firstLine(bytes.NewReader(output(l.owenwork(l.root, "hub", "link", "--db", s.db.name))))
		// Signing in leads to the overview, which is not followed. Another page has the templates parsed.
		signIn := *s.browser
		signIn.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		check(must(signIn.Get(link)).Body.Close()) //nolint:bodyclose // it is, but the linter cannot see through must
		s.get(origin + "/instances?state=cancelled")
		return timed(func() { s.get(origin + s.ids.Replace(page)) })
	}
}

// look times a page that is kept open, and whose instances the hub therefore has in memory.
func (s *site) look(page string) func() time.Duration {
	const looks = 20
	return func() time.Duration {
		return timed(func() {
			for range looks {
				s.get(s.endpoint.Origin + s.ids.Replace(page))
			}
		}) / looks
	}
}
