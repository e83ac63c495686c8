package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/protocol"
)

func (o *operator) list() *cobra.Command {
	var limit int
	var workflows bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List instances, newest first",
		Example: "  owenwork flow list\n  owenwork flow list --workflows",
		Args:    exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if limit < 1 {
				return usagef("--limit must be at least 1")
			}
			err := o.with(cmd.Context(), false, func(ctx context.Context) error {
				if workflows {
					return o.listWorkflows(ctx)
				}
				return o.listInstances(ctx, limit)
			})
			if errors.Is(err, errNoHub) && o.db == "" {
				return o.line([]protocol.Summary{}, "Nothing has been run or pushed here.")
			}
			return err
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N`")
	cmd.Flags().BoolVar(&workflows, "workflows", false, "list the published workflows instead")
	return cmd
}

func (o *operator) listInstances(ctx context.Context, limit int) error {
	response, err := o.client.Instances(ctx, limit)
	if err != nil {
		return err
	}
	for i, instance := range response.Instances {
		if instance.State == protocol.Running && o.store != "" {
			status, err := o.look(ctx, instance.Workflow)
			if err != nil {
				return err
			}
			response.Instances[i] = status.Summary
		}
	}
	if response.More {
		defer fmt.Fprintln(os.Stderr, "There are older instances; raise --limit to see them.")
	}
	if len(response.Instances) == 0 && !o.json {
		fmt.Fprintln(os.Stderr, "There are no instances; `owenwork flow start NAME` starts one.")
		return nil
	}
	return o.table(response.Instances, display.Instances(response.Instances, time.Now()))
}

func (o *operator) listWorkflows(ctx context.Context) error {
	response, err := o.client.Workflows(ctx)
	if err != nil {
		return err
	}
	if len(response.Workflows) == 0 && !o.json {
		fmt.Fprintln(os.Stderr, "No workflow has been published; `owenwork flow push FILE` does that.")
		return nil
	}
	return o.table(response.Workflows, display.Workflows(response.Workflows))
}

func (o *operator) status() *cobra.Command {
	return &cobra.Command{
		Use:     "status ID",
		Short:   "Show what is done, running, failed and waiting, and what to type next",
		Example: "  owenwork flow status wf_4ab3",
		Args:    exactly("ID"),
		RunE: o.run(func(ctx context.Context, args []string) error {
			status, err := o.look(ctx, args[0])
			if err != nil {
				return err
			}
			if o.markGone(ctx, status); o.json {
				return printJSON(status)
			}
			display.Status(os.Stdout, status, o.place, time.Now())
			return nil
		}),
	}
}

func (o *operator) show() *cobra.Command {
	return &cobra.Command{
		Use:   "show ID PATH",
		Short: "Print an artifact's value",
		Long: `Print an artifact's value, or the receipt of the command that failed to build it.
With --json, print its state, version and history too.`,
		Example: "  owenwork flow show wf_4ab3 report",
		Args:    exactly("ID", "PATH"),
		RunE: o.run(func(ctx context.Context, args []string) error {
			response, err := o.client.Artifacts(ctx, args[0], args[1])
			for i := 0; err == nil && i < len(response.Artifacts); i++ {
				err = o.showArtifact(response.Artifacts[i])
			}
			return err
		}),
	}
}

func (o *operator) showArtifact(a protocol.Artifact) error {
	if o.json {
		return printJSON(a)
	}
	value, path := a.Value, display.Line(a.Path)
	switch {
	case a.FailedReceipt != nil:
		value = a.FailedReceipt
		fmt.Fprintf(os.Stderr, "%s is %s; this is the receipt of the run that failed.\n", path, a.State)
	case value == nil:
		return fmt.Errorf("%s is %s and has no value", path, a.State)
	case a.State != "green":
		fmt.Fprintf(os.Stderr, "%s is %s; this is its version %d.\n", path, a.State, a.Version)
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, value, "", "  "); err != nil {
		return err
	}
	_, err := fmt.Println(display.JSON(indented.String()))
	return err
}
