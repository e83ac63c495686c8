package cli

import (
	"cmp"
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
	return o.line(ack, ack.Text)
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
	return o.withReason((*protocol.Client).RejectArtifact, "tell the next run what is wrong, as `TEXT`", &cobra.Command{
		Use:     "reject ID PATH",
		Short:   "Send an artifact back to be built again",
		Example: "  owenwork flow reject wf_4ab3 draft --text 'it misses the upgrade steps'",
	})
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
			requests, err := o.toRetry(ctx, args)
			for i := 0; err == nil && i < len(requests); i++ {
				requests[i].Text = text
				err = o.acknowledge(o.client.Retry(ctx, requests[i]))
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&text, "text", "", "give the next run `TEXT` as an answer or as advice")
	return cmd
}

func (o *operator) toRetry(ctx context.Context, args []string) (requests []protocol.RetryRequest, _ error) {
	if len(args) == 2 {
		return append(requests, protocol.RetryRequest{Workflow: args[0], Path: args[1]}), nil
	}
	status, err := o.client.Status(ctx, args[0])
	if err != nil {
		return nil, err
	}
	for _, step := range status.Steps {
		req := protocol.RetryRequest{Workflow: cmp.Or(step.Workflow, status.Workflow), Path: step.Path}
		if step.Retryable() && !slices.Contains(requests, req) {
			requests = append(requests, req)
		}
	}
	if len(requests) == 0 {
		return nil, fmt.Errorf("no step of %s has failed; name the PATH to retry", display.ShortID(status.Workflow))
	}
	return requests, nil
}

func (o *operator) skip() *cobra.Command {
	return o.withReason((*protocol.Client).SkipArtifact, "record why, as `TEXT`", &cobra.Command{
		Use:   "skip ID PATH",
		Short: "Go on without an artifact that is owed; what depends on it is skipped too",
		Long: `Go on without an artifact that is owed. What depends on it is skipped too, until its
inputs change or you retry it. To drop one element from a reduce, retract that instead.`,
		Example: "  owenwork flow skip wf_4ab3 docs --text 'nothing to document'",
	})
}

func (o *operator) retract() *cobra.Command {
	return o.withReason((*protocol.Client).RetractArtifact, "record why, as `TEXT`", &cobra.Command{
		Use:     "retract ID ELEMENT",
		Short:   "Drop an element of a collection for good, with all that was built on it",
		Example: "  owenwork flow retract wf_4ab3 'files[7]' --text 'it is generated'",
	})
}

type artifactVerb func(*protocol.Client, context.Context, protocol.RejectArtifactRequest) (*protocol.Ack, error)

// withReason completes a command that does one thing to one artifact, and may say why.
func (o *operator) withReason(verb artifactVerb, usage string, cmd *cobra.Command) *cobra.Command {
	text := cmd.Flags().String("text", "", usage)
	cmd.Args = exactly(strings.Fields(cmd.Use)[1:]...)
	cmd.RunE = o.answer(func(ctx context.Context, args []string) error {
		return o.acknowledge(verb(o.client, ctx, protocol.RejectArtifactRequest{Workflow: args[0], Path: args[1], Reason: *text}))
	})
	return cmd
}
