package item

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// The kinds of request.
const (
	Clarification = "clarification" // answered with any text
	Decision      = "decision"      // answered with one of its options
	Approval      = "approval"      // approved, which performs its action, or rejected
)

// A request is pending until it has one of the other statuses, which is final.
const (
	Pending   = "pending"
	Answered  = "answered"
	Approved  = "approved"
	Rejected  = "rejected"
	Cancelled = "cancelled"
	Expired   = "expired"
)

// A Request is a question for a person, in the shape of its file.
type Request struct {
	SchemaVersion int      `json:"-" yaml:"schema_version"`
	ID            string   `json:"request_id" yaml:"request_id"`
	Item          string   `json:"work_item_id,omitempty" yaml:"work_item_id,omitempty"`
	Run           string   `json:"run_id,omitempty" yaml:"run_id,omitempty"`
	Kind          string   `json:"kind" yaml:"kind"`
	Question      string   `json:"question" yaml:"question"`
	Options       []string `json:"options,omitempty" yaml:"options,omitempty"`
	Action        Action   `json:"action,omitzero" yaml:"action,omitempty"`
	Status        string   `json:"status" yaml:"status"`
	Answer        string   `json:"answer,omitempty" yaml:"answer,omitempty"`
	CreatedBy     string   `json:"created_by" yaml:"created_by"`
	AnsweredBy    string   `json:"answered_by,omitempty" yaml:"answered_by,omitempty"`
	CreatedAt     string   `json:"created_at" yaml:"created_at"`
	AnsweredAt    string   `json:"answered_at,omitempty" yaml:"answered_at,omitempty"`
	ExpiresAt     string   `json:"expires_at,omitempty" yaml:"expires_at,omitempty"`
	// Tree is the source that an approval is asked for.
	Tree string `json:"source_tree,omitempty" yaml:"source_tree,omitempty"`
}

// An Action is the move that an approval allows.
type Action struct {
	Type   string `json:"type" yaml:"type"`
	Item   string `json:"work_item_id" yaml:"work_item_id"`
	Target string `json:"target" yaml:"target"`
}

// MoveTo returns the action that takes an item to a state.
func MoveTo(id, state string) Action {
	if state == Archived {
		return Action{"archive", id, state}
	}
	return Action{"transition", id, state}
}

// String returns the action as the journal has it, which for no action is "".
func (a Action) String() string {
	if a == (Action{}) {
		return ""
	}
	return fmt.Sprintf("%s %s → %s", a.Type, a.Item, a.Target)
}

func parseAction(text string) Action {
	switch words := strings.Fields(text); {
	case len(words) > 1 && words[0] == "archive":
		return MoveTo(words[1], Archived)
	case len(words) == 4:
		return MoveTo(words[1], words[3])
	}
	return Action{}
}

// Filing returns the data of the event that files the request.
func (r *Request) Filing() Filing {
	return Filing{r.ID, r.Kind, r.Question, r.Run, r.Options, r.Action.String(), r.Tree, r.ExpiresAt}
}

// AsksSame reports whether one response would do for both requests.
func (r *Request) AsksSame(other Request) bool {
	return r.Kind == other.Kind && r.Action == other.Action &&
		(r.Kind == Approval || r.Question == other.Question && slices.Equal(r.Options, other.Options))
}

// Overdue reports whether the request is pending past its time. One whose time is unreadable never is.
func (r *Request) Overdue(now time.Time) bool {
	expiry, err := time.Parse(time.RFC3339, r.ExpiresAt)
	return r.Status == Pending && err == nil && !now.Before(expiry)
}

// Supplement takes from a request's file what Ox-Agent leaves out of the journal.
func (r *Request) Supplement(file Request) {
	r.Kind, r.Question = cmp.Or(r.Kind, file.Kind), cmp.Or(r.Question, file.Question)
	r.Action, r.ExpiresAt = cmp.Or(r.Action, file.Action), cmp.Or(r.ExpiresAt, file.ExpiresAt)
	if r.Options == nil {
		r.Options = file.Options
	}
}

func (it *Item) file(f Filing, e journal.Event) {
	if project.CheckName("", f.ID) != nil || it.Request(f.ID) != nil {
		return
	}
	it.Requests = append(it.Requests, &Request{
		SchemaVersion: project.SchemaVersion, ID: f.ID, Item: it.ID, Run: f.Run,
		Kind: f.Kind, Question: f.Question, Options: f.Options, Action: parseAction(f.Action), Tree: f.Tree,
		Status: Pending, CreatedBy: e.Actor, CreatedAt: e.Timestamp, ExpiresAt: f.ExpiresAt,
	})
}

func (it *Item) close(c Closing, e journal.Event) {
	// If two branches each closed a request, the first answer stands, and outranks having none.
	r := it.Request(c.Request)
	switch {
	case r == nil || r.Answer != "":
	case e.Type == EventAnswered:
		r.Status, r.Answer, r.AnsweredBy, r.AnsweredAt = cmp.Or(c.Outcome, Answered), c.Answer, e.Actor, e.Timestamp
	case r.Status != Pending:
	case e.Type == EventCancelled:
		r.Status, r.AnsweredBy, r.AnsweredAt = Cancelled, e.Actor, e.Timestamp
	default:
		r.Status = Expired
	}
}

// Request returns the request with an id, or nil.
func (it *Item) Request(id string) *Request {
	if i := slices.IndexFunc(it.Requests, func(r *Request) bool { return r.ID == id }); i >= 0 {
		return it.Requests[i]
	}
	return nil
}

// Open returns the requests that are pending.
func (it *Item) Open() []*Request {
	return slices.DeleteFunc(slices.Clone(it.Requests), func(r *Request) bool { return r.Status != Pending })
}

// Awaited returns the pending request that a run filed or shares, or nil.
func (it *Item) Awaited(run *Run) *Request {
	for _, r := range it.Open() {
		if r.Run == run.ID || r.ID == run.Outcome.Shares {
			return r
		}
	}
	return nil
}
