package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// A submission is a value for one owed path, read before the transaction begins.
type submission struct {
	path    string
	value   json.RawMessage
	receipt *receipt
	// members is nil if the request has none.
	members []json.RawMessage
	// sum tells a repeat, and flaw is why the value or a member is of no use.
	sum  string
	flaw error
	// open keeps the run open for a better value.
	open bool
}

// Submit pays one owed path of a run, and then the further ones that the request names, for as long as they are taken.
func (h *Hub) Submit(ctx context.Context, p Principal, req protocol.SubmitRequest) (*protocol.SubmitResponse, error) {
	if req.Value == nil {
		return nil, badRequest("value is required: a JSON object")
	}
	value, flaw := protocol.Repair(req.Value)
	first := submission{
		path: req.Path, value: value, receipt: readReceipt(value), members: req.Members, open: req.Done != nil && !*req.Done,
		flaw: cmp.Or(flaw, readMembers(req.Members)),
	}
	first.sum = digest(append([]json.RawMessage{value}, req.Members...)...)
	// The value is stored for each path, so this keeps the transaction as small as one of the largest value.
	also, further := req.Also[:min(len(req.Also), protocol.MaxValue/max(len(value), 1))], first
	if first.members != nil && len(also) > 0 {
		further.members, further.sum = nil, digest(value)
	}

	return updateRun(ctx, h, p, req.RunRef, func(tx *store.Tx, f *store.Flow, run *store.Run) (*protocol.SubmitResponse, error) {
		logEnd(tx, f, run, req.Log, first.receipt)
		from := contact{tx.Now, req.Holder}
		response, err := pay(f, run, first, from, tx.Now)
		for i := 0; err == nil && i < len(also) && response.Outcome.Accepted() && !response.Closed; i++ {
			further.path = also[i]
			if response, err = pay(f, run, further, from, tx.Now); err == nil {
				response.Also = i + 1
			}
		}
		return response, err
	})
}

// pay deals with one path, unless it has had this very submission.
func pay(f *store.Flow, run *store.Run, s submission, from contact, now time.Time) (*protocol.SubmitResponse, error) {
	reply, answered := run.Replies[s.path]
	repeated := answered && (reply.Digest == s.sum || reply.Digest == "") // the hub has answered for the run's other paths
	switch {
	case !run.Live() && repeated:
		return answer(run, s.path), nil
	case !run.Live():
		return nil, leaseEnded(run)
	case run.Order.Owed(s.path) == nil:
		return nil, badRequest("the run %s does not owe %q%s", run.ID, s.path, suggest(s.path, owedPaths(run)))
	case s.members != nil && !f.Def().Output(s.path).IsSeal():
		return nil, badRequest("%q is not the seal of a collection, so it takes no members", s.path)
	}
	from.record(f, run)
	if s.flaw != nil {
		return unusable(s.path, s.flaw), nil //nolint:nilerr // the protocol reports it as an outcome
	}
	if repeated {
		reply.Open = reply.Open && s.open
	} else {
		var err error
		if reply, err = commit(f, run, s, now); err != nil {
			return nil, err
		}
		reply.Digest, reply.Open = s.sum, s.open
	}
	setReply(run, s.path, reply)
	closeIfOver(f, run, now)
	return answer(run, s.path), nil
}

func unusable(path string, flaw error) *protocol.SubmitResponse {
	outcome := protocol.NotAnObject
	if errors.Is(flaw, protocol.ErrTooLarge) || errors.Is(flaw, protocol.ErrTooMany) {
		outcome = protocol.TooLarge
	}
	return &protocol.SubmitResponse{Reply: replyf("the value for %s was refused: %v", path, flaw), Outcome: outcome}
}

// commit hands a value to the engine, unless it is the receipt of a command that failed.
func commit(f *store.Flow, run *store.Run, s submission, now time.Time) (store.Reply, error) {
	step := f.Def().Step(run.Step)
	// A stale failure says nothing about the new inputs, so the engine refuses it like any stale value.
	if step.Kind() == workflow.Command && s.receipt != nil && f.Stale(run.Run) == "" {
		run.Note = s.receipt.summary()
		if judgeReceipt(f, step, run, s, now) {
			return store.Reply{Outcome: protocol.Submitted}, nil
		}
	}
	result, err := engine.Result{Verdict: engine.Emitted}, error(nil)
	if step.Judge == nil && f.Def().Output(s.path).IsSeal() {
		result, err = emit(f, run, s.members, now)
	}
	if err == nil && result.Verdict == engine.Emitted {
		result, err = f.Commit(run.ID, s.path, s.value, false, now)
	}
	switch result.Verdict {
	case engine.Approved:
		// owenloop's runner takes "approved" for a refusal.
		return store.Reply{Outcome: protocol.Submitted}, nil
	case engine.BornRejected:
		run.Note = "its result came too late: " + result.Why
	}
	return store.Reply{Outcome: protocol.Outcome(result.Verdict), Why: result.Why}, err
}

// closeIfOver closes a run that has paid all it owes, or has had its last try at a schema.
func closeIfOver(f *store.Flow, run *store.Run, now time.Time) {
	if !run.Live() {
		return
	}
	paid := true
	for _, debt := range run.Order.Owes {
		reply := run.Replies[debt.Path]
		if reply.Outcome == protocol.SchemaRejected && f.Stalled(f.Artifact(debt.Path)) {
			end(f, run, engine.NoWork, debt.Path+" failed its schema too often", now)
			return
		}
		// Members that come after the run's own seal are refused, but the seal stays paid.
		built := reply.Outcome.Accepted() || reply.Outcome == protocol.SealedRejected
		paid = paid && (built && !reply.Open || f.Artifact(debt.Path).State == engine.Skipped && f.Stale(run.Run) == "")
	}
	if paid {
		end(f, run, engine.OK, run.Note, now)
	}
}

func setReply(run *store.Run, path string, reply store.Reply) {
	if run.Replies == nil {
		run.Replies = map[string]store.Reply{}
	}
	run.Replies[path] = reply
}

func answer(run *store.Run, path string) *protocol.SubmitResponse {
	reply := run.Replies[path]
	response := &protocol.SubmitResponse{Outcome: reply.Outcome, Closed: !run.Live()}
	switch {
	case run.Outcome == engine.Failed && reply.Outcome == protocol.Submitted:
		response.Reply, response.Failed = replyf("the receipt is kept, and %s is not green: %s", path, run.Note), true
	case reply.Outcome.Accepted():
		response.Reply = replyf("%s is %s", path, reply.Outcome)
	case reply.Outcome == protocol.SchemaRejected:
		response.Reply = replyf("the value for %s does not fit its schema: %s", path, reply.Why)
	case reply.Outcome != protocol.BornRejected:
		response.Reply = replyf("the value for %s was refused: %s", path, reply.Why)
	default:
		response.Reply, response.Closed = replyf("the value for %s came too late: %s", path, reply.Why), false
	}
	return response
}

func owedPaths(run *store.Run) []string {
	paths := make([]string, len(run.Order.Owes))
	for i, debt := range run.Order.Owes {
		paths[i] = debt.Path
	}
	return paths
}

func digest[T ~string | ~[]byte](parts ...T) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write([]byte(part))
		hash.Write([]byte{0})
	}
	return base64.RawStdEncoding.EncodeToString(hash.Sum(nil)[:15])
}
