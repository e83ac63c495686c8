package discuss

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// The types of a thread's events.
const (
	opened     = "discussion.opened"
	appended   = "discussion.appended"
	summarized = "discussion.summarized"
	closed     = "discussion.closed"
)

// A change is one event of a thread. Ox-Agent's have none of the last three
// fields, so what they did is known only from the file.
type change struct {
	kind string

	Thread         string    `json:"thread_id"`
	Title          string    `json:"title,omitempty"`
	Messages       int       `json:"messages,omitempty"`
	SummaryVersion int       `json:"summary_version,omitempty"`
	Conclusion     string    `json:"conclusion,omitempty"`
	Summarized     []string  `json:"summarized_messages,omitempty"`
	Chain          []Message `json:"chain,omitempty"` // the messages that it linked
}

// A history is a thread's changes, in an order that does not depend on how branches were merged.
type history []change

// whole reports whether the thread can be rebuilt from h alone: we have since
// linked each message that Ox-Agent wrote, and it did not have the last word.
func (h history) whole() bool {
	theirs, adopted := 0, map[string]bool{}
	version, summaryKnown := 0, true
	for _, c := range h {
		linked := c.Chain
		switch wrote := c.kind == opened || c.kind == appended; {
		case wrote && len(linked) == 0:
			theirs++
		case wrote:
			linked = linked[:len(linked)-1] // The last is its own.
		case c.kind == closed && c.Summarized == nil:
			return false
		case c.kind == summarized && c.SummaryVersion > version:
			version, summaryKnown = c.SummaryVersion, c.Summarized != nil
		}
		for _, m := range linked {
			adopted[m.Link] = true
		}
	}
	return len(h) > 0 && summaryKnown && len(adopted) >= theirs
}

// A view is a thread as its file and its history make it together.
type view struct {
	*Thread
	stale      bool   // the file lacks something, or is missing or unreadable
	unreadable []byte // the file, if it could not be decoded
}

// File returns the name of a thread's file.
func File(id string) string { return "discussions/" + id + ".yaml" }

// load reads a thread's file, verifies it, and adds what only h knows.
func load(p *project.Project, id string, h history) (*view, error) {
	var linked []Message
	for _, c := range h {
		linked = append(linked, c.Chain...)
	}
	chain, err := sortChain(id, linked)
	if err != nil {
		return nil, project.Errorf(journal.File, "thread %s has been altered: %w; restore its events from git", id, err)
	}

	v := &view{Thread: new(Thread)}
	var doc *project.Document
	data, err := p.ReadFile(File(id))
	if err == nil {
		doc, err = project.DecodeYAML(File(id), data, v.Thread)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	switch {
	case err == nil:
		if err := v.reconcile(doc, id, chain); err != nil {
			return nil, err
		}
	case h.whole():
		v = &view{Thread: newThread(id), stale: true, unreadable: data}
		v.Messages = chain
	default:
		return nil, fmt.Errorf("%w; the journal does not hold all of this thread, so correct the file or restore it from git", err)
	}
	v.SourceHash = sourceHash(v.Messages)
	v.catchUp(h)
	return v, nil
}

// reconcile verifies the file's messages against the journal's, and replaces
// them with those, followed by any that Ox-Agent has added since.
func (v *view) reconcile(doc *project.Document, id string, chain []Message) error {
	altered := func(at, format string, args ...any) error {
		remedy := "restore the file from git"
		if len(chain) > 0 {
			remedy += ", or delete it to have it rebuilt from the journal"
		}
		return doc.Errorf(at, "the thread has been altered: %s; %s", fmt.Sprintf(format, args...), remedy)
	}
	if v.ID != id {
		return altered("thread_id", "its id is %q", v.ID)
	}
	if v.Status != Active && v.Status != Resolved {
		return doc.Errorf("status", "status should be %s or %s, not %q", Active, Resolved, v.Status)
	}
	var unlinked []Message
	seen := map[string]bool{}
	for n, m := range v.Messages {
		at := fmt.Sprintf("messages/%d", n)
		// Ox-Agent drops the links when it rewrites a file, so content is what matches.
		i := slices.IndexFunc(chain, func(c Message) bool { return !seen[c.Link] && c.sameAs(m) && (m.Link == "" || m.Link == c.Link) })
		switch {
		case m.SHA256 != project.Hash([]byte(m.Body)):
			return altered(at, "the body of message %d does not match its digest", n+1)
		case i < 0 && m.Link != "":
			return altered(at, "the author, time or body of message %d is not what the journal recorded", n+1)
		case i < 0:
			unlinked = append(unlinked, m)
		case !chain[i].follows(seen):
			return altered(at, "a message before message %d was changed, moved or removed", n+1)
		default:
			seen[chain[i].Link], chain[i].Unknown = true, m.Unknown
		}
	}

	lacking, sealed := len(seen) < len(chain), v.SourceHash == sourceHash(v.Messages)
	switch {
	case lacking && (len(unlinked) > 0 || !sealed):
		return altered("messages", "a message that the journal recorded was changed or removed")
	case !sealed && len(heads(chain)) < 2: // Branches that add the same words merge to the hash of either.
		return altered("source_hash", "source_hash does not match the messages")
	}
	v.Messages, v.stale = slices.Concat(chain, unlinked), lacking || !sealed
	return nil
}

// catchUp applies the summaries and the closing that the thread does not show yet.
func (v *view) catchUp(h history) {
	for _, c := range h {
		if c.kind == opened && v.Title == "" && c.Title != "" {
			v.Title = c.Title
		}
		if c.kind == summarized && c.SummaryVersion > v.SummaryVersion && c.Summarized != nil {
			v.apply(c)
			v.stale = true
		}
	}
	for _, c := range h {
		if c.kind == closed && v.Status != Resolved {
			v.apply(c)
			v.stale = true
		}
	}
}

// apply makes a change that summarizes or closes the thread.
func (t *Thread) apply(c change) {
	if c.kind == closed {
		t.Status = Resolved
	}
	if c.SummaryVersion >= t.SummaryVersion { // A later summary outranks a closing.
		t.SummaryVersion, t.Summarized, t.Conclusion = c.SummaryVersion, c.Summarized, cmp.Or(c.Conclusion, t.Conclusion)
	}
}
