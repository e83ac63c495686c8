package skills

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"owenwork/internal/process"
	"owenwork/internal/workloop/project"
)

// maxPackage bounds what is read into memory, and then committed to the project.
const maxPackage = 32 << 20

// A Source says where a skill is.
type Source struct {
	URL  string // anything that git can clone
	Ref  string // a branch, tag or commit; HEAD if empty
	Path string // its directory in the repository; the top if empty
}

// dir returns Path as git spells it.
func (s Source) dir() string {
	if dir := path.Clean(s.Path); dir != "." {
		return dir
	}
	return ""
}

type file struct {
	name       string
	data       []byte
	executable bool
}

// A clone is a bare repository. Nothing is checked out, so none of the user's
// filters and line-ending settings comes between the commit and its pin.
type clone string

func (c clone) git(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	return process.Output(ctx, string(c), stdin, "git", append([]string{"--git-dir", string(c)}, args...)...)
}

func (c clone) resolve(ctx context.Context, name string) (string, error) {
	id, err := c.git(ctx, nil, "rev-parse", "--quiet", "--verify", "--end-of-options", name)
	return string(bytes.TrimSpace(id)), err
}

// fetch returns the commit that s names, and the files of the skill in it.
func (s Source) fetch(ctx context.Context) (commit string, files []file, err error) {
	dir, err := os.MkdirTemp("", "owenwork-skill-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(dir)
	shown, secret := splitCredentials(s.URL)
	if _, err := process.Output(ctx, "", nil, "git", "clone", "--quiet", "--bare", "--", s.URL, dir); err != nil {
		said := err.Error()
		if secret != "" {
			said = strings.ReplaceAll(said, secret, "***")
		}
		return "", nil, fmt.Errorf("cloning %s: %s", shown, said)
	}

	repository, ref := clone(dir), cmp.Or(s.Ref, "HEAD")
	if commit, err = repository.resolve(ctx, ref+"^{commit}"); err != nil {
		return "", nil, fmt.Errorf("%s has no branch, tag or commit %q; name one with --ref", shown, ref)
	}
	tree, err := repository.resolve(ctx, commit+":"+s.dir())
	if err == nil {
		_, err = repository.resolve(ctx, tree+":"+project.ManifestFile)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s has no %s at %s; name the skill's directory with --path", shown, path.Join(s.Path, project.ManifestFile), ref)
	}
	if files, err = repository.list(ctx, tree); err == nil {
		err = repository.read(ctx, tree, files)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", shown, err)
	}
	return commit, files, nil
}

// list returns the files of a tree, without their content.
func (c clone) list(ctx context.Context, tree string) ([]file, error) {
	out, err := c.git(ctx, nil, "ls-tree", "-r", "-z", "--long", tree)
	if err != nil {
		return nil, err
	}
	var files []file
	total := 0
	for line := range strings.SplitSeq(strings.TrimSuffix(string(out), "\x00"), "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		if slices.ContainsFunc(strings.Split(name, "/"), isVersionControl) {
			continue
		}
		if err := project.CheckPath(name); err != nil {
			return nil, err
		}
		var mode, kind, id string
		var size int
		if _, err := fmt.Sscan(about, &mode, &kind, &id, &size); err != nil {
			return nil, fmt.Errorf("%s is a submodule, which a pin cannot cover", name)
		}
		if total += size; total > maxPackage {
			return nil, errors.New("the skill is over the limit of 32 MiB; if it is one directory of the repository, name that with --path")
		}
		files = append(files, file{name: name, executable: mode == "100755"})
	}
	return files, nil
}

func isVersionControl(name string) bool {
	return slices.Contains([]string{".git", ".hg", ".svn", ".bzr"}, strings.ToLower(name))
}

// read fills in the content of files. Git follows a link only as far as tree reaches.
func (c clone) read(ctx context.Context, tree string, files []file) error {
	var request []byte
	for _, f := range files {
		request = fmt.Appendf(request, "%s:%s\n", tree, f.name)
	}
	out, err := c.git(ctx, request, "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
	if err != nil {
		return err
	}
	for i, f := range files {
		header, rest, _ := bytes.Cut(out, []byte("\n"))
		digits, isFile := strings.CutPrefix(string(header), "blob ")
		size, err := strconv.Atoi(digits)
		if !isFile || err != nil || size >= len(rest) {
			return fmt.Errorf("%s is a link that does not lead to a file inside the skill", f.name)
		}
		files[i].data, out = rest[:size], rest[size+1:]
	}
	return nil
}

// splitCredentials returns url as it may be shown and committed, and the password or token that was in it.
func splitCredentials(url string) (public, secret string) {
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok || scheme == "file" {
		return url, ""
	}
	rest, secret, _ = strings.Cut(rest, "?")
	host, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		user, password, _ := strings.Cut(host[:at], ":")
		if scheme == "ssh" { // Here the user is part of the address. Over HTTP it may be a token.
			return scheme + "://" + user + rest[at:], password
		}
		rest, secret = rest[at+1:], cmp.Or(password, user)
	}
	return scheme + "://" + rest, secret
}
