package assets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"owenwork/internal/workloop/project"
)

const (
	agentsFile  = "AGENTS.md"
	beginMarker = "<!-- ox-agent:begin -->"
	endMarker   = "<!-- ox-agent:end -->"
)

// Integrate tells the agents that work in the repository about the project:
// it keeps a block in AGENTS.md, and links the skills to where they look for them.
func Integrate(p *project.Project) ([]Change, error) {
	repository, err := os.OpenRoot(p.Root())
	if err != nil {
		return nil, err
	}
	defer repository.Close()

	changes, err := writeBlock(repository)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", agentsFile, err)
	}
	for _, link := range []struct{ name, target string }{
		{".agents/skills", "../" + project.Dir + "/skills"},
		{".claude/skills", "../.agents/skills"},
	} {
		if target, _ := repository.Readlink(link.name); target == link.target {
			continue
		}
		err := repository.MkdirAll(path.Dir(link.name), 0o777)
		if err == nil {
			err = repository.Symlink(link.target, link.name)
		}
		switch {
		case err == nil:
			changes = append(changes, Change{link.name, "created", "a link to " + link.target})
		case errors.Is(err, fs.ErrExist):
			changes = append(changes, Change{link.name, Kept, "something else is there; link the skills that you want from " + link.target})
		default:
			return changes, err
		}
	}
	return changes, nil
}

// Integrated reports whether AGENTS.md has the block.
func Integrated(p *project.Project) bool {
	repository, err := os.OpenRoot(p.Root())
	if err != nil {
		return false
	}
	defer repository.Close()
	text, _ := repository.ReadFile(agentsFile)
	return strings.Contains(string(text), beginMarker)
}

func writeBlock(repository *os.Root) ([]Change, error) {
	name, action := agentsFile, "updated"
	old, err := repository.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		action = "created"
	} else if err != nil {
		return nil, err
	}
	text, err := withBlock(string(old))
	if err != nil || text == string(old) {
		return nil, err
	}
	// It is often a link to CLAUDE.md, which a rename would cut.
	if target, err := filepath.EvalSymlinks(filepath.Join(repository.Name(), name)); err == nil {
		if name, err = filepath.Rel(repository.Name(), target); err != nil {
			return nil, err
		}
	}
	if err := renameio.WriteFile(name, []byte(text), 0o666, renameio.WithRoot(repository)); err != nil {
		return nil, err
	}
	return []Change{{Path: agentsFile, Action: action}}, nil
}

// withBlock returns text with our block in place of the old one, or at its end.
func withBlock(text string) (string, error) {
	newline := newlineOf([]byte(text))
	block := strings.ReplaceAll(beginMarker+"\n"+string(must(tree.ReadFile("tree/agents.md")))+endMarker, "\n", newline)
	begins, ends := strings.Count(text, beginMarker), strings.Count(text, endMarker)
	before, rest, _ := strings.Cut(text, beginMarker)
	_, after, closed := strings.Cut(rest, endMarker)
	switch {
	case strings.ContainsRune(text, 0):
		return "", errors.New("this is not UTF-8 text; save the file as UTF-8")
	case text == "":
		return block + newline, nil
	case begins == 0 && ends == 0:
		return strings.TrimRight(text, "\r\n") + newline + newline + block + newline, nil
	case begins == 1 && ends == 1 && closed:
		return before + block + after, nil
	}
	return "", fmt.Errorf("it should have one %s and, after it, one %s; correct or remove the markers", beginMarker, endMarker)
}
