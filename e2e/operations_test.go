package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"owenwork/internal/hub/store/storetest"
	"owenwork/internal/protocol"
)

const twoCommands = `
  - {name: first, executor: command, produces: [one], command: mark}
  - {name: second, executor: command, consumes: [one], produces: [two], command: mark}
`

func TestABackupOfABusyHubHasAllThatWasAcknowledgedAndCanBeServed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	id, client, copied := h.begin(twoCommands), h.client(), make(chan struct{})
	s.write("other.yaml", "{name: other, steps: [{name: think, produces: [out], body: Think.}]}")
	h.flow("push", "other.yaml")
	var writer errgroup.Group
	writer.Go(func() error {
		for {
			select {
			case <-copied:
				return nil
			default:
			}
			if _, err := client.Start(t.Context(), protocol.StartRequest{Name: "other"}); err != nil {
				return err
			}
		}
	})
	s.run(0, "hub", "backup", "monday's copy.db", "--db", h.db).says("backed up")
	close(copied)
	check(t, writer.Wait())
	s.run(1, "hub", "backup", h.db, "--db", h.db).says("there already")
	s.run(2, "hub", "backup", "x.db", "--origin", h.origin).says("its own machine")
	h.kill()

	check(t, os.RemoveAll(filepath.Dir(h.db)))
	s.db = filepath.Join(s.dir, "monday's copy.db")
	if info, err := os.Stat(s.db); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the copy is %v (%v)", info, err)
	}
	openIntact(t, s.db)
	h = s.serve()
	s.proxy("a", h.origin)
	h.awaitDone(id)
	s.wantMarks("first", "second")
}

func TestAFinishedInstanceIsPrunedAndLeavesNoRow(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", "name: job\nsteps: [{name: s, executor: command, produces: [out], command: echo logged}]")
	s.run(0, "up", "job.yaml")
	s.run(2, "hub", "prune").says("--older-than takes")
	s.run(2, "hub", "prune", "--older-than", "1.5x").says("--older-than takes")
	s.run(0, "hub", "prune", "--older-than", "30d").says("deleted 0 ")
	s.run(0, "hub", "prune", "--older-than", "1ms", "--dry-run").says("would delete 1 ")
	s.run(0, "hub", "prune", "--older-than", "1ms", "--json").says(`"pruned": ?1`)
	db := openIntact(t, s.dir+"/.owenwork/hub.db")
	for _, table := range []string{"instances", "artifacts", "artifact_values", "runs", "logs", "overviews"} {
		wantAnswer(t, db, "SELECT count(*) FROM "+table, "0")
	}
}

func TestHubsOnPostgresShareWorkOutliveTheirConnectionsAndShowNoPassword(t *testing.T) {
	t.Parallel()
	db := storetest.Postgres(t)
	s := newSandbox(t)
	s.db = db + "&sslpassword=hunter2"
	a, b := s.serve(), s.serve()
	s.proxy("p", b.origin)
	for range 2 {
		a.awaitDone(a.begin(twoCommands))
		storetest.Disconnect(t, db)
	}
	s.wantMarks("first", "second", "first", "second")

	waiting := a.begin("\n  - {name: approve, executor: human, produces: [yes]}")
	status := s.run(0, "flow", "status", waiting, "--db", s.db)
	status.says(`flow accept .*--db`)
	for _, p := range []*process{
		a.process, b.process, status,
		s.run(2, "hub", "backup", "x.db", "--db", s.db),
		s.run(2, "up", "job.yaml", "--db", s.db),
	} {
		if said := fmt.Sprint(&p.stdout, &p.stderr); strings.Contains(said, "hunter2") {
			t.Errorf("the password is in %s", said)
		}
	}
}

func TestAHubRefusesALoopbackAddressThatRunnersWouldRefuse(t *testing.T) {
	t.Parallel()
	newSandbox(t).run(2, "hub", "serve", "--listen", "127.0.0.2:0").says("runners use http only with localhost")
}
