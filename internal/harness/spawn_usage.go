package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"owenwork/internal/budget"
)

// usageFile, in a run directory, is where a command may write its [Usage].
const usageFile = "usage.json"

// What an integration can say that its command reports.
const (
	inUSD    = "usd"
	inTokens = "tokens"
)

func (j Job) usagePath() string { return filepath.Join(j.Dir, usageFile) }

// limitText is empty for no limit.
func limitText(limit float64) string {
	if limit == 0 {
		return ""
	}
	return strconv.FormatFloat(limit, 'f', -1, 64)
}

// reports is [Integration.Measures] for a command.
func (in Integration) reports(b budget.Amount) error {
	missing := inUSD
	if b.USD == 0 || slices.Contains(in.Reports, inUSD) {
		if missing = inTokens; b.Tokens == 0 || slices.Contains(in.Reports, inTokens) {
			return nil
		}
	}
	return fmt.Errorf("the harness %s reports no %s, so it cannot keep --budget-%[2]s; have its command write $OWENWORK_USAGE and add `reports: [%[2]s]` to it, "+
		"or leave the budget out", in.Name, missing)
}

// usage returns what the command says that it spent, and whether that has every measure of the job's budget.
// A misspelt key must not read as a run that was free.
func (spawner) usage(job Job) (usage Usage, complete bool) {
	const limit = 64 << 10
	text, err := ReadOutput(job.usagePath(), limit)
	if err == nil && len(text) == 0 {
		return Usage{}, false
	}
	text = bytes.TrimPrefix(text, bom)
	var given struct{ CostUSD, InputTokens, OutputTokens *float64 }
	if err := cmp.Or(err, json.Unmarshal(text, &usage), json.Unmarshal(text, &given), usage.Amount().Check()); err != nil {
		fmt.Fprintf(job.Log, "cannot use %s: %v\n", usageFile, err)
		return Usage{}, false
	}
	return usage, (job.Budget.USD == 0 || given.CostUSD != nil) && (job.Budget.Tokens == 0 || cmp.Or(given.InputTokens, given.OutputTokens) != nil)
}
