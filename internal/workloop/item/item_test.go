package item

import (
	"fmt"
	"strings"
	"testing"

	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// moved folds moves written like "a>b", or "a=b" for one that settles a fork.
func moved(moves string) *Item {
	it := Fold("WI-1", []journal.Event{journal.New(EventCreated, "WI-1", "", Creation{Title: "x"})})
	for move := range strings.FieldsSeq("intake>a " + moves) {
		at := strings.IndexAny(move, ">=")
		it.Apply(journal.New(EventTransitioned, "WI-1", "", Move{From: move[:at], To: move[at+1:], Settles: move[at] == '='}))
	}
	return it
}

func TestForks(t *testing.T) {
	for _, c := range []struct{ rule, moves, want string }{
		{"branches that agree have no fork", "a>b a>b", "b []"},
		{"a branch may lag behind", "a>b b>c a>b", "c []"},
		{"different moves from one state are a fork", "a>b a>c", "c [c b]"},
		{"each side of a fork may go on", "a>b a>c b>d", "d [d c]"},
		{"a lagging branch may turn off", "a>b b>c a>b b>d", "d [d c]"},
		{"an old move is no excuse for a new one", "a>b b>a a>c a>b", "b [b c]"},
		{"a fork ends when its sides meet", "a>b a>c b>c", "c []"},
		{"a merge revives nothing", "a>archived a>b", "archived [archived b]"},
		{"a person may choose either side", "a>b a>c c=b", "b []"},
		{"both branches may choose alike", "a>b a>c c=b c=b", "b []"},
		{"choosing differently is a fork again", "a>b a>c c=b c=c", "c [c b]"},
	} {
		if it := moved(c.moves); fmt.Sprint(it.State, " ", it.Fork()) != c.want {
			t.Errorf("%s: got %s %v, want %s", c.rule, it.State, it.Fork(), c.want)
		}
	}
}

func TestOnward(t *testing.T) {
	for _, c := range []struct{ rule, edges, stages, state, stage, want string }{
		{"one edge", "intake>discovering", "discovery", Intake, Intake, "discovery true [discovering]"},
		{"a short profile passes states by", "intake>discovering discovering>planning", "planning", Intake, Intake, "planning true [discovering planning]"},
		{"being blocked is no path", "*>blocked blocked>planning", "planning", Intake, Intake, "planning false []"},
		{"a stage of one's own needs no edge", "", "planning docs", "planning", "planning", "docs true []"},
		{"a stage outside the profile leads to the next inside", "planning>implementing", "discovery implementation", "planning", "planning", "implementation true [implementing]"},
		{"shipping leads through shipped", "shipping>shipped shipped>retrospecting", "shipping retrospective", Shipping, "shipping", "retrospective true [shipped retrospecting]"},
		{"so it does as the last stage", "shipping>shipped", "shipping", Shipping, "shipping", " true [shipped]"},
		{"an early lifecycle ends at shipped", "shipping>shipped", "shipping retrospective", Shipped, "shipping", " true []"},
	} {
		lifecycle := new(project.Lifecycle)
		for edge := range strings.FieldsSeq(c.edges) {
			from, to, _ := strings.Cut(edge, ">")
			lifecycle.Transitions = append(lifecycle.Transitions, project.Edge{From: from, To: to})
		}
		way := Position{State: c.state, Stage: c.stage}.Onward(lifecycle, strings.Fields(c.stages))
		var states []string
		for _, edge := range way.Edges {
			states = append(states, edge.To)
		}
		if got := fmt.Sprint(way.Stage, " ", way.Open, " ", states); got != c.want {
			t.Errorf("%s: got %q, want %q", c.rule, got, c.want)
		}
	}
}

func TestOnlyAnOutcomeWithNothingAgainstItPasses(t *testing.T) {
	for outcome, want := range map[string]string{
		"complete pass advance_stage":         "collected done",
		"complete pass_with_notes complete":   "collected done",
		"complete pass ":                      "collected done",
		"complete needs_rework advance_stage": "retry ready",
		"complete pass retry":                 "retry ready",
		"complete pass await_input":           "retry ready",
		"complete pass escalate":              "collected ready",
		"complete blocked advance_stage":      "collected ready",
		"failed pass advance_stage":           "failed ready",
	} {
		it, words := moved(""), strings.Split(outcome, " ")
		it.Apply(journal.New(EventInvoked, it.ID, "", Invocation{ID: "run_1", Skill: "ox-agent/tdd", Stage: "s"}))
		it.Apply(journal.New(EventCompleted, it.ID, "", Outcome{Run: "run_1", Status: words[0], Verdict: words[1], NextAction: words[2]}))
		if got := fmt.Sprint(it.Runs[0].Status, " ", it.SkillStep(&project.Skill{Dir: "tdd"}, "s").State); got != want {
			t.Errorf("%s: got %s, want %s", outcome, got, want)
		}
	}
}

func TestSlug(t *testing.T) {
	for title, want := range map[string]string{
		"  Add a CSV export!":           "add-a-csv-export",
		"../../x":                       "x",
		"日本語":                           "work-item",
		strings.Repeat("a", 47) + " bc": strings.Repeat("a", 47),
	} {
		if got := Slug(title); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}
