package engine

import (
	"encoding/json"
	"time"
)

// Seal says that the collection which a live run builds is complete, as the traces
// do: unlike a commit of the seal, it leaves the instance's caller alone.
func (in *Instance) Seal(runID string, value json.RawMessage, now time.Time) (Result, error) {
	run, seal, err := in.seal(runID)
	if err != nil {
		return Result{}, err
	}
	defer in.settle(now)
	return in.build(run, seal.Path, value, false, now)
}
