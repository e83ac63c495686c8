package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var link = regexp.MustCompile(`\]\(([^)\s]+)\)`)

func TestRelativeLinksLeadSomewhere(t *testing.T) {
	for _, p := range readPages(t, "*.md", "docs/*.md") {
		for _, s := range p.sections {
			for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(s.prose, ""), -1) {
				if !strings.Contains(match[1], "://") {
					follow(t, p, match[1])
				}
			}
		}
	}
}

func follow(t *testing.T, from page, target string) {
	t.Helper()
	file, anchor, _ := strings.Cut(target, "#")
	path := from.path
	if file != "" {
		path = filepath.Join(filepath.Dir(from.path), file)
	}
	if _, err := os.Stat(filepath.Join(checkout, path)); err != nil {
		t.Errorf("%s links to %s, which is not there", from.path, target)
	} else if anchor != "" && !slices.ContainsFunc(readPages(t, path)[0].sections, func(s *section) bool { return s.anchor == anchor }) {
		t.Errorf("%s links to %s, which is no heading", from.path, target)
	}
}
