package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

func (o *operator) push() *cobra.Command {
	return &cobra.Command{
		Use:   "push FILE|DIR...",
		Short: "Check workflows and publish them to the hub",
		Long: `Check workflows and publish them to the hub, with their body files and the workflows
that they include or call. If any is invalid, none is published.
Instances that have already started keep their version until you adopt the new one.`,
		Example: "  owenwork flow push nightly.yaml\n  owenwork flow push workflows/",
		Args:    exactly("FILE|DIR..."),
		RunE: func(cmd *cobra.Command, args []string) error {
			defs, err := loadAll(args)
			if err != nil {
				return err
			}
			return o.with(cmd.Context(), true, func(ctx context.Context) error { return o.publish(ctx, defs) })
		},
	}
}

// loadAll returns the workflows at paths, each after those that it includes or calls.
// It reports the mistakes of every file at once.
func loadAll(paths []string) ([]*workflow.Def, error) {
	var defs []*workflow.Def
	var errs []error
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			def, err := workflow.Load(path)
			defs, errs = append(defs, def), append(errs, err)
			continue
		}
		found, err := workflow.LoadDir(path)
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("%s has no *.yaml or *.yml file", path)
		}
		for _, name := range slices.Sorted(maps.Keys(found)) {
			defs = append(defs, found[name])
		}
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	var ordered []*workflow.Def
	hashes := map[string]string{}
	for _, given := range defs {
		for _, def := range append(given.Needs(), given) {
			if hash, seen := hashes[def.Name]; !seen {
				ordered, hashes[def.Name] = append(ordered, def), def.Hash()
			} else if hash != def.Hash() {
				return nil, fmt.Errorf("two of these files, or of those that they include or call, define the workflow %q; rename one", def.Name)
			}
		}
	}
	return ordered, nil
}

func (o *operator) publish(ctx context.Context, defs []*workflow.Def) error {
	var responses []*protocol.PublishResponse
	for _, def := range defs {
		response, err := o.client.Publish(ctx, protocol.PublishRequest{YAML: def.Source(), Files: def.BodyFiles()})
		if err != nil {
			return err
		}
		if !response.OK {
			return fmt.Errorf("the hub refused %s: %s", def.Name, response.Error)
		}
		responses = append(responses, response)
		change := "published"
		if response.Unchanged {
			change = "unchanged"
		}
		if !o.json {
			fmt.Printf("%s version %d %s\n", display.Line(response.Name), response.Version, change)
		}
	}
	if o.json {
		return printJSON(responses)
	}
	return nil
}

func (o *operator) start() *cobra.Command {
	var inputs []string
	var limit budgetFlags
	cmd := &cobra.Command{
		Use:     "start NAME",
		Short:   "Start an instance of a published workflow, and print its id",
		Example: `  owenwork flow start nightly --input 'branch={"name": "main"}'`,
		Args:    exactly("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := limit.check(cmd); err != nil {
				return err
			}
			provide, err := readInputs(inputs)
			if err != nil {
				return err
			}
			return o.with(cmd.Context(), false, func(ctx context.Context) error {
				response, err := o.client.Start(ctx, protocol.StartRequest{Name: args[0], Provide: provide, Budget: limit.Amount})
				if protocol.StatusOf(err) == http.StatusNotFound {
					return fmt.Errorf("%w\n`owenwork flow push FILE` publishes a workflow, under the name in the file", err)
				} else if err != nil {
					return err
				}
				return o.line(response, response.Workflow)
			})
		},
	}
	addInputFlag(cmd, &inputs)
	limit.add(cmd)
	return cmd
}

func (o *operator) adopt() *cobra.Command {
	return &cobra.Command{
		Use:   "adopt ID",
		Short: "Move an instance to the newest version of its workflow",
		Long: `Move an instance to the newest version of its workflow. New steps and inputs appear,
removed ones go, and what is built stays built unless what it consumes has changed.`,
		Example: "  owenwork flow adopt wf_4ab38481",
		Args:    exactly("ID"),
		RunE: o.run(func(ctx context.Context, args []string) error {
			return o.acknowledge(o.client.Adopt(ctx, protocol.AdoptRequest{Workflow: args[0]}))
		}),
	}
}

func (o *operator) cancel() *cobra.Command {
	var text string
	cmd := &cobra.Command{
		Use:     "cancel ID",
		Short:   "End an instance for good, and stop its commands",
		Example: "  owenwork flow cancel wf_4ab38481 --text 'wrong branch'",
		Args:    exactly("ID"),
		RunE: o.run(func(ctx context.Context, args []string) error {
			response, err := o.client.Cancel(ctx, protocol.CancelRequest{Workflow: args[0], Reason: text})
			if err != nil {
				return err
			}
			if status, err := o.look(ctx, args[0]); err == nil && status.Up != nil && !status.Terminal && !o.place.UpRunning {
				defer fmt.Fprintln(os.Stderr, "To run its clean-up steps:", o.place.Up(*status.Up))
			}
			return o.line(response, response.Text)
		}),
	}
	cmd.Flags().StringVar(&text, "text", "", "record why, as `TEXT`")
	return cmd
}
