package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

func routes(h *hub.Hub) []route {
	return []route{
		{"POST /api/whats_next", hub.Agent, verb(h.WhatsNext)},
		{"GET /api/wake", hub.Agent, wake(h)},
		{"POST /api/presence_ping", hub.Agent, verb(h.Presence)},
		{"POST /api/get_order", hub.Agent, verb(h.GetOrder)},
		{"POST /api/heartbeat", hub.Agent, verb(h.Heartbeat)},
		{"POST /api/submit", hub.Agent, verb(h.Submit)},
		{"POST /api/release", hub.Agent, release(h)},
		{"POST /api/reject", hub.Agent, verb(h.Reject)},
		{"POST /api/ask", hub.Agent, verb(h.Ask)},
		{"POST /api/fail", hub.Agent, verb(h.Fail)},
		{"POST /api/usage", hub.Agent, verb(h.Usage)},
		{"POST /api/raise_share", hub.Agent, verb(h.RaiseShare)},
		{"POST /api/emit", hub.Agent, verb(h.Emit)},
		{"POST /api/skip", hub.Agent, verb(h.Skip)},
		{"POST /api/retract", hub.Agent, verb(h.Retract)},
		{"POST /api/alarm", hub.Agent, verb(h.Alarm)},
		{"POST /api/append_log", hub.Agent, verb(h.AppendLog)},
		{"GET /api/whoami", hub.Agent, verb(h.Whoami)},
		{"GET /api/workflows/{name}", hub.Agent, bundle(h)},
		{"GET /api/conductors", hub.Agent, verb(h.Conductors)},

		{"POST /api/create_workflow", hub.Operator, verb(h.Publish)},
		{"GET /api/workflows", hub.Operator, verb(h.Workflows)},
		{"POST /api/start_run", hub.Operator, verb(h.Start)},
		{"GET /api/instances", hub.Operator, instances(h)},
		{"GET /api/status/{id}", hub.Operator, status(h)},
		{"GET /api/artifacts/{id}", hub.Operator, artifacts(h)},
		{"POST /api/attempts", hub.Operator, verb(h.Attempts)},
		{"POST /api/read_log", hub.Operator, verb(h.ReadLog)},
		{"GET /api/graph/{id}", hub.Operator, graph(h)},
		{"POST /api/dashboard_link", hub.Operator, verb(h.Link)},
		{"POST /api/pending_gates", hub.Operator, verb(h.Gates)},
		{"POST /api/provide_input", hub.Operator, verb(h.Provide)},
		{"POST /api/accept_artifact", hub.Operator, verb(h.Accept)},
		{"POST /api/reject_artifact", hub.Operator, verb(h.RejectArtifact)},
		{"POST /api/retry_artifact", hub.Operator, verb(h.Retry)},
		{"POST /api/skip_artifact", hub.Operator, verb(h.SkipArtifact)},
		{"POST /api/retract_artifact", hub.Operator, verb(h.RetractArtifact)},
		{"POST /api/set_budget", hub.Operator, verb(h.SetBudget)},
		{"POST /api/adopt", hub.Operator, verb(h.Adopt)},
		{"POST /api/cancel_run", hub.Operator, verb(h.Cancel)},

		{"POST /api/stage_enrollment", hub.Admin, verb(h.Invite)},
		{"GET /api/tokens", hub.Admin, verb(h.Tokens)},
		{"POST /api/revoke_token", hub.Admin, verb(h.Revoke)},
		{"POST /api/prune", hub.Admin, verb(h.Prune)},

		{"/", hub.Agent, func(r *http.Request, _ hub.Principal) (any, error) {
			return nil, protocol.Errorf(http.StatusNotFound, "this hub has no route %s %s", r.Method, r.URL.Path)
		}},
	}
}

func bundle(h *hub.Hub) handler {
	return func(r *http.Request, p hub.Principal) (any, error) {
		return h.Bundle(r.Context(), p, r.PathValue("name"), r.FormValue("hash"))
	}
}

func status(h *hub.Hub) handler {
	return func(r *http.Request, p hub.Principal) (any, error) {
		return h.Status(r.Context(), p, r.PathValue("id"))
	}
}

func graph(h *hub.Hub) handler {
	return func(r *http.Request, _ hub.Principal) (any, error) { return h.Graph(r.Context(), r.PathValue("id")) }
}

func wake(h *hub.Hub) handler {
	return func(r *http.Request, p hub.Principal) (any, error) {
		cursor, err := strconv.ParseInt(r.FormValue("cursor"), 10, 64)
		if err != nil {
			cursor = -1
		}
		return h.Wake(r.Context(), p, cursor)
	}
}

// release has two forms, with different responses.
func release(h *hub.Hub) handler {
	return verb(func(ctx context.Context, p hub.Principal, req protocol.ReleaseRequest) (any, error) {
		if req.Session != "" && req.Workflow == "" && req.Run == "" {
			return h.Drain(ctx, p, req.Session)
		}
		return h.Release(ctx, p, req)
	})
}

func instances(h *hub.Hub) handler {
	return func(r *http.Request, p hub.Principal) (any, error) {
		limit, _ := strconv.Atoi(cmp.Or(r.FormValue("limit"), "50")) // the hub refuses 0
		return h.Instances(r.Context(), p, limit)
	}
}

func artifacts(h *hub.Hub) handler {
	return func(r *http.Request, _ hub.Principal) (any, error) {
		return h.Artifacts(r.Context(), r.PathValue("id"), r.FormValue("path"))
	}
}
