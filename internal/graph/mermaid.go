package graph

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

var mermaidStyles = map[Tone]string{
	Good:   "fill:#e3f4ea,stroke:#1a7f4b,color:#14171c",
	Busy:   "fill:#e5eeff,stroke:#2760d8,color:#14171c",
	Asking: "fill:#fdf1d6,stroke:#9a6200,color:#14171c",
	Bad:    "fill:#fde8e6,stroke:#c2332b,color:#14171c",
	Queued: "fill:#ffffff,stroke:#2760d8,color:#14171c",
	Idle:   "fill:#f2f3f5,stroke:#a0a6b0,color:#5d6572",
}

// Mermaid returns g as a flowchart.
func Mermaid(g *protocol.Graph) string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	used := map[Tone]bool{}
	for i, node := range g.Nodes {
		label, class := quote(node.Name), ""
		if node.Status != nil {
			tone := ToneOf(node.Status.State)
			label, class, used[tone] = label+"<br>"+quote(Label(node.Status)), ":::"+string(tone), true
		}
		fmt.Fprintf(&b, "    n%d"+shape(node)+"%s\n", i, label, class)
	}
	for _, edge := range g.Edges {
		fmt.Fprintf(&b, "    n%d -->|\"%s\"| n%d\n", edge.From, quote(strings.Join(edge.Paths, ", ")), edge.To)
	}
	for _, tone := range slices.Sorted(maps.Keys(used)) {
		fmt.Fprintf(&b, "    classDef %s %s\n", tone, mermaidStyles[tone])
	}
	return b.String()
}

func shape(node protocol.Node) string {
	switch {
	case node.Kind == protocol.NodeInput:
		return `(["%s"])`
	case node.Kind == protocol.NodeCall || node.Over != "":
		return `[["%s"]]`
	case node.Judge != "" || node.Kind == workflow.Human:
		return `{{"%s"}}`
	}
	return `["%s"]`
}

// quote writes as an entity whatever Mermaid could take for its own syntax, for Markdown or for HTML.
func quote(text string) string {
	var b strings.Builder
	inWord := false // an underscore there cannot begin emphasis
	for _, r := range text {
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r) || inWord && r == '_'
		if inWord || strings.ContainsRune(" .,-/[]·", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
