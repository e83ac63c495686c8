package hub_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// A chat is where notices go.
type chat struct {
	mu sync.Mutex
	// refuse returns the status for a notice that is not taken, and otherwise 0.
	refuse func(protocol.Notice) int
	taken  []protocol.Notice
}

func (c *chat) RoundTrip(r *http.Request) (*http.Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var notice protocol.Notice
	err := json.NewDecoder(r.Body).Decode(&notice)
	answer := httptest.NewRecorder()
	if c.refuse != nil && c.refuse(notice) != 0 {
		answer.WriteHeader(c.refuse(notice))
	} else {
		c.taken = append(c.taken, notice)
	}
	return answer.Result(), err
}

// heard has hubs notify the chat for a while, and returns the texts that it took, without their ids.
func (b *bench) heard(c *chat, d time.Duration, more ...*hub.Hub) string {
	ctx, cancel := context.WithTimeout(b.ctx, d)
	defer cancel()
	var hubs sync.WaitGroup
	for _, h := range append(more, b.hub) {
		hubs.Go(func() { h.Notify(ctx, c, "http://chat.test/hook", slog.New(slog.DiscardHandler)) })
	}
	hubs.Wait()
	var texts []string
	for _, notice := range c.taken {
		texts = append(texts, strings.Replace(notice.Text, " ("+notice.Workflow+")", "", 1))
	}
	return strings.Join(texts, "\n")
}

func TestEachNeedAndTheEndAreToldOnceInOrder(t *testing.T) {
	scenario(t, oneCommand+"- {name: approve, executor: human, consumes: [tested], produces: [approved]}\n", func(b *bench) {
		equal(b, b.hub.Subscribe(b.ctx), nil)
		for range 2 {
			ok(b.trySubmit(b.take("test"), "tested", broken))(b)
			b.retry("tested", "")
		}
		ok(b.trySubmit(b.take("test"), "tested", passed))(b)
		equal(b, b.accept("approved"), nil)
		b.restart(time.Minute)

		c := new(chat)
		b.heard(c, time.Second)
		var got []string
		for _, n := range c.taken {
			got = append(got, n.Event+" "+n.State+" "+n.Path)
		}
		equal(b, strings.Join(got, ", "), "needs_person failed tested, needs_person failed tested, needs_person approval approved, ended done ")
		equal(b, b.heard(new(chat), time.Minute), "")
	})
}

func TestASpentBudgetIsToldOnce(t *testing.T) {
	scenario(t, fixAgent, func(b *bench) {
		equal(b, b.hub.Subscribe(b.ctx), nil)
		b.allow(usd(1))
		run := b.take("fix")
		b.spend(run, usd(1), true)
		b.giveUp(run)
		c := new(chat)
		text := b.heard(c, time.Minute)
		equal(b, len(c.taken), 1)
		equal(b, strings.HasPrefix(text, "test: fix is out of budget"), true)
	})
}

func TestAnInstanceThatStopsWithoutAskingForAnythingIsToldOf(t *testing.T) {
	steps := "inputs: [{name: place, seedOwed: true}]\nsteps:\n" + command("build", "", "out", ", workdirFrom: place.path") + command("lint", "", "linted", "")
	scenario(t, steps, func(b *bench) {
		equal(b, b.hub.Subscribe(b.ctx), nil)
		ok(b.hub.SkipArtifact(b.ctx, person, b.about("place")))(b)
		b.pay("lint")
		b.stands("waiting: build=blocked lint=done")
		c := new(chat)
		equal(b, b.heard(c, time.Minute), "test has stopped")
		equal(b, c.taken[0].Event+" "+c.taken[0].State, "stopped waiting")
	})
}

func TestNothingIsKeptForAStoreThatNobodyNotifiesFrom(t *testing.T) {
	scenario(t, oneCommand, func(b *bench) {
		ok(b.trySubmit(b.take("test"), "tested", passed))(b)
		equal(b, b.hub.Subscribe(b.ctx), nil)
		equal(b, b.heard(new(chat), time.Second), "")
	})
}

func TestARefusedNoticeIsTriedAgainAndHoldsUpNoOther(t *testing.T) {
	scenario(t, "steps:\n- {name: write, body: Write., produces: [draft]}\n", func(b *bench) {
		equal(b, b.hub.Subscribe(b.ctx), nil)
		ok(b.hub.Ask(b.ctx, runner, protocol.AskRequest{RunRef: b.take("write"), Path: "draft", Question: "Tell <!channel> & @all?"}))(b)
		ok(b.hub.Cancel(b.ctx, person, protocol.CancelRequest{Workflow: b.id, Reason: "no time"}))(b)

		equal(b, b.heard(&chat{refuse: func(protocol.Notice) int { return http.StatusTooManyRequests }}, 10*time.Second), "")
		picky := &chat{refuse: func(n protocol.Notice) int { return map[string]int{protocol.EventNeed: http.StatusBadRequest}[n.Event] }}
		equal(b, b.heard(picky, 10*time.Second), "test is cancelled: no time")
		equal(b, b.heard(new(chat), time.Minute), "test: write has a question: Tell &lt;!channel&gt; &amp; @\u200ball?")
	})
}

func TestHubsThatShareAStorePostEachNoticeOnce(t *testing.T) {
	scenario(t, oneCommand, func(b *bench) {
		equal(b, b.hub.Subscribe(b.ctx), nil)
		const instances = 20
		for range instances {
			ok(b.hub.Cancel(b.ctx, person, protocol.CancelRequest{Workflow: b.start()}))(b)
		}
		other := ok(hub.Open(b.ctx, hub.InBubble(b.db)))(b)
		defer other.Close()
		c, ids := new(chat), map[string]bool{}
		b.heard(c, 20*time.Second, other)
		for _, notice := range c.taken {
			ids[notice.ID] = true
		}
		equal(b, len(c.taken), instances)
		equal(b, len(ids), instances)
	})
}
