package docs

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"owenwork/e2e/rig"
)

var (
	// A mention's lower-case words are its command, and perhaps arguments. Flags are in the rest.
	mention = regexp.MustCompile(`(?m)(?:^|\$\(|&& )owenwork((?: [a-z]+\b)+)([^#\n|&;)]*)`)
	flag    = regexp.MustCompile(`--[a-z][a-z-]*`)
)

func TestCommandsThatAreNotRunAreInTheHelp(t *testing.T) {
	t.Parallel()
	helps := map[string]string{}
	for _, p := range guides(t) {
		for _, m := range mention.FindAllStringSubmatch(notRun(p), -1) {
			words := m[1]
			if helps[words] == "" {
				out, err := exec.Command(rig.Binary(), strings.Fields("help"+words)...).CombinedOutput()
				if helps[words] = string(out); err != nil {
					t.Errorf("%s has %q: %s", p.path, m[0], out)
				}
			}
			for _, name := range flag.FindAllString(m[2], -1) {
				if !strings.Contains(helps[words], " "+name+" ") {
					t.Errorf("%s has %q, but the help has no %s", p.path, m[0], name)
				}
			}
		}
	}
}

// notRun returns a page's code spans and excused blocks.
func notRun(p page) string {
	var code []string
	for _, s := range p.sections {
		for _, span := range codeSpan.FindAllStringSubmatch(s.prose, -1) {
			code = append(code, span[1])
		}
		for _, b := range s.blocks {
			if b.language == "sh" && !b.runs() {
				code = append(code, b.text)
			}
		}
	}
	return strings.Join(code, "\n")
}
