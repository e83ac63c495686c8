package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/workloop/item"
)

func (w *workLoop) inputWait() *cobra.Command {
	var interval, longest, timeout time.Duration
	var factor float64
	cmd := w.inLoop(&cobra.Command{
		Use:     "wait ID",
		Short:   "Wait until a request is closed, and print its answer",
		Long:    "Wait until a request is closed, and print its status and answer. At the timeout it prints pending and exits 0.",
		Example: "  owenwork input wait IN-48210937 --timeout 1h",
		Args:    exactly("ID"),
	}, func(ctx context.Context, args []string) error {
		if interval <= 0 || longest <= 0 || timeout < 0 || !(factor >= 1) {
			return usagef("--interval and --max-interval must be above 0, --timeout 0 or more, and --factor 1 or more")
		}
		began := time.Now()
		for pause := min(interval, longest); ; pause = time.Duration(min(float64(pause)*factor, float64(longest))) {
			r, err := w.loop.Request(ctx, args[0])
			left := timeout - time.Since(began)
			switch {
			case err != nil:
				return err
			case r.Status == item.Answered:
				return w.print(r, "%s: %s", r.Status, r.Answer)
			case r.Status != item.Pending || timeout > 0 && left <= 0:
				return w.print(r, "%s", r.Status)
			case timeout > 0:
				pause = min(pause, left)
			}
			time.Sleep(pause)
		}
	})
	cmd.Flags().DurationVar(&interval, "interval", 5*time.Second, "look again after `DURATION` at first")
	cmd.Flags().Float64Var(&factor, "factor", 2, "multiply the interval by `N` each time")
	cmd.Flags().DurationVar(&longest, "max-interval", time.Minute, "let the interval grow to `DURATION`")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after `DURATION` (default never)")
	return cmd
}
