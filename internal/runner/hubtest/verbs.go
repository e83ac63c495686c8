package hubtest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"owenwork/internal/protocol"
)

func (h *Hub) answer(w http.ResponseWriter, r *http.Request) {
	switch verb := strings.TrimPrefix(r.URL.Path, "/api/"); verb {
	case "whats_next":
		h.whatsNext(w, r)
	case "get_order":
		serve(h, w, r, h.getOrder)
	case "heartbeat":
		serve(h, w, r, h.heartbeat)
	case "submit":
		serve(h, w, r, h.submit)
	case "release":
		serve(h, w, r, h.release)
	case "presence_ping":
		reply(w, protocol.PresenceResponse{OK: true})
	case "wake":
		h.update(func() {
			cursor, err := strconv.ParseInt(r.URL.Query().Get("cursor"), 10, 64)
			reply(w, protocol.WakeResponse{Cursor: h.cursor, Changed: err != nil || cursor < h.cursor})
		})
	case "workflows/" + Def:
		h.update(func() { reply(w, h.bundle(r.URL.Query().Get("hash"))) })
	default:
		reply(w, protocol.Errorf(http.StatusNotFound, "there is no %s", verb))
	}
}

func serve[R any](h *Hub, w http.ResponseWriter, r *http.Request, verb func(R) any) {
	var req R
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		reply(w, protocol.Errorf(http.StatusBadRequest, "%v", err))
		return
	}
	h.update(func() { reply(w, verb(req)) })
}

func reply(w http.ResponseWriter, response any) {
	if failure, ok := response.(*protocol.Error); ok {
		w.WriteHeader(failure.Status)
	}
	_ = json.NewEncoder(w).Encode(response)
}

func (h *Hub) whatsNext(w http.ResponseWriter, r *http.Request) {
	var req protocol.WhatsNextRequest
	_ = json.NewDecoder(r.Body).Decode(&req)
	if h.dialect == Plain || !req.Claim {
		h.update(func() { reply(w, h.sweep(req.Workflow)) })
		return
	}
	wait, cancel := context.WithTimeout(r.Context(), time.Duration(req.WaitMs)*time.Millisecond)
	defer cancel()
	for {
		h.mu.Lock()
		orders, changed := h.take(req), h.changed
		h.mu.Unlock()
		if len(orders) > 0 || wait.Err() != nil {
			h.update(func() { reply(w, protocol.WhatsNextResponse{Orders: orders, Claimed: true}) })
			return
		}
		select {
		case <-changed:
		case <-wait.Done():
		}
		if r.Context().Err() != nil {
			return
		}
	}
}

// take serves an extended claim.
func (h *Hub) take(req protocol.WhatsNextRequest) (orders []protocol.Handout) {
	for _, run := range h.runs {
		if run.requestID == req.RequestID {
			orders = append(orders, h.handout(run))
		}
	}
	if len(orders) > 0 {
		return orders
	}
	for _, s := range h.eligible(req.Workflow) {
		if len(orders) < req.Limit && slices.Contains(req.Kinds, s.kind()) {
			orders = append(orders, h.handout(h.claim(s, req.RequestID)))
		}
	}
	return orders
}

// sweep lists the inbox, or claims all that one instance offers.
func (h *Hub) sweep(workflow string) (resp protocol.WhatsNextResponse) {
	if workflow != "" {
		resp.Workflow, resp.Def = workflow, Def
		for _, s := range h.eligible(workflow) {
			resp.Orders = append(resp.Orders, h.handout(h.claim(s, "")))
		}
		return resp
	}
	for _, s := range h.steps {
		if !slices.ContainsFunc(resp.Instances, func(row protocol.InboxRow) bool { return row.Workflow == s.Workflow }) {
			resp.Instances = append(resp.Instances, protocol.InboxRow{Workflow: s.Workflow, Def: Def, Eligible: new(len(h.eligible(s.Workflow)))})
		}
	}
	return resp
}

func (h *Hub) handout(run *Run) protocol.Handout {
	order := protocol.Handout{Workflow: run.Workflow, Run: run.Run, Step: run.Step, Prompt: run.order.Prompt}
	for _, owed := range run.order.Owes {
		order.ExpectedOutputs = append(order.ExpectedOutputs, protocol.ExpectedOutput{Path: owed.Path})
	}
	if h.dialect == Extended {
		order.Worker, order.Def, order.DefDigest, order.PickupMs = run.order.Worker, Def, h.bundle("").Hash, h.Pickup.Milliseconds()
	}
	return order
}

func (s Step) kind() string {
	if s.Worker == protocol.KindCommand && strings.Contains(string(s.X), `"conductor"`) {
		return protocol.KindConducted
	}
	return cmp.Or(s.Worker, protocol.KindAgent)
}

func (h *Hub) eligible(workflow string) (steps []Step) {
	paid, open := map[string]bool{"": true}, map[string]bool{}
	for _, run := range h.runs {
		paid[run.Step] = paid[run.Step] || run.Outcome == "ok"
		open[run.Step] = open[run.Step] || run.Open
	}
	for _, s := range h.steps {
		if (workflow == "" || workflow == s.Workflow) && !paid[s.Step] && !open[s.Step] && paid[s.After] {
			steps = append(steps, s)
		}
	}
	return steps
}

// bundle serves the definition. Each step that is added makes a new version, whose hash is the count of its steps.
func (h *Hub) bundle(hash string) protocol.Bundle {
	steps := h.steps
	if n, err := strconv.Atoi(hash); err == nil && h.dialect == Extended {
		steps = steps[:n]
	}
	b := protocol.Bundle{Name: Def, Hash: fmt.Sprintf("%016d", len(steps))}
	for _, s := range steps {
		b.Steps = append(b.Steps, protocol.BundleStep{Name: s.Step, Worker: s.Worker, Command: s.Command, X: s.X, Body: &s.Prompt})
	}
	return b
}

func (h *Hub) getOrder(req protocol.ContactRequest) any {
	run := h.find(req.RunRef)
	if run == nil {
		return protocol.Errorf(http.StatusNotFound, "there is no run %s", req.Run)
	}
	resp := protocol.GetOrderResponse{RunRef: run.RunRef, Order: &run.order}
	if h.dialect == Extended && run.Open {
		resp.Lease = h.Terms
	}
	if resp.Lease.Claimed = run.Open; run.Outcome != "" {
		resp.Lease.Outcome = strconv.AppendQuote(nil, run.Outcome)
	}
	return resp
}

func (h *Hub) over() *protocol.Error {
	if h.dialect == Plain {
		return protocol.Errorf(http.StatusInternalServerError, "the run is not open")
	}
	return protocol.Errorf(http.StatusConflict, "the lease has ended")
}

func (h *Hub) heartbeat(req protocol.ContactRequest) any {
	if run := h.find(req.RunRef); run == nil || !run.Open {
		return h.over()
	}
	return protocol.Reply{}
}

func (h *Hub) submit(req protocol.SubmitRequest) any {
	run := h.find(req.RunRef)
	switch repeated := run != nil && slices.Contains(run.Paid, req.Path); {
	case repeated && h.dialect == Extended:
		return protocol.SubmitResponse{Outcome: protocol.Green, Closed: !run.Open}
	case repeated || run == nil || !run.Open:
		return h.over()
	}
	var receipt protocol.Receipt
	if err := json.Unmarshal(req.Value, &receipt); err != nil {
		return protocol.SubmitResponse{Outcome: protocol.NotAnObject}
	}
	run.Paid, run.Receipts = append(run.Paid, req.Path), append(run.Receipts, receipt)
	if len(run.Paid) == len(run.order.Owes) {
		run.Open, run.Outcome = false, "ok"
	}
	h.cursor++
	return protocol.SubmitResponse{Outcome: protocol.Green, Closed: !run.Open}
}

func (h *Hub) release(req protocol.ReleaseRequest) any {
	run := h.find(protocol.RunRef{Workflow: req.Workflow, Run: req.Run})
	if run == nil || !run.Open {
		return protocol.ReleaseResponse{Reason: "not-held"}
	}
	run.Open, run.Outcome, run.Release = false, "no_work", req
	h.cursor++
	return protocol.ReleaseResponse{Released: true}
}
