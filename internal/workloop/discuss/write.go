package discuss

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"owenwork/internal/workloop/project"
)

// Open starts a thread, whose title is also its first message.
func Open(ctx context.Context, p *project.Project, author, title string) (*Thread, error) {
	s, err := lockStore(ctx, p)
	if err != nil {
		return nil, err
	}
	defer s.unlock()
	t := newThread(s.newID())
	t.Title = title
	t.add(author, title)
	return t, s.commit(ctx, t, change{kind: opened, Title: title})
}

// newID is random, so that branches do not collide.
func (s *store) newID() string {
	for {
		id := fmt.Sprintf("d-%d", 10_000_000+rand.IntN(90_000_000))
		if _, taken := s.histories[id]; !taken {
			return id
		}
	}
}

// Add appends a message to an active thread.
func Add(ctx context.Context, p *project.Project, name, author, body string) (*Thread, error) {
	return update(ctx, p, name, func(t *Thread) (*change, error) {
		if t.Status == Resolved {
			return nil, fmt.Errorf("%s is resolved and takes no more messages; start another with `owenwork discuss open`", t.ID)
		}
		t.add(author, body)
		return &change{kind: appended, Messages: len(t.Messages)}, nil
	})
}

// Summarize records a conclusion that covers all the messages so far.
func Summarize(ctx context.Context, p *project.Project, name, conclusion string) (*Thread, error) {
	return update(ctx, p, name, func(t *Thread) (*change, error) {
		c := change{kind: summarized, SummaryVersion: t.SummaryVersion + 1, Conclusion: conclusion, Summarized: digests(t.Messages)}
		t.apply(c)
		return &c, nil
	})
}

// Close resolves a thread. With no conclusion it keeps the one that it has. Repeating it changes nothing.
func Close(ctx context.Context, p *project.Project, name, conclusion string) (*Thread, error) {
	return update(ctx, p, name, func(t *Thread) (*change, error) {
		switch {
		case t.Status != Resolved:
			c := change{kind: closed, SummaryVersion: t.SummaryVersion, Conclusion: conclusion, Summarized: digests(t.Messages)}
			t.apply(c)
			return &c, nil
		case conclusion != "" && conclusion != t.Conclusion:
			return nil, fmt.Errorf("%s is resolved already; change its conclusion with `owenwork discuss summarize`", t.ID)
		}
		return nil, nil
	})
}

// update commits the change that edit makes to a thread, if it makes one.
func update(ctx context.Context, p *project.Project, name string, edit func(*Thread) (*change, error)) (*Thread, error) {
	s, err := lockStore(ctx, p)
	if err != nil {
		return nil, err
	}
	defer s.unlock()
	t, err := s.find(name)
	if err != nil {
		return nil, err
	}
	c, err := edit(t)
	if err != nil || c == nil {
		return t, err
	}
	return t, s.commit(ctx, t, *c)
}

func (t *Thread) add(author, body string) {
	t.Messages = append(t.Messages, Message{At: project.Timestamp(time.Now()), Author: author, Body: body, SHA256: project.Hash([]byte(body))})
}
