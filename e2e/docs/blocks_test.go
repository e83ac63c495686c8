package docs

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// excuses are the reasons for which a block is not run, in the words that tell the reader.
var excuses = regexp.MustCompile(`\b(an account|a published release|needs? GoReleaser|takes? (about |over )?(\w+ )?(minutes|hours?))\b.*:$`)

// reference is generated from the help, whose examples name files and ids that are the reader's own.
const reference = "docs/commands.md"

func guides(t *testing.T) []page {
	t.Helper()
	return slices.DeleteFunc(readPages(t, "README.md", "docs/*.md"), func(p page) bool { return p.path == reference })
}

func (b block) runs() bool { return b.language == "sh" && !excuses.MatchString(b.intro) }

func TestCommandsAreOnlyInShBlocks(t *testing.T) {
	command := regexp.MustCompile(`(?m)^\s*(\$ |(owenwork|go|git|cd|export) )`)
	for _, p := range guides(t) {
		for _, s := range p.sections {
			for _, b := range s.blocks {
				if b.language != "sh" && (command.MatchString(b.text) || !slices.Contains([]string{"text", "yaml", "json", "ini", "mermaid"}, b.language)) {
					t.Errorf("%s:%d: this %q block may hold commands, and nothing runs them; make it sh", p.path, b.line, b.language)
				}
			}
		}
	}
}

var (
	workflowName = regexp.MustCompile(`(?ms)^name: (\S+)$.*^steps:.*\bproduces:`)
	failing      = regexp.MustCompile(`(?m)^(.*?) +# .*\bexits 1\b.*`)
	varying      = regexp.MustCompile(`\b(run|wf)_\w+|[\d.]*\d(m?s\b)?`)
)

func TestBlocksRunAsWritten(t *testing.T) {
	for _, p := range guides(t) {
		for _, s := range p.sections {
			var script, shown string
			files := map[string]string{}
			for i, b := range s.blocks {
				switch name := workflowName.FindStringSubmatch(b.text); {
				case b.runs():
					script += failing.ReplaceAllString(b.text, `code=0; $1 || code=$$?; test $$code = 1`)
				case b.language == "sh":
					t.Logf("%s:%d is not run: %s", p.path, b.line, b.intro)
				case b.language == "text" && b.intro == "" && i > 0 && s.blocks[i-1].runs():
					shown += b.text
				case b.language == "yaml" && name != nil:
					files[name[1]+".yaml"] = b.text
					script += "owenwork lint " + name[1] + ".yaml\n"
				}
			}
			if script == "" {
				continue
			}
			name := strings.TrimSuffix(filepath.Base(p.path), ".md") + "#" + s.anchor
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				printed := runSection(t, name, script, files)
				for line := range strings.Lines(shown) {
					if !strings.Contains(steady(printed), steady(line)) {
						t.Fatalf("the page shows\n%sand that is not in\n%s", line, printed)
					}
				}
			})
		}
	}
}

// steady returns text without what differs from one run to the next.
func steady(text string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(text, "N")), " ")
}
