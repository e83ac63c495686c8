package protocol

// The events that a [Notice] tells of.
const (
	EventNeed    = "needs_person" // a step or an input has come to need a person
	EventStopped = "stopped"      // nothing more can run, though no step has asked for anything
	EventEnded   = "ended"        // the instance is done or cancelled
)

// A Notice is what a hub posts to the URL of --notify.
type Notice struct {
	// ID is the same each time that one notice is posted.
	ID    string `json:"id"`
	Event string `json:"event"`
	// Text is the notice in a sentence, with nothing that a chat tool would take for a mention or a link's label.
	Text string `json:"text"`
	At   Millis `json:"at"`

	Workflow string `json:"workflow"`
	Def      string `json:"def"`
	Title    string `json:"title,omitempty"`
	// State is the step's for a need, and otherwise the instance's. The rest are as in [StepStatus].
	State  string `json:"state"`
	Step   string `json:"step,omitempty"`
	Key    string `json:"key,omitempty"`
	Path   string `json:"path,omitempty"`
	Detail string `json:"detail,omitempty"`
}
