package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"owenwork/internal/budget"
	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// act carries out a form. The button that was pressed names the verb.
func (d *Dashboard) act(v *visit) error {
	v.r.Body = http.MaxBytesReader(v.ResponseWriter, v.r.Body, protocol.MaxRequest)
	if err := v.r.ParseForm(); err != nil {
		return protocol.Errorf(http.StatusBadRequest, "the form cannot be read: %v", err)
	}
	ctx, id, form := v.r.Context(), v.r.PathValue("id"), v.r.PostForm
	if form.Has("stamp") {
		ctx = hub.Seeing(ctx, form.Get("step"), form.Get("stamp"))
	}
	ack, err := d.perform(ctx, v, id)
	switch {
	case err != nil:
		return err
	case v.scripted():
		v.Header().Set("Content-Type", plainText)
		fmt.Fprint(v, ack.Text)
	default:
		http.Redirect(v, v.r, instanceURL(id), http.StatusSeeOther)
	}
	return nil
}

func (d *Dashboard) perform(ctx context.Context, v *visit, id string) (*protocol.Ack, error) {
	form := v.r.PostForm
	// A browser ends each line of a text area with CRLF.
	path, text := form.Get("path"), strings.TrimSpace(strings.ReplaceAll(form.Get("text"), "\r\n", "\n"))
	switch verb := form.Get("verb"); verb {
	case "retry":
		return d.hub.Retry(ctx, v.who, protocol.RetryRequest{Workflow: id, Path: path, Text: text})
	case "provide":
		return d.hub.Provide(ctx, v.who, protocol.ProvideRequest{Workflow: id, Name: path, Value: json.RawMessage(text)})
	case "accept":
		return d.hub.Accept(ctx, v.who, protocol.AcceptRequest{Workflow: id, Path: path})
	case "reject":
		return d.hub.RejectArtifact(ctx, v.who, protocol.RejectArtifactRequest{Workflow: id, Path: path, Reason: text})
	case "retract":
		return d.hub.RetractArtifact(ctx, v.who, protocol.RejectArtifactRequest{Workflow: id, Path: path, Reason: "dropped by " + v.who.Name})
	case "budget":
		amount, err := readAmount(form.Get("usd"), form.Get("tokens"))
		if err != nil {
			return nil, protocol.Errorf(http.StatusBadRequest, "a budget is a number of dollars, or a whole number of tokens")
		}
		return d.hub.SetBudget(ctx, v.who, protocol.BudgetRequest{Workflow: id, Budget: amount})
	case "cancel":
		response, err := d.hub.Cancel(ctx, v.who, protocol.CancelRequest{Workflow: id, Reason: text})
		if err != nil {
			return nil, err
		}
		return &protocol.Ack{Reply: response.Reply}, nil
	default:
		return nil, protocol.Errorf(http.StatusBadRequest, "there is no verb %q", verb)
	}
}

func readAmount(usd, tokens string) (amount budget.Amount, err error) {
	if usd != "" {
		amount.USD, err = strconv.ParseFloat(usd, 64)
	}
	if tokens != "" && err == nil {
		amount.Tokens, err = strconv.ParseInt(tokens, 10, 64)
	}
	return amount, err
}
