// Package harness gives work to an agent.
//
// The contract is a run directory. The caller puts a packet there, which names
// the schema of the answer, and the agent leaves its answer beside it. The
// caller keeps the lease or the journal and judges the answer; an [Adapter] only
// carries the work to the agent.
package harness

import (
	"context"
	"io"
	"path/filepath"

	"owenwork/internal/process"
)

// The files of a run directory.
const (
	PacketFile = "packet.json"
	OutputFile = "output.json"
)

// RunVariable holds the id of the run in an agent's environment. Commands that
// speak for a person refuse to work where it is set.
const RunVariable = "OWENWORK_RUN"

// A Job is one piece of work for an agent.
type Job struct {
	ID string
	// Dir is the run directory and WorkDir is where the agent works. Both are absolute.
	Dir, WorkDir string
	// Packet is the content of the packet file.
	Packet []byte
	// Item, Skill and Stage say what the work is, for a command's placeholders.
	Item, Skill, Stage string
	// Log receives what the agent prints, with the secrets of the environment masked.
	Log io.Writer
	// Started, if not nil, is told the process group of an agent that runs on this machine.
	Started func(process.Group)
}

// PacketPath returns where the agent reads its task.
func (j Job) PacketPath() string { return filepath.Join(j.Dir, PacketFile) }

// OutputPath returns where the agent writes its answer.
func (j Job) OutputPath() string { return filepath.Join(j.Dir, OutputFile) }

// A Result is what came of handing a job over.
type Result struct {
	// Delivered says that an agent received the job, so that to dispatch it again would repeat the work.
	Delivered bool
	// Output is an answer that did not come as a file. The caller stores it as [OutputFile].
	Output []byte
}

// An Adapter is one way to reach an agent. It is safe for concurrent use.
type Adapter interface {
	// Dispatch returns when the agent has finished or has taken the job away with it.
	// Its errors hold no secret and no local path, so they may be recorded.
	Dispatch(ctx context.Context, job Job) (Result, error)
}

// manual leaves the job where it is, for someone to pick up.
type manual struct{}

func (manual) Dispatch(context.Context, Job) (Result, error) { return Result{}, nil }
