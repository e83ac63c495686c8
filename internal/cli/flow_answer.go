package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/protocol"
)

// answer is [operator.run] for a command that speaks for a person. Its check
// guards against a step that approves itself by mistake; it is no security barrier.
func (o *operator) answer(fn action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if os.Getenv("OWENWORK_RUN") != "" {
			return fmt.Errorf("`%s` is for a person, and OWENWORK_RUN says that a step is calling it; run it from your own shell", cmd.CommandPath())
		}
		return o.run(func(ctx context.Context, args []string) error {
			if err := fn(ctx, args); err != nil {
				return err
			}
			// Nothing serves an instance of `up` once that has stopped, so say how to go on.
			if status, err := o.look(ctx, args[0]); err == nil && status.Up != nil && !status.Done && !o.place.UpRunning {
				fmt.Fprintln(os.Stderr, "To go on:", o.place.Up(*status.Up))
			}
			return nil
		})(cmd, args)
	}
}

func (o *operator) acknowledge(ack *protocol.Ack, err error) error {
	switch {
	case err != nil:
		return err
	case !ack.OK:
		return errors.New(ack.Text)
	}
	return o.print(ack, ack.Text)
}

func (o *operator) provide() *cobra.Command {
	return &cobra.Command{
		Use:     "provide ID INPUT JSON|@FILE",
		Short:   "Give an input a value; whatever was built on the old one is built again",
		Example: `  owenwork flow provide wf_4ab3 release '{"tag": "v1.2.0"}'`,
		Args:    exactly("ID", "INPUT", "[JSON]"),
		RunE: o.answer(func(ctx context.Context, args []string) error {
			name, text, ok := strings.Cut(args[1], "=") // as --input writes it
			if len(args) == 3 {
				name, text = args[1], args[2]
			} else if !ok {
				return usagef("the value is missing: JSON or @FILE")
			}
			value, err := readValue(text)
			if err != nil {
				return fmt.Errorf("the value for %s: %w", name, err)
			}
			return o.acknowledge(o.client.Provide(ctx, protocol.ProvideRequest{Workflow: args[0], Name: name, Value: value}))
		}),
	}
}

func (o *operator) accept() *cobra.Command {
	return &cobra.Command{
		Use:   "accept ID PATH [JSON|@FILE]",
		Short: "Approve a step, or turn an artifact green on your word",
		Long: `Approve a step or a judge with "executor: human", or turn any artifact green on your
word, past its judges. Without a value it keeps the one it has, or its failed receipt.`,
		Example: "  owenwork flow accept wf_4ab3 approval",
		Args:    exactly("ID", "PATH", "[JSON]"),
		RunE: o.answer(func(ctx context.Context, args []string) (err error) {
			req := protocol.AcceptRequest{Workflow: args[0], Path: args[1]}
			if len(args) == 3 {
				if req.Value, err = readValue(args[2]); err != nil {
					return fmt.Errorf("the value for %s: %w", req.Path, err)
				}
			}
			return o.acknowledge(o.client.Accept(ctx, req))
		}),
	}
}

func (o *operator) reject() *cobra.Command {
	var text string
	cmd := &cobra.Command{
		Use:     "reject ID PATH",
		Short:   "Send an artifact back to be built again",
		Example: "  owenwork flow reject wf_4ab3 draft --text 'it misses the upgrade steps'",
		Args:    exactly("ID", "PATH"),
		RunE: o.answer(func(ctx context.Context, args []string) error {
			return o.acknowledge(o.client.RejectArtifact(ctx, protocol.RejectArtifactRequest{Workflow: args[0], Path: args[1], Reason: text}))
		}),
	}
	cmd.Flags().StringVar(&text, "text", "", "what is wrong; the next run gets it")
	return cmd
}

func (o *operator) retry() *cobra.Command {
	var text string
	cmd := &cobra.Command{
		Use:   "retry ID [PATH]",
		Short: "Run a failed or held step again, or answer its question",
		Long: `Have an artifact built again, with fresh attempts. Without PATH it retries every
step that has failed; questions and irreversible steps have to be named.`,
		Example: "  owenwork flow retry wf_4ab3\n  owenwork flow retry wf_4ab3 plan --text 'use the staging database'",
		Args:    exactly("ID", "[PATH]"),
		RunE: o.answer(func(ctx context.Context, args []string) error {
			paths, err := o.toRetry(ctx, args)
			for i := 0; err == nil && i < len(paths); i++ {
				err = o.acknowledge(o.client.Retry(ctx, protocol.RetryRequest{Workflow: args[0], Path: paths[i], Text: text}))
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&text, "text", "", "an answer or advice; the next run gets it")
	return cmd
}

func (o *operator) toRetry(ctx context.Context, args []string) ([]string, error) {
	if len(args) == 2 {
		return args[1:], nil
	}
	status, err := o.client.Status(ctx, args[0])
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, step := range status.Steps {
		if step.State == protocol.StepFailed && !slices.Contains(paths, step.Path) {
			paths = append(paths, step.Path)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no step of %s has failed; name the PATH to retry", display.ShortID(status.Workflow))
	}
	return paths, nil
}
