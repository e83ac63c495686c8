// Package harness gives work to an agent.
//
// The contract is a run directory. The caller puts a packet there, which names
// the schema of the answer, and the agent leaves its answer beside it. The
// caller keeps the lease or the journal and judges the answer; an [Adapter] only
// carries the work to the agent.
//
// A caller picks an [Integration] with [Choose], opens it, and gives a [Job] to
// [Converse], which sends an answer back until the caller's check accepts it.
package harness

import (
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/process"
)

// The files of a run directory.
const (
	PacketFile = "packet.json"
	OutputFile = "output.json"
)

// The variables that both an agent and a step's command get.
const (
	// RunVariable holds the id of the run. Commands that speak for a person refuse to work where it is set.
	RunVariable = "OWENWORK_RUN"
	// PacketVariable and OutputVariable hold the paths of the task and of its answer.
	PacketVariable = "OWENWORK_PACKET"
	OutputVariable = "OWENWORK_OUTPUT"
)

// A Job is one piece of work for an agent.
type Job struct {
	ID string
	// Dir is the run directory and WorkDir is where the agent works. Both are absolute.
	Dir, WorkDir string
	// Packet is the content of the packet file.
	Packet []byte
	// Item, Skill and Stage say what the work is, for a command's placeholders.
	Item, Skill, Stage string
	// Env holds variables that the agent gets besides ours, as NAME=VALUE.
	Env []string

	// Prompt is the whole task in words, with the shape of the answer. The adapter adds
	// where to put the answer. Claude Code and Codex need one; a command gets it as its input.
	Prompt string
	// Schema is the JSON Schema of the answer, an object. It guides the agent; the caller checks the answer.
	Schema json.RawMessage
	// Resume continues the conversation of an earlier [Result], with Prompt as its next message.
	Resume Conversation

	// Model is a model's name or one of [Tiers]. With none, the integration chooses.
	Model string
	// AllowedTools and DeniedTools are Claude Code permission rules, such as "Bash(go test *)".
	// They add to the integration's, and to the right to read and edit WorkDir.
	AllowedTools, DeniedTools []string
	// ClaudeCode is a step's x.claude-code bag.
	ClaudeCode json.RawMessage

	// Timeout is the time that the agent has in all, and IdleTimeout how long it may print
	// nothing. Zero leaves each to the integration, and then to the adapter.
	Timeout, IdleTimeout time.Duration
	// Budget is what this job may spend, whatever the conversation has spent before. Zero sets no cap.
	Budget budget.Amount
	// Raise, if not nil, is told what a job has used once that reaches its Budget, and returns a new
	// Budget. If that is higher, [Converse] has the conversation go on.
	Raise func(used budget.Amount) budget.Amount
	// Spent, if not nil, is told the job's usage so far whenever that grows. It must not block.
	Spent func(Usage)

	// Log receives what the agent does, in readable lines, with the secrets of the environment masked.
	Log io.Writer
	// Started, if not nil, is told the process group of an agent that runs on this machine.
	Started func(process.Group)
}

// PacketPath returns where the agent reads its task.
func (j Job) PacketPath() string { return filepath.Join(j.Dir, PacketFile) }

// OutputPath returns where the agent writes its answer.
func (j Job) OutputPath() string { return filepath.Join(j.Dir, OutputFile) }

// A Result is what came of handing a job over. All but Output is also set when that failed.
type Result struct {
	// Delivered says that an agent received the job, so that to dispatch it again would repeat the work.
	Delivered bool
	// Output is an answer that did not come as a file. The caller stores it as [OutputFile].
	Output []byte
	// Usage is what this job spent, without what its conversation had spent before.
	Usage Usage
	// Final says that Usage is the agent's last word. Without it, more may have been spent.
	Final bool
	// Conversation has an ID if it can be resumed.
	Conversation Conversation
	// Denied are the tools that the agent wanted and was refused.
	Denied []string
}

// A Conversation is an agent's memory of earlier jobs.
type Conversation struct {
	ID string `json:"id"`
	// Usage is its total so far, which the CLIs report again when it is resumed.
	Usage Usage `json:"usage"`
}

// An Adapter is one way to reach an agent. It is safe for concurrent use.
type Adapter interface {
	// Dispatch returns when the agent has finished or has taken the job away with it.
	// Its errors hold no secret and no local path, so they may be recorded. Callers treat
	// a [*LimitError], [ErrOverBudget] and [ErrInterrupted] differently from a failure.
	Dispatch(ctx context.Context, job Job) (Result, error)
}

// manual leaves the job where it is, for someone to pick up.
type manual struct{}

func (manual) Dispatch(context.Context, Job) (Result, error) { return Result{}, nil }
