package faults

import (
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"owenwork/e2e/rig"
)

// A postgres is a server of the test's own, since the test crashes it. It listens only on a socket in dir.
type postgres struct {
	*daemon
	dir   string
	owner *syscall.Credential
}

func startPostgres(t *testing.T) *postgres {
	rig.Need(t, "initdb")
	p := new(postgres)
	// Not t.TempDir, which another user cannot enter and whose path may be too long for a socket.
	var err error
	p.dir, err = os.MkdirTemp("", "owenwork-pg-")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(p.dir) })
	if os.Getuid() == 0 { // which PostgreSQL refuses
		nobody, err := user.Lookup("nobody")
		check(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		check(t, os.Chown(p.dir, uid, gid))
	}
	if out, err := p.tool("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	p.daemon = newDaemon(t, "postgres", func() *exec.Cmd { return p.tool("postgres", "-k", p.dir, "-h", "") })
	t.Cleanup(func() { p.stop(syscall.SIGQUIT) }) // unlike SIGKILL, it ends the backends and frees the shared memory
	p.up()
	return p
}

func (p *postgres) tool(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = p.dir, []string{"PGDATA=" + filepath.Join(p.dir, "data"), "PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

func (p *postgres) url() string {
	return "postgres://postgres@/postgres?host=" + url.QueryEscape(p.dir)
}

// up returns once the server takes connections.
func (p *postgres) up() {
	p.start(p.command())
	for deadline := time.Now().Add(patience); p.tool("pg_isready", "-h", p.dir, "-U", "postgres").Run() != nil; time.Sleep(50 * time.Millisecond) {
		if !p.alive() || time.Now().After(deadline) {
			p.t.Error("PostgreSQL has not started; -artifacts keeps its log")
			return
		}
	}
}
