package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/graph"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

func (o *operator) graph() *cobra.Command {
	return &cobra.Command{
		Use:   "graph FILE|ID",
		Short: "Print a workflow file, or an instance with its states, as a Mermaid flowchart",
		Example: `  owenwork flow graph hello.yaml
  owenwork flow graph wf_4ab3`,
		Args: exactly("FILE|ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if namesFile(args[0]) {
				def, err := workflow.Load(args[0])
				if err != nil {
					return err
				}
				return o.printGraph(graph.Of(def))
			}
			return o.with(cmd.Context(), false, func(ctx context.Context) error {
				g, err := o.client.Graph(ctx, args[0])
				if err != nil {
					return err
				}
				return o.printGraph(g)
			})
		},
	}
}

// namesFile is true of a missing file too, since no id has a dot or a slash.
func namesFile(arg string) bool {
	_, err := os.Stat(arg)
	return err == nil || strings.ContainsAny(arg, "./")
}

func (o *operator) printGraph(g *protocol.Graph) error {
	if o.json {
		return printJSON(g)
	}
	_, err := fmt.Print(graph.Mermaid(g))
	return err
}
