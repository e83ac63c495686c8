package graph

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

func TestMermaidHasANodeAStepAndPassesThroughJudges(t *testing.T) {
	def, err := workflow.Parse("w.yaml", []byte(`name: w
inputs: [{name: topic}]
steps:
  - {name: write, body: b, consumes: [topic], produces: [{name: draft, judges: [{name: tone, body: b}]}, notes]}
  - {name: split, body: b, consumes: [draft], produces: ["part[]"]}
  - {name: each, body: b, consumes: ["part[$i]"], produces: ["part[$i].out"]}
  - {name: end, executor: human, consumes: [topic, notes], produces: [ok]}
  - {name: sum, body: b, consumes: ["part[*].out"], produces: [total]}
`))
	if err != nil {
		t.Fatal(err)
	}
	g := Of(def)
	g.Nodes[4].Status = &protocol.StepStatus{State: protocol.StepRunning, Tally: &protocol.Tally{Done: 7, Total: 9000}}
	want := `flowchart TD
    n0(["topic"])
    n1["write"]
    n2{{"write.draft.judges.tone"}}
    n3["split"]
    n4[["each<br>running · 7/9000"]]:::busy
    n5{{"end"}}
    n6["sum"]
    n0 -->|"topic"| n1
    n1 -->|"draft"| n2
    n2 -->|"draft"| n3
    n3 -->|"part[#36;i]"| n4
    n0 -->|"topic"| n5
    n1 -->|"notes"| n5
    n4 -->|"part[#42;].out"| n6
    classDef busy fill:#e5eeff,stroke:#2760d8,color:#14171c
`
	if got := Mermaid(g); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestANameIsNeverMermaidsSyntax(t *testing.T) {
	got := Mermaid(&protocol.Graph{Nodes: []protocol.Node{{Name: "_a_é\"]\n<b>`%s#\x1b"}}})
	if want := `n0["#95;a_é#34;]#10;#60;b#62;#96;#37;s#35;#27;"]`; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNodesNeverOverlapAndEdgesRunDown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 20).Draw(t, "nodes")
		g, order := &protocol.Graph{Nodes: make([]protocol.Node, n)}, make([]int, n)
		for i := range order {
			order[i] = i
		}
		order = rapid.Permutation(order).Draw(t, "order")
		for to := 1; to < n; to++ {
			for _, from := range rapid.SliceOfNDistinct(rapid.IntRange(0, to-1), 0, 3, rapid.ID).Draw(t, "parents") {
				g.Edges = append(g.Edges, protocol.Edge{From: order[from], To: order[to]})
			}
		}
		d := Draw(g)
		for i, a := range d.Corners {
			if a.X < 0 || a.Y < 0 || a.X+NodeWidth > d.Width || a.Y+NodeHeight > d.Height {
				t.Fatalf("%v is outside %d by %d", a, d.Width, d.Height)
			}
			for _, b := range d.Corners[:i] {
				if a.Y == b.Y && max(a.X-b.X, b.X-a.X) < NodeWidth {
					t.Fatalf("%v overlaps %v", a, b)
				}
			}
		}
		for i, edge := range g.Edges {
			from, to := d.Corners[edge.From], d.Corners[edge.To]
			if from.Y >= to.Y || !strings.HasSuffix(d.Paths[i], fmt.Sprintf(" %d %dV%d", to.X+NodeWidth/2, to.Y-stem, to.Y)) {
				t.Fatalf("the edge from %v to %v is %s", from, to, d.Paths[i])
			}
		}
	})
}

func TestAWideFanOutIsNoWiderThanOneRowAndTwoLanes(t *testing.T) {
	const n = 60
	g := &protocol.Graph{Nodes: make([]protocol.Node, n+2)}
	for i := 1; i <= n; i++ {
		g.Edges = append(g.Edges, protocol.Edge{From: 0, To: i}, protocol.Edge{From: i, To: n + 1})
	}
	if got, want := Draw(g).Width, perRow*NodeWidth+2*laneWidth+(perRow+1)*gap+2*margin; got > want {
		t.Errorf("it is %d wide, want at most %d", got, want)
	}
}
