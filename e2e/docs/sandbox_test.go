package docs

import (
	"context"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"owenwork/e2e/rig"
	"owenwork/internal/hub/store/storetest"
)

// patience is reached only when something is wrong.
const patience = 2 * time.Minute

// isolated is how a script is started. In a network of its own it can use the default port,
// and meets no real hub. It is the first of its own processes, so the rest end with it.
var isolated = []string{"--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-ec"}

// runSection runs the script of the section with a name, among files, and returns all that it printed.
func runSection(t *testing.T, name, script string, files map[string]string) string {
	t.Helper()
	if out, err := exec.Command("unshare", append(isolated, "PATH=$PATH:/usr/sbin:/sbin; ip link && git version && openssl version")...).CombinedOutput(); err != nil {
		rig.Lacks(t, "this needs Linux with user namespaces, ip, git and openssl: %v\n%s", err, out)
	}
	scratch, dir := t.TempDir(), t.TempDir()
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	script = `. "$TESTDATA/given.sh"` + "\n" + script + `test ! -e "$SCRATCH/ended"`
	cmd := exec.CommandContext(ctx, "unshare", append(isolated, script)...)
	cmd.Dir, cmd.Env = dir, environ(t, name, scratch)
	printed, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v, from\n%s\n\nwhich printed\n%s", err, script, printed)
	}
	return string(printed)
}

func environ(t *testing.T, section, scratch string) []string {
	t.Helper()
	testdata, err := filepath.Abs("testdata")
	check(t, err)
	env := []string{
		"SECTION=" + section, "SCRATCH=" + scratch, "TESTDATA=" + testdata, "HOME=" + t.TempDir(),
		"REAL_PATH=" + rig.Path(), "GOCACHE=" + rig.GoCache(t),
		"PATH=" + filepath.Join(testdata, "bin") + ":" + os.Getenv("PATH") + ":/usr/sbin:/sbin",
	}
	if strings.Contains(section, "postgresql") {
		env = append(env, "OWENWORK_DB="+reachablePostgres(t))
	}
	return env
}

// reachablePostgres returns the URL of an empty database, by a socket that can be reached from another network.
func reachablePostgres(t *testing.T) string {
	t.Helper()
	db := storetest.Postgres(t)
	server, err := pgconn.ParseConfig(db)
	check(t, err)
	dir, err := os.MkdirTemp("", "owenwork-") // t.TempDir is too long for a socket's name.
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen(pgconn.NetworkAddress(dir, server.Port))
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial(pgconn.NetworkAddress(server.Host, server.Port))
			if err != nil {
				near.Close()
				continue
			}
			go forward(near, far)
			go forward(far, near)
		}
	}()

	u, err := url.Parse(db)
	check(t, err)
	query := u.Query()
	query.Set("host", dir)
	u.RawQuery = query.Encode()
	return u.String()
}

func forward(from, to net.Conn) {
	_, _ = io.Copy(to, from)
	to.Close()
}
