package e2e

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

// A servedHub is a running `hub serve`.
type servedHub struct {
	*process
	origin, db string
	// token may do anything, and login is the environment in which the binary sends it.
	token string
	login []string
}

// serve starts a hub on the sandbox's server store, or starts it again. This
// is the only place that knows how a hub and its clients come by a token.
func (s *sandbox) serve(flags ...string) *servedHub {
	s.t.Helper()
	h := &servedHub{db: cmp.Or(s.db, filepath.Join(s.root, "server", "hub.db"))}
	h.process = s.start(slices.Concat([]string{"hub", "serve", "--db", h.db, "--listen", "127.0.0.1:0"}, flags)...)
	h.origin = h.says(`\A(http://127\.0\.0\.1:\d+)\n`)
	if s.token == "" {
		redeemed, err := h.client().Redeem(context.Background(), protocol.RedeemRequest{Code: h.invite("tester", "--role", "admin")})
		check(s.t, err)
		s.token = redeemed.Token
	}
	h.token, h.login = s.token, []string{"OWENWORK_TOKEN=" + s.token}
	s.env = slices.Concat(s.env, h.login)
	return h
}

// invite returns a code.
func (h *servedHub) invite(args ...string) string {
	h.s.t.Helper()
	return h.s.run(0, slices.Concat([]string{"hub", "invite", "--db", h.db}, args)...).says(`\A(ojc_\w+)\n`)
}

func (h *servedHub) address() string { return strings.TrimPrefix(h.origin, "http://") }

func (h *servedHub) flow(args ...string) *process {
	h.s.t.Helper()
	return h.s.run(0, slices.Concat([]string{"flow", "--origin", h.origin}, args)...)
}

// begin publishes a workflow with the given steps and starts an instance of it.
func (h *servedHub) begin(steps string) (id string) {
	h.s.t.Helper()
	h.s.write("job.yaml", "name: job\nsteps:"+steps)
	h.flow("push", "job.yaml")
	return h.flow("start", "job").instance()
}

func (h *servedHub) client() *protocol.Client {
	h.s.t.Helper()
	return hubtest.Dial(h.s.t, protocol.Endpoint{Origin: h.origin, Token: h.token})
}

// await waits for an instance's status to pass a test.
func (h *servedHub) await(id, what string, test func(*protocol.Status) bool) (status *protocol.Status) {
	h.s.t.Helper()
	client := h.client()
	h.s.until(what, func() bool {
		var err error
		status, err = client.Status(h.s.t.Context(), id)
		check(h.s.t, err)
		return test(status)
	})
	return status
}

func (h *servedHub) awaitDone(id string) {
	h.s.t.Helper()
	h.await(id, "the instance is done", func(status *protocol.Status) bool { return status.Done })
}

// wantOnlyReceipt checks that path was built once, by run.
func (h *servedHub) wantOnlyReceipt(id, path, run string) {
	h.s.t.Helper()
	var artifact struct {
		Version int
		Value   protocol.Receipt
	}
	if h.flow("show", id, path, "--json").decode(&artifact); artifact.Version != 1 || artifact.Value.Run != run {
		h.s.t.Fatalf("%s is at version %d, from %s; want version 1, from %s", path, artifact.Version, artifact.Value.Run, run)
	}
}

// proxy starts a runner with a state directory of its own, as if on another machine.
func (s *sandbox) proxy(name, origin string, flags ...string) *process {
	s.t.Helper()
	return s.start(slices.Concat([]string{"proxy", "--name", name, "--origin", origin, "--state-dir", filepath.Join(s.root, name)}, flags)...)
}
