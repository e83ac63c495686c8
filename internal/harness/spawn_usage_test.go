package harness

import (
	"io"
	"testing"

	"owenwork/internal/budget"
)

func TestACommandsUsageIsFinalOnlyIfItCanBeBelieved(t *testing.T) {
	for command, want := range map[string]Result{
		`echo "{\"costUsd\": $OWENWORK_BUDGET_USD}" > {usage}; exit 1`: {Usage: Usage{CostUSD: 0.25}, Final: true},
		`echo '{"costUsd": 0}' > {usage}`:                              {Final: true},
		`echo '{"costUsd": 0.1}' > {usage}; kill -9 $$`:                {Usage: Usage{CostUSD: 0.1}},
		`echo '{"cost": 0.1}' > {usage}`:                               {},
		`echo '{"costUsd": -1}' > {usage}`:                             {},
		`head -c 1000000 /dev/zero > {usage}`:                          {},
		`true`:                                                         {},
	} {
		job := Job{Dir: t.TempDir(), WorkDir: t.TempDir(), Budget: budget.Amount{USD: 0.25}, Log: io.Discard}
		got, _ := open(t, Integration{Adapter: SpawnCLI, Command: command}).Dispatch(t.Context(), job)
		if got.Usage != want.Usage || got.Final != want.Final {
			t.Errorf("%s: got %+v, want %+v", command, got, want)
		}
	}
}
