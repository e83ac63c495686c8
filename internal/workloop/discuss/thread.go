// Package discuss keeps discussion threads.
//
// Each message is linked by a hash to those before it, and is journaled whole.
// A thread's file is therefore checked against the journal, and is rebuilt from
// it when two branches have both added to the thread.
package discuss

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"owenwork/internal/workloop/project"
)

// The statuses of a thread.
const (
	Active   = "active"
	Resolved = "resolved"
)

// A Thread is discussions/ID.yaml.
type Thread struct {
	SchemaVersion  int            `yaml:"schema_version" json:"-"`
	ID             string         `yaml:"thread_id" json:"id"`
	SummaryVersion int            `yaml:"summary_version" json:"summary_version"`
	Status         string         `yaml:"status" json:"status"`
	SourceHash     project.Digest `yaml:"source_hash" json:"source_hash"`
	Summarized     []string       `yaml:"summarized_messages" json:"-"`
	Conclusion     string         `yaml:"conclusion,omitempty" json:"conclusion,omitempty"`
	Title          string         `yaml:"title,omitempty" json:"title"`
	Messages       []Message      `yaml:"messages" json:"messages"`
}

func newThread(id string) *Thread {
	return &Thread{SchemaVersion: project.SchemaVersion, ID: id, SummaryVersion: 1, Status: Active}
}

func (t *Thread) openedAt() string {
	if len(t.Messages) == 0 {
		return ""
	}
	return t.Messages[0].At
}

// A Message is one contribution. Ox-Agent writes no Prev or Link; its messages
// get them when we next change the thread.
type Message struct {
	At     string   `yaml:"at" json:"at"`
	Author string   `yaml:"author" json:"author"`
	Body   string   `yaml:"body" json:"body"`
	SHA256 string   `yaml:"sha256" json:"sha256"`                      // of the body alone
	Prev   []string `yaml:"prev,omitempty,flow" json:"prev,omitempty"` // the links that it follows: one, or after a merge one for each branch
	Link   string   `yaml:"link,omitempty" json:"link,omitempty"`      // see linkIn

	Unknown map[string]any `yaml:",inline" json:"-"`
}

// linkIn returns the hash that ties m, with its time and author, to its place in a thread.
func (m Message) linkIn(thread string) string {
	var text []byte
	for _, field := range []string{thread, strings.Join(m.Prev, " "), m.At, m.Author, m.Body} {
		text = fmt.Appendf(text, "%d:%s,", len(field), field)
	}
	return project.Hash(text)
}

func (m Message) sameAs(other Message) bool {
	return m.At == other.At && m.Author == other.Author && m.Body == other.Body
}

func digests(messages []Message) []string {
	all := make([]string, len(messages))
	for i, m := range messages {
		all[i] = m.SHA256
	}
	return all
}

func sourceHash(messages []Message) project.Digest {
	return project.DigestOf([]byte(strings.Join(digests(messages), "")))
}

// heads returns the links that no message follows yet, sorted.
func heads(messages []Message) []string {
	followed := map[string]bool{}
	var links []string
	for _, m := range slices.Backward(messages) {
		if m.Link != "" && !followed[m.Link] {
			links = append(links, m.Link)
		}
		for _, link := range m.Prev {
			followed[link] = true
		}
	}
	slices.Sort(links)
	return links
}

// linkRest links the messages that are not linked yet, which come last, and returns them.
func (t *Thread) linkRest() []Message {
	first := slices.IndexFunc(t.Messages, func(m Message) bool { return m.Link == "" })
	if first < 0 {
		return nil
	}
	prev := heads(t.Messages)
	for i := first; i < len(t.Messages); i++ {
		m := &t.Messages[i]
		m.Prev = prev
		m.Link = m.linkIn(t.ID)
		prev = []string{m.Link}
	}
	return t.Messages[first:]
}

// sortChain verifies linked messages and puts them in one order, whatever order
// they come in: by time, but never before a message that they follow.
func sortChain(thread string, messages []Message) ([]Message, error) {
	waiting := slices.SortedFunc(slices.Values(messages), func(a, b Message) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Link, b.Link))
	})
	for _, m := range waiting {
		if m.Link != m.linkIn(thread) || m.SHA256 != project.Hash([]byte(m.Body)) {
			return nil, fmt.Errorf("the message of %s by %q does not match its hash", m.At, m.Author)
		}
	}
	waiting = slices.CompactFunc(waiting, func(a, b Message) bool { return a.Link == b.Link })

	var sorted []Message
	placed := map[string]bool{}
	for len(waiting) > 0 {
		i := slices.IndexFunc(waiting, func(m Message) bool { return m.follows(placed) })
		if i < 0 {
			return nil, fmt.Errorf("the message of %s by %q follows one that is missing", waiting[0].At, waiting[0].Author)
		}
		sorted, placed[waiting[i].Link] = append(sorted, waiting[i]), true
		waiting = slices.Delete(waiting, i, i+1)
	}
	return sorted, nil
}

// follows reports whether all the messages that m follows are among links.
func (m Message) follows(links map[string]bool) bool {
	return !slices.ContainsFunc(m.Prev, func(link string) bool { return !links[link] })
}
