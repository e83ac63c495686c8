package store

import (
	"database/sql"
	"encoding/json"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/engine"
	"owenwork/internal/protocol"
)

// A Run is the engine's run with what the hub adds. After changing one of the
// hub's fields, call [Flow.Touch].
type Run struct {
	*engine.Run
	Principal string `json:"principal"`
	// Request identifies the claim, so that a repeat of it finds this run.
	Request   string           `json:"-"`
	Holder    *protocol.Holder `json:"holder,omitempty"`
	Contacted bool             `json:"contacted,omitempty"`
	// Replies has the answer to the latest submit for each path, for a repeat of it.
	Replies map[string]Reply `json:"replies,omitempty"`
	// Emitted counts the members that it has added to its collection.
	Emitted int `json:"emitted,omitempty"`
	// Note is a line on how the run ended.
	Note    string   `json:"note,omitempty"`
	Setback *Setback `json:"setback,omitempty"`
	// SentBack is the artifact that the run rejected.
	SentBack string `json:"sentBack,omitempty"`
	// Parting is a digest of the reject, ask or fail that closed the run, for a repeat of it.
	Parting string `json:"parting,omitempty"`
	// Cleared says that a person has let the task run again, whatever this run and those before it did.
	Cleared bool `json:"cleared,omitempty"`
	// Meter has its share of the budget, and what it has spent. [Flow.Report] changes the latter.
	Meter budget.Meter `json:"meter,omitzero"`

	dirty    bool
	observed observed
}

// A Reply is how a submitted value was answered.
type Reply struct {
	Digest  string           `json:"digest"`
	Outcome protocol.Outcome `json:"outcome"`
	Why     string           `json:"why,omitempty"`
	// Open says that the submit asked to keep the run open.
	Open bool `json:"open,omitempty"`
}

// A Setback is an end of a run that counts against its task.
type Setback struct {
	Kind    SetbackKind     `json:"kind"`
	Tail    string          `json:"tail,omitempty"`
	Receipt json.RawMessage `json:"receipt,omitempty"`
	ResetAt time.Time       `json:"resetAt,omitzero"`
	// Judged is the version that a judge's run was about.
	Judged int `json:"judged,omitempty"`
	// Settled says that it has had its consequence, so the count starts again after it.
	Settled bool `json:"settled,omitempty"`
}

// SetbackKind says which rule of the hub's failure policy applies.
type SetbackKind string

// The kinds of setback.
const (
	Failed  SetbackKind = "failed"
	Lost    SetbackKind = "lost"
	Limited SetbackKind = "limited"
	// Asked is a judge's question. Any other step's is a hold on its output.
	Asked SetbackKind = "asked"
)

// Run returns the run with the given id, or nil.
func (f *Flow) Run(id string) *Run { return f.runs[id] }

// Track records whose claim a new run is. Every run that the engine opens needs it.
func (f *Flow) Track(run *engine.Run, principal, request string) *Run {
	tracked := &Run{Run: run, Principal: principal, Request: request}
	f.runs[run.ID] = tracked
	return tracked
}

// Touch has run stored again.
func (f *Flow) Touch(run *Run) {
	if !run.dirty {
		run.dirty = true
		f.touched = append(f.touched, run)
	}
}

// Session returns the session that holds the run, or "".
func (r *Run) Session() string {
	if r.Live() && r.Holder != nil && r.Holder.Kind == protocol.HolderSession {
		return r.Holder.ID
	}
	return ""
}

func (tx *Tx) saveRun(f *Flow, run *Run) {
	run.dirty = false
	tx.observe(f, run)
	tx.markUsed(byRequest, run.Request)
	if !run.Live() {
		run.Request = ""
	}
	tx.exec(`INSERT INTO runs (instance, seq, request, session, doc, revision) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (instance, seq) DO UPDATE
		SET request = excluded.request, session = excluded.session, doc = excluded.doc, revision = excluded.revision`,
		f.seq, run.Seq, sql.NullString{String: run.Request, Valid: run.Live()}, orNull(Key(run.Session())), tx.encode(run), f.nextRevision())
}

func (tx *Tx) readRuns(n *news, since int64) {
	var seq int
	var request sql.NullString
	var doc sql.RawBytes
	tx.send(`SELECT seq, request, doc FROM runs WHERE instance = $1 AND revision > $2 ORDER BY revision`,
		[]any{n.seq, since}, []any{&seq, &request, &doc}, func() {
			run := &Run{Run: &engine.Run{Seq: seq}, Request: request.String}
			tx.decode(doc, run)
			run.observed = run.progress()
			n.runs = append(n.runs, run)
		})
}
