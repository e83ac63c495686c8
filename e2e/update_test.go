package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"owenwork/e2e/rig"
)

// A releaseServer publishes v1.1.0 as its latest release, in GitHub's layout.
type releaseServer struct {
	archive               []byte
	wrongSum, cutDownload atomic.Bool
}

func (r *releaseServer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	name := fmt.Sprintf("owenwork_1.1.0_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	switch req.URL.Path {
	case "/latest/download/checksums.txt":
		http.Redirect(w, req, "/download/v1.1.0/checksums.txt", http.StatusFound)
	case "/download/v1.1.0/checksums.txt":
		sum := sha256.Sum256(r.archive)
		if r.wrongSum.Load() {
			sum[0]++
		}
		fmt.Fprintf(w, "%064d  owenwork_1.1.0_plan9_mips.tar.gz\n%x  %s\n", 0, sum, name)
	case "/download/v1.1.0/" + name:
		w.Header().Set("Content-Length", strconv.Itoa(len(r.archive)))
		if r.cutDownload.Load() {
			_, _ = w.Write(r.archive[:len(r.archive)/2])
		} else {
			_, _ = w.Write(r.archive)
		}
	default:
		http.NotFound(w, req)
	}
}

func buildRelease(t *testing.T, path, version, address string) {
	t.Helper()
	const pkg = "owenwork/internal/release"
	check(t, rig.Build(path, fmt.Sprintf("-ldflags=-s -w -X %[1]s.version=%s -X %[1]s.address=%[3]s", pkg, version, address)))
}

func archiveOf(t *testing.T, path string) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&archive, gzip.NoCompression)
	check(t, err)
	files := tar.NewWriter(zipper)
	check(t, errors.Join(files.AddFS(os.DirFS(filepath.Dir(path))), files.Close(), zipper.Close()))
	return archive.Bytes()
}

func TestUpdate(t *testing.T) {
	t.Parallel()
	s, releases := newSandbox(t), new(releaseServer)
	server := httptest.NewUnstartedServer(releases)
	address := "http://" + server.Listener.Addr().String()
	installed, next := filepath.Join(s.root, "my bin", "owenwork"), filepath.Join(s.root, "next", "owenwork")
	buildRelease(t, installed, "v1.0.0", address)
	buildRelease(t, next, "v1.1.0", address)
	releases.archive = archiveOf(t, next)
	server.Start()
	defer server.Close()

	link := filepath.Join(s.root, "ox-agent")
	check(t, os.Symlink(installed, link))
	start := func(args ...string) *process {
		p := s.command(args...)
		p.cmd.Path = link
		return p.start()
	}
	wantInstalled := func(version string) {
		t.Helper()
		start("version").exits(0).says(`\Aowenwork version ` + version + `\n`)
		if files, err := os.ReadDir(filepath.Dir(installed)); err != nil || len(files) != 1 {
			t.Fatalf("the program's directory holds %v (%v)", files, err)
		}
	}

	start("update", "--check").exits(0).says(`v1.0.0 is installed, and v1.1.0 is available`)
	start("update", "--version", "newest").exits(2).says(`--version: "newest" is not a version`)
	start("update", "--version", "2.0.0").exits(1).says(`download/v2.0.0/checksums.txt answered 404`)
	releases.wrongSum.Store(true)
	start("update").exits(1).says(`has the checksum .* nothing was installed`)
	releases.wrongSum.Store(false)
	releases.cutDownload.Store(true)
	start("update").exits(1).says(`broke off`)
	releases.cutDownload.Store(false)
	wantInstalled("v1.0.0")

	start("init").exits(0)
	skills, err := filepath.Glob(filepath.Join(s.dir, ".ox-agent", "skills", "*", "SKILL.md"))
	check(t, err)
	missing, edited := skills[0], skills[1]
	check(t, errors.Join(os.Remove(missing), os.WriteFile(edited, []byte("mine"), 0o600)))

	// The second step needs a child that the old proxy starts after the update.
	h := s.serve()
	start("proxy", "--origin", h.origin)
	before := h.begin(oneSlowStep)
	running := s.paused("slow", 1)

	start("update").exits(0).says(`from v1.0.0 to v1.1.0`)
	wantInstalled("v1.1.0")
	h.awaitDone(h.begin("\n  - {name: after, executor: command, produces: [out], command: mark}\n"))
	running.resume()
	h.awaitDone(before)
	s.wantMarks("slow", "after")

	if _, err := os.Stat(missing); err != nil {
		t.Errorf("a missing bundled file was not restored: %v", err)
	}
	if text, _ := os.ReadFile(edited); strings.TrimSpace(string(text)) != "mine" {
		t.Errorf("an edited file became %.40q", text)
	}
	start("update", "--json").exits(0).says(`"installed":"v1.1.0","release":"v1.1.0","newer":false,"updated":false`)
}

func TestABuildFromSourceSaysHowToUpdate(t *testing.T) {
	t.Parallel()
	newSandbox(t).run(1, "update").says("built from source.*go install")
}

func TestTheNextTagIsOnePatchOn(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	script, err := filepath.Abs("../.ci/next-tag")
	check(t, err)
	for _, step := range []struct{ git, want string }{
		{"git init -q && commit", "v0.1.0"},
		{"git tag v0.1.9", ""},
		{"commit", "v0.1.10"},
		{"git tag v0.1.10 && git tag v0.2.0-rc1 && commit", "v0.1.11"},
		{"git checkout -q HEAD~2", ""},
	} {
		cmd := exec.Command("sh", "-c", `commit() { git -c user.name=T -c user.email=t@example.com commit -qm x --allow-empty; }; `+step.git+` && "$0"`, script)
		cmd.Dir, cmd.Env = s.dir, s.env
		if out, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != step.want {
			t.Fatalf("after %s, the next tag is %q (%v), want %q", step.git, out, err, step.want)
		}
	}
}
