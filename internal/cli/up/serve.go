package up

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"owenwork/internal/hub"
	"owenwork/internal/hub/api"
	"owenwork/internal/hub/web"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/proxy"
)

const refresh = 100 * time.Millisecond

// serve puts the hub on loopback for as long as the instance's commands need it.
func (s *session) serve(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	endpoint := protocol.Endpoint{Origin: "http://" + listener.Addr().String(), Token: rand.Text()}
	handler := api.Private(s.hub, api.OneToken(endpoint.Token, hub.Runner(s.id)), s.log)
	dashboard := web.New(s.hub, web.Config{
		Origin: endpoint.Origin, Scope: s.id, Log: s.log, UpRunning: func(id string) bool { return Running(s.DB, id) },
	})
	if s.UI {
		link, err := s.hub.Announce(context.WithoutCancel(ctx), endpoint.Origin, s.id)
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		s.sayf("Dashboard: %s", link)
		handler = dashboard.Before(handler)
	}
	// The hub outlasts a Ctrl-C, because orders have to be handed back to it.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var server errgroup.Group
	server.Go(func() error { return api.Serve(serving, listener, handler, s.log) })
	err = s.work(ctx, endpoint)
	dashboard.Linger(ctx)
	stop()
	if err := errors.Join(err, server.Wait(), os.RemoveAll(s.folder.hubFile())); err != nil {
		return err
	}

	// A claim can be granted just as the proxy stops waiting for it.
	ctx = context.WithoutCancel(ctx)
	if err := s.hub.ReleaseOrphans(ctx, s.id, nil); err != nil {
		return err
	}
	_, err = s.show(ctx)
	s.Progress.Close()
	return err
}

// work runs the instance's commands through a proxy.
func (s *session) work(ctx context.Context, endpoint protocol.Endpoint) error {
	client, err := protocol.NewClient(func() (protocol.Endpoint, error) { return endpoint, nil })
	if err != nil {
		return err
	}
	defer client.Close()
	p, err := proxy.New(proxy.Config{
		Client: client, Child: s.Child(s.folder.hubFile()), StateDir: s.folder.stateDir(),
		Cap: s.Cap, Agents: s.cursor.Agents, Workflow: s.id, Private: true, Log: s.log,
	})
	if err != nil {
		return err
	}
	// Nothing here waits for long, and to stop halfway would leave commands running.
	if err := s.takeOver(context.WithoutCancel(ctx), p, endpoint); err != nil {
		return err
	}

	running, stop := context.WithCancel(ctx)
	group, running := errgroup.WithContext(running)
	group.Go(func() error { s.hub.Watch(running, s.id, s.log); return nil })
	group.Go(func() error { return p.Run(running) })
	group.Go(func() error { defer stop(); return s.follow(running) })
	err = group.Wait()
	return errors.Join(err, p.Interrupt(context.WithoutCancel(ctx), func(string) bool { return false }))
}

// takeOver settles what an earlier `up` left, before any timer runs.
func (s *session) takeOver(ctx context.Context, p *proxy.Proxy, endpoint protocol.Endpoint) error {
	if !s.resumed {
		s.sayf("Running %s (%s)", s.Def.Name, s.id)
		return s.folder.announce(endpoint)
	}
	// What has already ended is not news.
	if _, err := s.hub.Progress(ctx, s.id, &s.cursor); err != nil {
		return err
	}
	held, err := p.Recover(ctx)
	if err != nil {
		return err
	}
	// No old child can reach the hub yet, so none can start a run that is being released here.
	if err := s.hub.ReleaseOrphans(ctx, s.id, held); err != nil {
		return err
	}
	if err := s.folder.announce(endpoint); err != nil {
		return err
	}
	return s.resume(ctx, p)
}

// follow shows progress until nothing more can run, or ctx ends.
func (s *session) follow(ctx context.Context) error {
	ticker := time.NewTicker(refresh)
	defer ticker.Stop()
	for waiting := false; ; {
		progress, err := s.show(context.WithoutCancel(ctx))
		if waits := s.UI && progress.Needy; err != nil || !progress.Busy && !waits || !exists(s.DB) {
			return err
		}
		if !progress.Busy && !waiting {
			s.sayf("Waiting for you in the dashboard; Ctrl-C stops")
		}
		waiting = !progress.Busy
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		case <-s.hub.Quiet():
		}
	}
}

func (s *session) show(ctx context.Context) (hub.Progress, error) {
	progress, err := s.hub.Progress(ctx, s.id, &s.cursor)
	if err == nil {
		s.Progress.Update(progress, time.Now())
	}
	return progress, err
}
