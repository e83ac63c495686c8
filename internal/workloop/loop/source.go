package loop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"owenwork/internal/process"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/project"
)

func git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := process.Output(ctx, dir, nil, "git", args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// revision is empty outside git, and has no branch when HEAD is detached.
func revision(ctx context.Context, dir string) item.Revision {
	branch, _ := git(ctx, dir, "branch", "--show-current")
	commit, _ := git(ctx, dir, "rev-parse", "--short", "HEAD")
	return item.Revision{Branch: branch, Commit: commit}
}

// sourceTree returns the id of the git tree that committing everything outside .ox-agent
// would give, so it is the same before a commit, after it and in a clone. Outside git it is "".
func sourceTree(ctx context.Context, dir string) (string, error) {
	index, err := git(ctx, dir, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return "", ctx.Err()
	}
	scratch, err := os.MkdirTemp("", "owenwork-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	copied := filepath.Join(scratch, "index")
	if err := copyIndex(index, copied); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}

	// Adding the project would store a copy of its whole journal each time. The brackets
	// keep git from refusing the name in a repository that ignores the directory.
	notProject := ":(exclude)[.]" + strings.TrimPrefix(project.Dir, ".") + "/*"
	var tree []byte
	for _, args := range [][]string{
		{"-c", "core.safecrlf=false", "add", "--all", "--", ":/", notProject},
		{"rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", project.Dir},
		{"write-tree"},
	} {
		if tree, err = process.Output(ctx, dir, nil, "env", append([]string{"GIT_INDEX_FILE=" + copied, "git"}, args...)...); err != nil {
			return "", fmt.Errorf("an approval names the source that it is for, and git cannot read that: %w", err)
		}
	}
	return strings.TrimSpace(string(tree)), nil
}

// copyIndex keeps the time, by which git knows the files that changed too soon after it to tell by theirs.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
