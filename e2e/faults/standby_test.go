package faults

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"owenwork/internal/hub"
)

func TestAHubIsUnhealthyOnAStandbyUntilThatIsPromoted(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	h, err := hub.Open(t.Context(), hub.Config{DB: server.url()})
	check(t, err)
	defer h.Close()

	server.stop(syscall.SIGINT)
	check(t, os.WriteFile(filepath.Join(server.dir, "data", "standby.signal"), nil, 0o666))
	check(t, os.Chmod(filepath.Join(server.dir, "data", "standby.signal"), 0o666)) // the server may be another user
	server.up()
	if h.Healthy(t.Context()) == nil {
		t.Error("a hub that cannot write says that it is healthy")
	}
	check(t, server.tool("pg_ctl", "promote").Run())
	check(t, h.Healthy(t.Context()))
}
