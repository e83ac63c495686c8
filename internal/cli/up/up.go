// Package up runs one workflow on this machine, with a hub and a proxy in one process.
package up

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"owenwork/internal/cli/display"
	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// Options say what to run, and how.
type Options struct {
	hub.Job
	// DB is the absolute path of the store.
	DB  string
	Cap int
	// New starts an instance even if there is one to resume. Keep resumes one
	// although its finished steps saw files, or a workflow, that have since changed.
	New, Keep bool
	// UI serves the dashboard too, and waits for a person instead of stopping.
	UI bool
	// Child returns the command line of a warm exec child that finds the hub through a file.
	Child func(hubFile string) []string

	// Flags are repeated in the commands that a refusal suggests.
	Flags    []string
	Place    display.Place
	Progress *display.Progress
	// Report is given the instance when nothing more can run.
	Report func(*protocol.Status, []protocol.Artifact) error
}

// A session is one `up`, holding its instance's lock.
type session struct {
	Options
	hub     *hub.Hub
	log     *slog.Logger
	id      string
	folder  folder
	cursor  hub.Cursor
	began   time.Time
	resumed bool
	// overtaken says that an instance which began later is done.
	overtaken bool
}

// Run starts or resumes an instance, and serves it until nothing more can run or ctx ends.
func Run(ctx context.Context, options Options) error {
	s := &session{Options: options, began: time.Now().Truncate(time.Millisecond)}
	s.cursor.Agents = options.Up.Harness != ""
	s.log = slog.New(slog.NewTextHandler(options.Progress, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: withoutTime}))
	warning, err := s.checkCheckout(ctx)
	if err != nil {
		return err
	}
	if s.hub, err = hub.Open(ctx, hub.Config{DB: options.DB}); err != nil {
		return unlessInterrupted(ctx, err)
	}
	if err := s.choose(ctx); err != nil {
		return errors.Join(unlessInterrupted(ctx, err), s.hub.Close())
	}
	reopened := s.resumed && !exists(string(s.folder))
	lock, err := s.folder.lock(ctx)
	if errors.Is(err, errLocked) {
		err = fmt.Errorf("another `owenwork up` is running %s (%s); wait for it, or start a second instance with --new", s.Up.File, s.id)
	}
	if err != nil {
		return errors.Join(unlessInterrupted(ctx, err), s.hub.Close())
	}
	defer lock.Close()

	if reopened {
		if err := s.folder.markStopped(finishedOnce); err != nil {
			return errors.Join(err, s.hub.Close())
		}
	}
	if warning != "" && !s.resumed {
		s.sayf("Warning: %s", warning)
	}
	status, artifacts, err := s.run(ctx)
	if !exists(s.DB) {
		err = fmt.Errorf("%s was deleted during the run, so its progress is lost; if a step cleans the directory, "+
			"have it spare the store (git clean -e .owenwork), or keep that elsewhere with --db", s.DB)
	}
	if err := errors.Join(err, s.hub.Close()); err != nil {
		return err
	}
	if err := s.Report(status, artifacts); err != nil || !status.Terminal {
		return err
	}
	// Last of all: if `up` is killed before this, the next one reports the result and runs nothing.
	return os.RemoveAll(string(s.folder))
}

func withoutTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}

// unlessInterrupted keeps a Ctrl-C during start-up from reading like a damaged store.
func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errors.New("interrupted before it had started anything")
	}
	return err
}

// choose finds the instance to serve, or starts it.
func (s *session) choose(ctx context.Context) error {
	source, err := s.source()
	if err != nil {
		return err
	}
	last, finished, err := s.hub.Last(ctx, source)
	if err != nil {
		return err
	}
	if folder := folderOf(s.DB, last); finished && !s.New && folder.cutShort() {
		s.id, s.folder, s.resumed = last, folder, true
		return nil
	} else if finished && !folder.cutShort() {
		// A person finished it after its `up` had stopped.
		if err := os.RemoveAll(string(folder)); err != nil {
			return err
		}
	}
	s.id, s.resumed, err = s.hub.Begin(ctx, source, s.Job, s.New)
	if s.folder = folderOf(s.DB, s.id); err != nil || !s.resumed || s.id == last {
		return err
	}
	later, err := s.hub.Status(ctx, hub.Local, last)
	s.overtaken = err == nil && later.Done
	return err
}

// source names what is being run, where: the same file in the same directory,
// however it is spelt and even if the whole project has moved.
func (s *session) source() (string, error) {
	var parts []string
	for _, path := range []string{s.Up.Dir, s.file()} {
		relative, err := filepath.Rel(filepath.Dir(s.DB), path)
		if err != nil {
			return "", err
		}
		parts = append(parts, relative)
	}
	if info, err := os.Stat(s.file()); err != nil || !info.Mode().IsRegular() {
		parts = append(parts, s.Def.Name) // one pipe may bring any workflow
	}
	return strings.Join(parts, "\n"), nil
}

// file returns the workflow file's real path.
func (s *session) file() string {
	path := s.Up.File
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Up.Dir, path)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path // a pipe, say
}

func (s *session) run(ctx context.Context) (*protocol.Status, []protocol.Artifact, error) {
	if err := s.serve(ctx); err != nil {
		return nil, nil, err
	}
	ctx = context.WithoutCancel(ctx)
	status, artifacts, err := s.read(ctx)
	if err != nil {
		return nil, nil, err
	}
	if s.tidy(ctx, status); !status.Terminal {
		err = s.folder.markStopped(s.tree(ctx))
	}
	return status, artifacts, err
}

func (s *session) read(ctx context.Context) (*protocol.Status, []protocol.Artifact, error) {
	status, err := s.hub.Status(ctx, hub.Local, s.id)
	if err != nil {
		return nil, nil, err
	}
	artifacts, err := s.hub.Artifacts(ctx, s.id, "")
	if err != nil {
		return nil, nil, err
	}
	return status, artifacts.Artifacts, nil
}

// tree returns the digest of the working tree, without the workflow file, the store and our own output.
func (s *session) tree(ctx context.Context) string {
	stdout, _ := filepath.EvalSymlinks("/dev/stdout")
	stderr, _ := filepath.EvalSymlinks("/dev/stderr")
	ours := []string{s.file(), s.DB, stdout, stderr}
	digest, err := treeDigest(ctx, s.Up.Dir, func(path string) bool {
		return slices.Contains(ours, path) || strings.HasPrefix(path, s.DB+"-")
	})
	if err != nil {
		s.log.Warn("cannot read the working tree, so it counts as changed", "error", err)
		return "unreadable at " + s.began.String()
	}
	return digest
}

func (s *session) sayf(format string, args ...any) { fmt.Fprintf(s.Progress, format+"\n", args...) }
