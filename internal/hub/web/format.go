package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/graph"
	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// maxShown is how much of a value or a prompt a page holds.
const maxShown = 8 << 10

func functions() template.FuncMap {
	return template.FuncMap{
		"asset":    func(name string) string { return "/static/" + name + "?" + assetVersion() },
		"link":     link,
		"instance": instanceURL,
		"short":    func(id string) string { return id[:min(len(id), len("wf_")+8)] },
		"clip":     clip,
		"abridge":  abridge,
		"count":    count,
		"at":       protocol.At,
		"stamp":    func(at protocol.Millis) string { return at.Time().UTC().Format(time.RFC3339) },
		"relative": func(at protocol.Millis) string { return relative(time.Until(at.Time())) },
		"took":     took,
		"tone":     tone,
		"label":    graph.Label,
		"latest":   latest,
		"excerpt":  excerptOf,
		"join":     strings.Join,
	}
}

// link adds to a path those pairs of a name and a value whose value is not empty.
func link(path string, pairs ...any) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if value := fmt.Sprint(pairs[i+1]); value != "" {
			query.Set(fmt.Sprint(pairs[i]), value)
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func instanceURL(id string, pairs ...any) string {
	return link("/instances/"+url.PathEscape(id), pairs...)
}

// clip shortens s to n characters.
func clip(n int, s string) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i] + "…"
		}
	}
	return s
}

// abridge shortens s to n characters in the middle, since names often differ only at their ends.
func abridge(n int, s string) string {
	if r := []rune(s); len(r) > n {
		return string(r[:n/2]) + "…" + string(r[len(r)-(n-1)/2:])
	}
	return s
}

func count(n int) string {
	if n >= hub.MaxCounted {
		return fmt.Sprint(hub.MaxCounted-1, "+")
	}
	return fmt.Sprint(n)
}

func relative(d time.Duration) string {
	format, day := "in %d %s", 24*time.Hour
	if d < 0 {
		format, d = "%d %s ago", -d
		if d < time.Minute {
			return "just now"
		}
	}
	switch {
	case d < time.Minute:
		return fmt.Sprintf(format, d/time.Second, "s")
	case d < time.Hour:
		return fmt.Sprintf(format, d/time.Minute, "min")
	case d < 2*day:
		return fmt.Sprintf(format, d/time.Hour, "h")
	}
	return fmt.Sprintf(format, d/day, "days")
}

// took returns the time between two moments, or from one until now.
func took(from, to protocol.Millis) string {
	d := time.Since(from.Time()).Truncate(time.Second)
	if to != 0 {
		d = to.Time().Sub(from.Time())
	}
	switch d = max(d, 0); {
	case d < time.Second && to != 0:
		return fmt.Sprintf("%d ms", d/time.Millisecond)
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// tone takes the state of an instance, a step or an artifact, or the outcome of a run.
func tone(state any) graph.Tone {
	switch name := fmt.Sprint(state); name {
	case string(engine.Green), string(engine.OK):
		return graph.Good
	case string(engine.Submitted):
		return graph.Queued
	case string(protocol.Cancelled), string(engine.Owed), string(engine.Retracted), string(engine.Released), string(engine.NoWork):
		return graph.Idle
	default:
		return graph.ToneOf(protocol.StepState(name))
	}
}

// latest returns an artifact's value, or the receipt of the run that has since failed to build it.
func latest(a protocol.Artifact) json.RawMessage {
	if a.FailedReceipt != nil {
		return a.FailedReceipt
	}
	return a.Value
}

// An excerpt is as much of a value as a page shows.
type excerpt struct {
	// Text is the value, or of a receipt only the payload. Receipt is then the whole.
	Text, Receipt string
	// Printed is a receipt's command and the end of its output, as a terminal would show them.
	Printed string
	Partial bool
}

func excerptOf(value json.RawMessage) excerpt {
	if len(value) > 4*maxShown { // too long to parse for each look
		return excerpt{Text: clip(maxShown, string(value[:4*maxShown])), Partial: true}
	}
	e := excerpt{Text: indent(value)}
	if receipt := new(protocol.Receipt); json.Unmarshal(value, receipt) == nil && receipt.Kind == protocol.ReceiptKind {
		e.Text, e.Receipt = indent(receipt.Payload), clip(maxShown, e.Text)
		e.Printed = printed(receipt)
	}
	whole := e.Text
	e.Text = clip(maxShown, whole)
	e.Partial = e.Text != whole
	return e
}

func printed(r *protocol.Receipt) string {
	text := "$ " + clip(maxShown, strings.TrimSpace(r.Command)) + "\n"
	if r.ExitCode == nil || *r.ExitCode != 0 || r.Error != "" {
		text += "[it failed]\n"
	}
	if r.StdoutBytes+r.StderrBytes > int64(len(r.OutputTail)) {
		text += "[the start is only in its log]\n"
	}
	return text + r.OutputTail
}

func indent(value json.RawMessage) string {
	var b bytes.Buffer
	if json.Indent(&b, value, "", "  ") != nil {
		return string(value)
	}
	return b.String()
}
