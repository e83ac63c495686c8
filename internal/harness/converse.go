package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// maxAnswers is how many answers an agent may give in one job.
	maxAnswers = 3
	// maxOutput leaves room in a request to a hub for what goes with an answer.
	maxOutput = 30 << 20
)

// ErrNoAnswer says that the agent finished and gave nothing.
var ErrNoAnswer = errors.New("the agent ended without an answer")

// Converse dispatches a job and gives the answer to check. If there is none, or check refuses it,
// the agent is told why and tries again: in the same conversation, if it has one. The job's time and
// budget are for all its tries, and the result sums them up. Its Output is the accepted answer.
func Converse(ctx context.Context, adapter Adapter, job Job, check func(answer []byte) error) (Result, error) {
	total, whole, began := Result{Final: true}, job, time.Now()
	job.Spent = func(u Usage) {
		if whole.Spent != nil {
			whole.Spent(total.Usage.Plus(u))
		}
	}
	// affords reports whether the job may spend more, once it has asked for that if need be.
	affords := func() bool {
		used := total.Usage.Amount()
		if used.Reaches(whole.Budget) && total.Final && whole.Raise != nil {
			whole.Budget = whole.Budget.Max(whole.Raise(used))
		}
		return !used.Reaches(whole.Budget)
	}
	for answers := 0; ; {
		if err := os.Remove(job.OutputPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return total, fmt.Errorf("cannot remove the earlier answer: %w", errors.Unwrap(err))
		}
		result, err := adapter.Dispatch(ctx, job)
		total.add(result)
		if _, late := errors.AsType[timedOut](err); late && whole.Timeout > 0 {
			err = timedOut(whole.Timeout)
		}
		switch capped := errors.Is(err, ErrOverBudget) && total.Usage.Amount().Reaches(whole.Budget); {
		case capped && result.Conversation.ID != "" && affords():
			fmt.Fprintf(job.Log, "its share of the budget is raised to %v\n", whole.Budget)
			job.Prompt = "You were paused for a moment, and your last tool call may not have finished. Go on with the task.\n"
		case err != nil:
			return total, total.explain(err)
		default:
			answer, refusal := checked(job, result, check)
			if refusal == nil {
				total.Output = answer
				return total, nil
			}
			fmt.Fprintln(job.Log, refusal)
			_, deaf := adapter.(webhook) // it is sent the packet, which cannot say what was wrong
			if answers++; answers == maxAnswers || deaf || result.Conversation.ID == "" && errors.Is(refusal, ErrNoAnswer) {
				return total, total.explain(refusal)
			} else if !affords() {
				return total, fmt.Errorf("%w, and %w", ErrOverBudget, refusal)
			}
			job.Prompt = fmt.Sprintf("This is not finished: %v\n\nKeep the work that you have done, and give the whole answer again as one JSON object.\n", refusal)
			if result.Conversation.ID == "" {
				job.Prompt = fmt.Sprintf("%s\n# Your last try\n\nYou answered:\n\n%.4000s\n\n%s", whole.Prompt, answer, job.Prompt)
			}
		}

		job.Resume, job.Budget = result.Conversation, whole.Budget.Minus(total.Usage.Amount())
		if ctx.Err() != nil {
			return total, ErrInterrupted
		} else if whole.Timeout > 0 {
			if job.Timeout = whole.Timeout - time.Since(began); job.Timeout <= 0 {
				return total, timedOut(whole.Timeout)
			}
		}
	}
}

// checked returns the agent's answer, and why it will not do.
func checked(job Job, result Result, check func([]byte) error) (answer []byte, refusal error) {
	if answer, refusal = answerOf(job, result); refusal != nil {
		return nil, refusal
	}
	if err := check(answer); err != nil {
		return answer, fmt.Errorf("the answer was refused: %w", err)
	}
	return answer, nil
}

func (r *Result) add(next Result) {
	r.Delivered, r.Final = r.Delivered || next.Delivered, r.Final && next.Final
	r.Usage, r.Conversation = r.Usage.Plus(next.Usage), cmp.Or(next.Conversation, r.Conversation)
	for _, tool := range next.Denied {
		if !slices.Contains(r.Denied, tool) {
			r.Denied = append(r.Denied, tool)
		}
	}
}

// Denials says which tools the agent was refused and how to allow them, or is empty.
func (r Result) Denials() string {
	if len(r.Denied) == 0 {
		return ""
	}
	return fmt.Sprintf("the agent was not allowed %s; to allow a tool, add it to the step's x.claude-code.allowedTools "+
		"or to the integration's allowed_tools (for Codex, approve it in its config.toml)", strings.Join(r.Denied, ", "))
}

func (r Result) explain(failure error) error {
	if denials := r.Denials(); denials != "" {
		return fmt.Errorf("%w; %s", failure, denials)
	}
	return failure
}
