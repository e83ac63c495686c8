package protocol

import "owenwork/internal/budget"

// A Worktree (ours) tells a runner to work an order in the git worktree of a branch.
type Worktree struct {
	Branch string `json:"branch"`
	// Base is the branch that it starts from. Without one, it starts from HEAD, as Base itself does.
	Base string `json:"base,omitempty"`
}

// A Branch (ours) is the work that was done in one worktree: an instance's, or an element's.
type Branch struct {
	// Branch is empty for an element that no step has begun on.
	Branch string `json:"branch,omitempty"`
	// Key is the element's path, and Label a few words from its value.
	Key   string `json:"key,omitempty"`
	Label string `json:"label,omitempty"`
	// State is that of the first of its steps that is not done, and Detail and Tail say why.
	State  StepState     `json:"state"`
	Detail string        `json:"detail,omitempty"`
	Tail   string        `json:"tail,omitempty"`
	Spent  budget.Amount `json:"spent,omitzero"`
}
