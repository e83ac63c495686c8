package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"owenwork/internal/process"
)

// A transcript is what the events of one run of a CLI have said so far.
type transcript struct {
	Result
	job       Job
	masker    *process.Masker
	overspent func()

	// ended says that the CLI has closed its turn, and failure why that went wrong.
	ended   bool
	failure error
	// lastWords is the agent's latest message.
	lastWords string
	// limit is set while the provider refuses requests.
	limit *LimitError

	responses map[string]bool // Claude Code's, once counted
	rollout   rollout         // Codex's
}

func newTranscript(job Job, overspent func()) *transcript {
	return &transcript{Result: Result{Conversation: job.Resume}, job: job, masker: newMasker(), overspent: overspent, responses: map[string]bool{}}
}

func (t *transcript) mask(text string) string { return string(t.masker.Mask([]byte(text), 0)) }

func (t *transcript) logf(format string, args ...any) {
	_, _ = io.WriteString(t.job.Log, t.mask(fmt.Sprintf(format, args...))+"\n") // The agent can work without a reader.
}

// note logs one line about something long. It masks first, since half a secret would not be known.
func (t *transcript) note(label, text string) { t.logf("%s %s", label, brief(t.mask(text))) }

func (t *transcript) hear(message string) {
	if message = strings.TrimSpace(message); message != "" {
		t.lastWords = message
		t.logf("%s", message)
	}
}

func (t *transcript) fail(message string) {
	t.lastWords, t.failure = message, errors.New("the agent failed: "+brief(t.mask(message)))
}

func (t *transcript) deny(tool string) {
	if tool = brief(t.mask(tool)); !slices.Contains(t.Denied, tool) && len(t.Denied) < 10 {
		t.Denied = append(t.Denied, tool)
	}
}

// spend records the job's usage so far.
func (t *transcript) spend(usage Usage) {
	if usage == t.Usage {
		return
	}
	t.Usage, t.Conversation.Usage = usage, t.job.Resume.Usage.Plus(usage)
	if t.job.Spent != nil {
		t.job.Spent(usage)
	}
}

// goOn stops an agent that is about to do more, if its budget is spent. One that is giving its answer is left to finish.
func (t *transcript) goOn() {
	if t.Usage.Amount().Reaches(t.job.Budget) {
		t.overspent()
	}
}

// conclude says what the run came to. Exit codes say little: each CLI exits 0 after some failures.
func (t *transcript) conclude(ending error, complaints string) (Result, error) {
	if t.Conversation.ID == "" && t.Usage == (Usage{}) {
		t.Final = true // it never got as far as a model
	}
	if t.ended && t.failure == nil {
		if t.Output == nil {
			t.Output = objectIn(t.lastWords)
		}
		// An answer that was paid for is kept, however the process then ended.
		if t.Output != nil {
			t.Delivered, t.Output = true, t.masker.MaskJSON(t.Output)
			return t.Result, nil
		}
	}
	t.Output = nil
	if errors.Is(ending, ErrInterrupted) || errors.Is(ending, ErrOverBudget) {
		return t.Result, ending
	}
	_, exited := errors.AsType[exitError](ending)
	stopped := ending != nil && !exited
	// A long message that mentions a limit is the agent's own, about its work.
	if notice := t.mask(cmp.Or(t.lastWords, complaints)); !stopped && (t.failure != nil || len(notice) < 500) {
		if said := limitIn(notice, time.Now()); said != nil && (t.limit == nil || t.limit.ResetAt.IsZero()) {
			t.limit = said
		}
	}
	switch {
	case errors.Is(t.failure, ErrOverBudget):
		return t.Result, t.failure
	case t.limit != nil:
		return t.Result, t.limit
	case stopped:
		return t.Result, ending
	case t.failure != nil:
		return t.Result, t.failure
	case ending != nil && complaints != "":
		return t.Result, fmt.Errorf("%w: %s", ending, brief(complaints))
	case ending != nil:
		return t.Result, ending
	case !t.ended:
		return t.Result, errors.New("the agent exited in the middle of its turn")
	}
	t.Delivered = true
	return t.Result, nil
}

// objectIn returns the JSON object that a message is, or ends with in a code fence.
func objectIn(message string) []byte {
	if before, fenced := strings.CutSuffix(message, "```"); fenced {
		_, message, _ = strings.Cut(before[strings.LastIndex("\n"+before, "\n```")+1:], "\n")
	}
	if object := []byte(strings.TrimSpace(message)); json.Valid(object) && object[0] == '{' {
		return object
	}
	return nil
}

// brief returns text as one line that fits in a message.
func brief(text string) string {
	const most = 400
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}
