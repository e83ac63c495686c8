package cli

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

func (o *operator) backup() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the hub's SQLite database to a new file, while it serves",
		Long: `Copy the hub's SQLite database to a new file, while it serves. The copy is the
database as it was at one moment. To restore it, serve it: owenwork hub serve --db FILE`,
		Example: "  owenwork hub backup monday.db",
		Args:    exactly("FILE"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if o.origin == "" { // Only a store can be copied, so a login is no rival to one.
				if o.db, err = storeHere(o.db); err != nil {
					return err
				}
			}
			db, err := o.choose()
			switch {
			case err != nil:
				return err
			case o.origin != "":
				return usagef("a hub is backed up on its own machine: run this there, with --db")
			case store.IsURL(db):
				return usagef("a PostgreSQL database is backed up with its own tools, such as pg_dump")
			}
			if db, err = realPath(db); err != nil {
				return err
			}
			if err := store.Backup(ctx, db, args[0]); err != nil {
				return err
			}
			return o.line(struct {
				Backup string `json:"backup"`
			}{args[0]}, "backed up to "+args[0])
		},
	}
}

func (o *operator) prune() *cobra.Command {
	var age string
	var req protocol.PruneRequest
	cmd := &cobra.Command{
		Use:   "prune --older-than AGE",
		Short: "Delete old instances that are done or cancelled",
		Long: `Delete the instances that are done or cancelled and have not changed for a time, with
their values, runs and logs, and the instances that they called. One that has failed or waits is kept.`,
		Example: "  owenwork hub prune --older-than 30d --dry-run\n  owenwork hub prune --older-than 12h",
		Args:    exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if req.OlderThanMs = parseAge(age).Milliseconds(); req.OlderThanMs <= 0 {
				return usagef("--older-than takes an age above zero, such as 30d, 12h or 90m")
			}
			return o.with(cmd.Context(), false, func(ctx context.Context) error { return o.pruneAll(ctx, req) })
		},
	}
	cmd.Flags().StringVar(&age, "older-than", "", "keep what has changed within this `AGE`, such as 30d or 12h")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "only count them")
	return cmd
}

func (o *operator) pruneAll(ctx context.Context, req protocol.PruneRequest) error {
	result := struct {
		Pruned int  `json:"pruned"`
		DryRun bool `json:"dryRun"`
	}{DryRun: req.DryRun}
	for more := true; more; more = req.Cursor != 0 {
		response, err := o.client.Prune(ctx, req)
		if err != nil {
			return err
		}
		result.Pruned, req.Cursor = result.Pruned+response.Pruned, response.Cursor
	}
	did := "deleted"
	if req.DryRun {
		did = "would delete"
	}
	return o.line(result, fmt.Sprintf("%s %d finished instance(s)", did, result.Pruned))
}

// parseAge reads a duration, or a number of days. It returns 0 for anything else.
func parseAge(text string) time.Duration {
	days, inDays := strings.CutSuffix(text, "d")
	if inDays {
		n, _ := strconv.ParseUint(days, 10, 64)
		text = strconv.FormatUint(min(n, math.MaxUint32)*24, 10) + "h"
	}
	age, _ := time.ParseDuration(text)
	return age
}
