package loop

import "testing"

func TestAnItemStandsForItsOnePendingRun(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Add a CSV export")
	r.refused("has no pending run", "run", "collect", "add-a-csv")
	r.refused("there is no run nothing", "run", "collect", "nothing")

	run := r.get("run_id", "run", id, "--harness", "manual")
	r.equal(r.get("run_id", "run", "cancel", "add-a-csv"), run)

	r.ok("run", id, "--harness", "manual")
	r.ok("run", id, "--harness", "manual", "--skill", "adr")
	r.refused("more than one pending run", "run", "cancel", id)
}
