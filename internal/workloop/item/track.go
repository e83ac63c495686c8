package item

import (
	"slices"

	"owenwork/internal/workloop/journal"
)

// A Position is where an item stands.
type Position struct {
	State       string `json:"state"`
	Stage       string `json:"current_stage"`
	BlockedFrom string `json:"blocked_from,omitempty"`
}

// A Track follows an item's moves. Two branches may each have moved it, so it
// also keeps where the others left it, until they agree or a person chooses.
type Track struct {
	Position
	UpdatedAt string     `json:"updated_at,omitempty"`
	Rivals    []Position `json:"rivals,omitempty"`
	// Exits has the state that each state was last left for.
	Exits map[string]string `json:"exits,omitempty"`
}

// Fork returns the states that branches disagree between, or nil if they do not.
func (t *Track) Fork() []string {
	if len(t.Rivals) == 0 {
		return nil
	}
	states := []string{t.State}
	for _, rival := range t.Rivals {
		states = append(states, rival.State)
	}
	return states
}

// Apply folds one more event into the track.
func (t *Track) Apply(e journal.Event) {
	switch e.Type {
	case EventCreated:
		if t.State == "" {
			t.Position = Position{State: Intake, Stage: Intake}
		}
	case EventTransitioned, EventArchived:
		if m := data[Move](e); m.To != "" && t.move(m) {
			t.UpdatedAt = e.Timestamp
		}
	case EventStageAdvanced:
		// A stage with a state of its own came with the transition, unless that was another branch's.
		if to := e.Text("to_stage"); to != "" && stateOf(to) == "" {
			t.Stage = to
		}
	}
}

// move reports whether m was news.
func (t *Track) move(m Move) bool {
	heads := append([]Position{t.Position}, t.Rivals...)
	at := func(state string) int {
		return slices.IndexFunc(heads, func(p Position) bool { return p.State == state })
	}
	next := t.moved(m)
	switch from, to := at(m.From), at(m.To); {
	case m.Settles && len(heads) > 1 && to >= 0:
		next, heads = heads[to], nil
	case m.Settles: // Another branch settled it too. If it chose otherwise, the fork is back.
		if to >= 0 {
			return false
		}
	case from >= 0:
		next = heads[from].moved(m)
		heads = slices.Delete(heads, from, from+1)
	case t.Exits[m.From] == m.To || m.To == t.State: // Another branch got there first.
		return false
	}
	if t.Exits == nil {
		t.Exits = map[string]string{}
	}
	t.Exits[m.From] = m.To

	heads = slices.Insert(slices.DeleteFunc(heads, func(p Position) bool { return p.State == next.State }), 0, next)
	// The latest move stands for the item, except that a merge alone revives nothing.
	if i := at(Archived); i > 0 {
		heads[0], heads[i] = heads[i], heads[0]
	}
	t.Position, t.Rivals = heads[0], heads[1:]
	return true
}

func (p Position) moved(m Move) Position {
	if stage := stageOf(m.To); stage != "" && (p.State != Blocked || m.To != p.BlockedFrom) {
		p.Stage = stage
	}
	p.State, p.BlockedFrom = m.To, ""
	if m.To == Blocked {
		p.BlockedFrom = m.From
	}
	return p
}
