package assets

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"owenwork/internal/workloop/project"
)

// A gitFile is a file of git's rules, which the user may add to.
type gitFile struct {
	name  string
	rules []string
}

// These rules keep generated files out of merge conflicts. A union may leave a
// derived file unreadable, which is harmless: it is rebuilt from the journal.
var gitFiles = []gitFile{
	{".gitattributes", []string{
		"state/events.ndjson merge=union",
		"state/events.ndjson text eol=lf",
		"state/input/*.yaml merge=union",
		"state/snapshots/*.json merge=union",
		"work/*/*/index.json merge=union",
		"discussions/*.yaml merge=union",
		project.ContextIndexFile + " merge=union",
		project.PinsFile + " merge=union",
	}},
	{".gitignore", []string{"runtime/", "/" + project.ContextIndexFile, project.TempFiles}},
}

// lacking returns the rules that text does not have.
func (f gitFile) lacking(text []byte) []string {
	rules := slices.Clone(f.rules)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.Join(strings.Fields(line), " ")
		rules = slices.DeleteFunc(rules, func(rule string) bool { return rule == line })
	}
	return rules
}

// extend returns text with the rules that it lacks added.
func (f gitFile) extend(text []byte) []byte {
	newline := newlineOf(text)
	for _, rule := range f.lacking(text) {
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, newline...)
		}
		text = append(text, rule+newline...)
	}
	return text
}

func newlineOf(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func (f gitFile) read(p *project.Project) ([]byte, error) {
	text, err := p.ReadFile(f.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

// CheckGitRules returns an error for each of .gitattributes and .gitignore that lacks a rule.
func CheckGitRules(p *project.Project) []error {
	var problems []error
	for _, file := range gitFiles {
		if text, err := file.read(p); err != nil {
			problems = append(problems, err)
		} else if rules := file.lacking(text); len(rules) > 0 {
			problems = append(problems, project.Errorf(file.name,
				"without the line %q, generated files can conflict in a merge; `owenwork doctor --fix` adds what is lacking", rules[0]))
		}
	}
	return problems
}

func (r *repair) gitRules() error {
	for _, file := range gitFiles {
		text, err := file.read(r.Project)
		if err != nil {
			return err
		}
		if len(file.lacking(text)) == 0 {
			continue
		}
		if err := r.WriteFile(file.name, file.extend(text)); err != nil {
			return err
		}
		if text == nil {
			r.report(file.name, "created", "")
		} else {
			r.report(file.name, "updated", "added the rules that it lacked")
		}
	}
	return nil
}
