package hub

import (
	"fmt"
	"strings"

	"owenwork/internal/engine"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

func replyf(format string, args ...any) protocol.Reply {
	return protocol.Reply{Text: fmt.Sprintf(format, args...)}
}

// suggest continues a sentence about an unknown name with the nearest known one.
func suggest(name string, known []string) string {
	if nearest, ok := workflow.Nearest(name, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	const most = 10
	switch {
	case len(known) == 0:
		return ", nor any other"
	case len(known) > most:
		known = append(known[:most:most], "...")
	}
	return "; there is " + strings.Join(known, ", ")
}

// maxText bounds a reason, which every later order of the step carries.
const maxText = 64 << 10

// clip cuts text to at most n characters.
func clip(text string, n int) string {
	for i := range text {
		if n--; n < 0 {
			return text[:i]
		}
	}
	return text
}

func withTail(line, tail string) string {
	if tail == "" {
		return line
	}
	return line + "\n" + tail
}

func listPaths(artifacts []*engine.Artifact) string {
	const most = 5
	var paths []string
	for _, a := range artifacts[:min(len(artifacts), most)] {
		paths = append(paths, a.Path)
	}
	text := strings.Join(paths, ", ")
	if len(artifacts) > most {
		text += fmt.Sprintf(" and %d more", len(artifacts)-most)
	}
	return text
}
