package hub

import (
	"cmp"
	"slices"
	"strings"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// announceNeed tells of a step or an input that has come to need a person.
func announceNeed(tx *store.Tx, f *store.Flow, s protocol.StepStatus) {
	phrase := map[protocol.StepState]string{
		protocol.StepFailed:   "has failed",
		protocol.StepHeld:     "is held",
		protocol.StepRejected: "was rejected",
		protocol.StepQuestion: "has a question",
		protocol.StepApproval: "waits for approval",
		protocol.StepInput:    "needs a value",
		protocol.StepBudget:   "is out of budget",
	}[s.State]
	if s.State == protocol.StepInput {
		s.Detail = "" // it would only say that again
	}
	announce(tx, f, ": "+strings.TrimSpace(s.Step+" "+s.Key)+" "+cmp.Or(phrase, "needs a person"), protocol.Notice{
		Event: protocol.EventNeed, State: string(s.State), Step: s.Step, Key: s.Key, Path: s.Path, Detail: s.Detail,
	})
}

// announceState tells of a family's new state, unless its needs have said all there is.
func announceState(tx *store.Tx, root *store.Flow, state protocol.State) {
	switch state {
	case protocol.Running:
	case protocol.Done, protocol.Cancelled:
		announce(tx, root, " is "+string(state), protocol.Notice{Event: protocol.EventEnded, State: string(state), Detail: root.CancelReason})
	default:
		if !root.Busy() && !slices.ContainsFunc(root.Family(), func(f *store.Flow) bool { return len(tx.Needy(f)) > 0 }) {
			announce(tx, root, " has stopped", protocol.Notice{Event: protocol.EventStopped, State: string(state)})
		}
	}
}

// announce stores a notice with the change that it tells of. An instance of `up` has its terminal instead.
func announce(tx *store.Tx, f *store.Flow, news string, n protocol.Notice) {
	if f.Scope != "" {
		return
	}
	n.ID, n.At = protocol.NewID("ntc_"), protocol.At(tx.Now)
	n.Workflow, n.Def, n.Title, n.Detail = f.ID, f.Def().Name, f.Root().Title, clip(n.Detail, 1000)
	text := clip(cmp.Or(n.Title, n.Def), 200) + " (" + f.ID + ")" + news
	if n.Detail != "" {
		text += ": " + n.Detail
	}
	n.Text = inert(text)
	tx.Announce(n)
}

// inert keeps an agent's words from paging a channel or dressing up a link. The
// entities are those that Slack asks for, and a zero-width space undoes the rest.
func inert(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(").Replace(text)
}
