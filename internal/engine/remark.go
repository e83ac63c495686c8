package engine

import "time"

// Remark adds to the history of an artifact that waits for its judges, and changes nothing
// else. That is how a judge's question, and the answer, reach the orders that follow.
func (in *Instance) Remark(path, by, action, text string, now time.Time) {
	if a := in.artifacts[path]; a != nil && a.State == Submitted {
		in.sendBack(a, Submitted, Reason{At: now, Action: action, Kind: Structural, By: by, Text: text})
		in.settle(now)
	}
}
