package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/cli/up"
	"owenwork/internal/hub"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// capWithAgents has room for a command and for four agents, which mostly wait for their provider and so need no CPU each.
const capWithAgents = 5

type upCommand struct {
	printer
	db, harness string
	inputs      []string
	cap         int
	new, keep   bool
	ui          bool
	budget      budgetFlags
}

func newUp() *cobra.Command {
	var c upCommand
	cmd := &cobra.Command{
		Use:   "up FILE",
		Short: "Run a workflow on this machine, or resume it",
		Long: `Run a workflow on this machine until it is done or nothing more can run.

Run it again with the same file and it carries on: finished steps are kept, and
failed or edited ones run again. It exits 0 only when the workflow is done.`,
		Example: `  owenwork examples hello > hello.yaml && owenwork up hello.yaml
  owenwork up ship.yaml --input 'release={"tag": "v1.2.0"}' --cap 8
  owenwork up fix.yaml --harness claude --budget-usd 5`,
		Args: exactly("FILE"),
		RunE: c.run,
	}
	addInputFlag(cmd, &c.inputs)
	cmd.Flags().StringVar(&c.db, "db", "", "keep the work in the SQLite database at `PATH` (default $OWENWORK_DB, else "+localDB+")")
	c.addJSONFlag(cmd.Flags())
	cmd.Flags().IntVar(&c.cap, "cap", max(runtime.NumCPU(), 3), "run at most `N` commands and agents at once")
	cmd.Flags().Lookup("cap").DefValue = "one for each CPU, and at least 3, or 5 with --harness"
	addHarnessFlag(cmd, &c.harness)
	c.budget.add(cmd)
	cmd.Flags().BoolVar(&c.ui, "ui", false, "print a link to the dashboard, and wait there for whatever needs a person")
	cmd.Flags().BoolVar(&c.new, "new", false, "start a new instance even if there is one to resume")
	cmd.Flags().BoolVar(&c.keep, "keep", false, "resume although files have changed since finished steps saw them")
	return cmd
}

func (c *upCommand) run(cmd *cobra.Command, args []string) error {
	switch {
	case c.cap < 1:
		return usagef("--cap must be at least 1")
	case c.new && c.keep:
		return usagef("--new starts again and --keep resumes; give only one")
	}
	if err := c.budget.check(cmd); err != nil {
		return err
	}
	job, err := c.job(args[0])
	if err != nil {
		return err
	}
	agents, err := runnerHarness(cmd, c.harness)
	if err := cmp.Or(err, exportHarness(agents)); err != nil {
		return err
	}
	if agents != nil {
		if !cmd.Flags().Changed("cap") {
			c.cap = max(c.cap, capWithAgents)
		}
		if err := agents.Measures(c.budget.Amount); err != nil {
			return usagef("%v", err)
		}
	}
	db, again := chosenDB(c.db)
	if store.IsURL(db) {
		return usagef("`up` keeps its work on this machine, in SQLite: give --db a path, or use `owenwork flow push` and `flow start` with %s", store.Name(db))
	}
	if db, err = prepareDB(db); err != nil {
		return err
	}
	child, err := upChild()
	if err != nil {
		return err
	}

	ctx, stop := interruptible(cmd.Context())
	defer stop()
	place, done := display.Place{Dir: job.Up.Dir, DB: again}, false
	err = up.Run(ctx, up.Options{
		Job: job, DB: db, Cap: c.cap, New: c.new, Keep: c.keep, UI: c.ui, Child: child,
		Place: place, Flags: c.repeated(cmd), Progress: display.NewProgress(os.Stderr, stepNames(job.Def)),
		Report: func(status *protocol.Status, artifacts []protocol.Artifact) error {
			done = status.Done
			return c.report(status, artifacts, place)
		},
	})
	if refusal, ok := errors.AsType[*up.Refusal](err); ok && c.json {
		result := resultOf(refusal.Status, refusal.Artifacts)
		result.Done, result.Stopped, result.Refused = false, protocol.Waiting, refusal.Error()
		return errors.Join(err, printJSON(result))
	}
	if err == nil && !done {
		return errReported
	}
	return err
}

// stepNames returns the names that progress may show, where a called step's begins with its caller's.
func stepNames(root *workflow.Def) []string {
	names := map[string][]string{}
	for _, def := range append(root.Needs(), root) { // each after those that it calls
		for _, step := range def.Steps {
			if step.Call == nil {
				names[def.Name] = append(names[def.Name], step.Name)
				continue
			}
			// Only the longest can widen the column.
			longest := slices.MaxFunc(names[step.Call.Def], func(a, b string) int { return len(a) - len(b) })
			names[def.Name] = append(names[def.Name], step.Name+"/"+longest)
		}
	}
	return names[root.Name]
}

// repeated returns the flags that a command suggested in place of this one must keep.
func (c *upCommand) repeated(cmd *cobra.Command) (flags []string) {
	for _, input := range c.inputs {
		flags = append(flags, "--input", input)
	}
	if c.ui {
		flags = append(flags, "--ui")
	}
	if cmd.Flags().Changed("cap") {
		flags = append(flags, "--cap", strconv.Itoa(c.cap))
	}
	return flags
}

func (c *upCommand) job(file string) (job hub.Job, err error) {
	if job.Inputs, err = readInputs(c.inputs); err != nil {
		return job, err
	}
	if job.Def, err = workflow.Load(file); err != nil {
		return job, offerExample(err, file)
	}
	if err := hub.CheckInputs(job.Def, job.Inputs); err != nil {
		return job, fmt.Errorf("--input: %w", err)
	}
	job.Up.File, job.Up.Harness, job.Up.Budget = file, c.harness, c.budget.Amount
	job.Up.Dir, err = workingDir()
	return job, err
}

// upResult is what `up --json` prints.
type upResult struct {
	Workflow  string                `json:"workflow"`
	Done      bool                  `json:"done"`
	Stopped   protocol.State        `json:"stopped,omitempty"`
	Refused   string                `json:"refused,omitempty"`
	Artifacts map[string]upArtifact `json:"artifacts"`
	Cost      *protocol.Cost        `json:"cost,omitempty"`
	Branches  []protocol.Branch     `json:"branches,omitempty"`
}

type upArtifact struct {
	State string          `json:"state"`
	Value json.RawMessage `json:"value"`
}

func (c *upCommand) report(status *protocol.Status, artifacts []protocol.Artifact, place display.Place) error {
	fmt.Fprintln(os.Stderr)
	if !c.json {
		display.Stopped(os.Stdout, status, place, time.Now())
		return nil
	}
	display.Stopped(os.Stderr, status, place, time.Now())
	return printJSON(resultOf(status, artifacts))
}

func resultOf(status *protocol.Status, artifacts []protocol.Artifact) upResult {
	result := upResult{Workflow: status.Workflow, Done: status.Done, Artifacts: map[string]upArtifact{}, Cost: status.Cost, Branches: status.Branches}
	if !status.Done {
		if result.Stopped = status.Stopped(); result.Stopped == protocol.Cancelled {
			result.Stopped = protocol.Failed
		}
	}
	for _, a := range artifacts {
		result.Artifacts[a.Path] = upArtifact{a.State, a.Value}
	}
	return result
}
