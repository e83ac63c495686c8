package agentfile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"owenwork/internal/protocol"
)

const (
	ext = ".md"
	// maxAge and maxFiles bound what proxies that were killed leave behind.
	maxAge   = 48 * time.Hour
	maxFiles = 500
	maxSlug  = 80
)

// Name returns the name of an order's agent, and of its file. A hub chose every
// part, so they are digested or reduced to what is safe in both.
func Name(origin string, run protocol.RunRef, step, hash string) string {
	order, version := sha256.Sum256([]byte(origin+"/"+run.String())), sha256.Sum256([]byte(hash))
	return fmt.Sprintf("%x-%s-%x", order[:4], slug(step), version[:4])
}

func slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	text = strings.Join(words, "-")
	return cmp.Or(text[:min(len(text), maxSlug)], "step")
}

// A Dir is the path of the directory of stamped files. Any number of proxies may share one.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), name+ext) }

// Stamp writes the file of the agent with a [Name].
func (d Dir) Stamp(name string, file []byte) error {
	const remedy = "name one with --agents-dir or OWENWORK_AGENTS_DIR"
	if d == "" {
		return errors.New("there is no HOME to keep agent files in; " + remedy)
	}
	err := os.MkdirAll(string(d), 0o700)
	if err == nil {
		// The temporary name does not end in .md, so Claude Code never loads half a file.
		err = renameio.WriteFile(d.path(name), file, 0o600, renameio.WithTempDir(string(d)))
	}
	if err != nil {
		return fmt.Errorf("the directory for agent files is not usable: %w; %s", err, remedy)
	}
	return nil
}

// Has reports whether an agent has its file.
func (d Dir) Has(name string) bool {
	_, err := os.Stat(d.path(name))
	return err == nil
}

// Sweep tidies the directory, and returns how many files it removed. It renews the
// files of open orders, so that others' sweeps spare them too; removes those of ended
// ones; then those that are too old; and then the oldest of any that are too many.
//
// It touches only files with a [Name], and leaves those that it cannot remove.
func (d Dir) Sweep(open, ended []string, now time.Time) (removed int) {
	remove := func(file fs.FileInfo) {
		if os.Remove(filepath.Join(string(d), file.Name())) == nil {
			removed++
		}
	}
	stamped := regexp.MustCompile(`^([0-9a-f]{8}-.+-[0-9a-f]{8})\.md$`)
	entries, _ := os.ReadDir(string(d))
	room := maxFiles
	var others []fs.FileInfo
	for _, entry := range entries {
		match := stamped.FindStringSubmatch(entry.Name())
		switch file, err := entry.Info(); {
		case match == nil || err != nil || !file.Mode().IsRegular():
		case slices.Contains(open, match[1]):
			room--
			// Seldom, since Claude Code reloads its agents whenever a file changes.
			if now.Sub(file.ModTime()) > time.Hour {
				_ = os.Chtimes(d.path(match[1]), now, now)
			}
		case slices.Contains(ended, match[1]) || now.Sub(file.ModTime()) > maxAge:
			remove(file)
		default:
			others = append(others, file)
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range others[min(max(room, 0), len(others)):] {
		remove(file)
	}
	return removed
}
