package up

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"owenwork/internal/process"
)

// treeDigest identifies the contents of the git working tree that dir lies in,
// less the ignored files and those for which skip is true. Staging or committing
// does not move it. It is "" outside a repository, and where there is no git.
func treeDigest(ctx context.Context, dir string, skip func(path string) bool) (string, error) {
	out, err := process.Output(ctx, dir, nil, "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return "", ctx.Err()
	}
	top := strings.TrimSuffix(string(out), "\n")
	list := func(args ...string) (entries []string) {
		if err == nil {
			out, err = process.Output(ctx, top, nil, "git", append([]string{"ls-files", "-z"}, args...)...)
			entries = strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
		}
		return entries
	}
	indexed, differing := list("--stage"), list("--modified", "--others", "--exclude-standard")
	if err != nil {
		return "", err
	}

	contents := map[string]string{}
	for _, entry := range indexed { // "mode object stage\tpath"
		info, path, _ := strings.Cut(entry, "\t")
		contents[path] = info[:strings.LastIndexByte(info, ' ')]
		// Links and submodules are always read from disk, so that staging one changes nothing.
		if !strings.HasPrefix(info, "100") {
			differing = append(differing, path)
		}
	}
	differing = slices.DeleteFunc(differing, func(path string) bool { return skip(filepath.Join(top, path)) })
	if err := hashFiles(ctx, top, differing, contents, skip); err != nil {
		return "", err
	}
	digest := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		if !skip(filepath.Join(top, path)) {
			fmt.Fprintf(digest, "%s\x00%s\x00", path, contents[path])
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}

// hashFiles sets the contents of paths from disk: for a file, to what git's index would hold.
func hashFiles(ctx context.Context, top string, paths []string, contents map[string]string, skip func(string) bool) error {
	var regular []string
	var names []byte
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		full := filepath.Join(top, path)
		info, err := os.Lstat(full)
		switch {
		case err != nil:
			delete(contents, path)
		case info.Mode().IsRegular():
			if contents[path] = "100644 "; info.Mode()&0o100 != 0 {
				contents[path] = "100755 "
			}
			regular = append(regular, path)
			names = append(append(names, quoteForGit(path)...), '\n')
		case info.IsDir() && exists(filepath.Join(full, ".git")):
			if contents[path], err = treeDigest(ctx, full, skip); err != nil {
				return err
			}
		case info.Mode()&os.ModeSymlink != 0:
			contents[path], _ = os.Readlink(full)
		default:
			delete(contents, path)
		}
	}
	out, err := process.Output(ctx, top, names, "git", "hash-object", "--stdin-paths")
	for i, object := range strings.Fields(string(out)) {
		contents[regular[i]] += object
	}
	return err
}

// quoteForGit writes a path in the C style that git reads from a line.
func quoteForGit(path string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(path) {
		if c < ' ' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
