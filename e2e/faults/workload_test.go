package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/sync/errgroup"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/lease"
)

const (
	// atOnce is how many instances are under way, and lookEvery how often each is looked at.
	atOnce    = 96
	lookEvery = time.Second
	// agentCount is more than there is work for, so that claims are parked.
	agentCount = 24
	// members is the size of every collection in the workload, and calls the number of a caller's children.
	members = 16
	calls   = 2
)

// shares says how often each workflow of testdata/workflows.txtar is started.
var shares = []struct {
	workflow string
	share    int
}{{"chain", 8}, {"fan-out", 10}, {"stream", 8}, {"ship", 6}, {"caller", 5}, {"redo", 3}, {"slow", 1}, {"flaky", 1}, {"doomed", 3}, {"crash", 1}, {"stale", 1}, {"unwanted", 2}}

// irreversible are the steps of the workload that must never run twice.
var irreversible = map[string]bool{"charge": true, "deploy": true}

// outputs has those of the steps that have several.
var outputs = map[string][]string{"three": {"c", "d"}, "right": {"f", "g"}}

// versions returns how many results a step of the workload gives.
func versions(step string) int {
	if step == "draft" {
		return 2
	}
	return 1
}

// mix yields names of workflows until ctx ends.
func mix(ctx context.Context, luck *rand.Rand) iter.Seq[string] {
	var names []string
	for _, s := range shares {
		for range s.share {
			names = append(names, s.workflow)
		}
	}
	return func(yield func(string) bool) {
		for ctx.Err() == nil {
			if !yield(names[luck.IntN(len(names))]) {
				return
			}
		}
	}
}

func (c *cluster) publish() {
	archive, err := txtar.ParseFile("testdata/workflows.txtar")
	check(c.t, err)
	for _, file := range archive.Files {
		published, err := c.operator.Publish(c.t.Context(), protocol.PublishRequest{YAML: string(file.Data)})
		if check(c.t, err); !published.OK {
			c.t.Fatalf("%s: %s", file.Name, published.Error)
		}
	}
}

// persist repeats a call until a hub has considered it, or ctx ends.
func persist[Q, R any](ctx context.Context, call func(context.Context, Q) (R, error), req Q) (R, error) {
	for {
		resp, err := call(ctx, req)
		if err == nil || protocol.Refused(err) || !lease.Sleep(ctx, 100*time.Millisecond) {
			return resp, err
		}
	}
}

// operate starts instances and sees each to its end. Once calm is closed, it gives them only so long.
func (c *cluster) operate(calm <-chan struct{}, workflows iter.Seq[string]) {
	ctx, giveUp := context.WithCancel(c.t.Context())
	defer giveUp()
	go func() {
		<-calm
		lease.Sleep(ctx, patience)
		giveUp()
	}()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for name := range workflows {
		group.Go(func() error { return c.follow(ctx, name) })
	}
	// An instance that never ended, or has gone, is for the checker to report.
	if err := group.Wait(); err != nil && ctx.Err() == nil {
		c.t.Errorf("the operator was refused: %v", err)
	}
}

// follow starts an instance and gives it the inputs and approvals that it asks for.
// It retries one step that has stopped, and leaves any other as it is. It cancels one that has begun to hang.
func (c *cluster) follow(ctx context.Context, name string) error {
	started, err := persist(ctx, c.operator.Start, protocol.StartRequest{Name: name, RequestID: protocol.NewID("")})
	if err != nil {
		return err
	}
	id, answer := started.Workflow, json.RawMessage(`{"by":"operator"}`)
	for status, retried := started.Status, false; ; {
		answered := false
		for _, step := range status.Steps {
			switch request := protocol.NewID(""); {
			case step.Workflow != "":
				continue
			case step.Step == "hang" && step.State != protocol.StepReady && status.State != protocol.Cancelled:
				_, err = persist(ctx, c.operator.Cancel, protocol.CancelRequest{Workflow: id})
			case step.State == protocol.StepInput:
				_, err = persist(ctx, c.operator.Provide, protocol.ProvideRequest{Workflow: id, Name: step.Path, Value: answer, RequestID: request})
			case step.State == protocol.StepApproval:
				_, err = persist(ctx, c.operator.Accept, protocol.AcceptRequest{Workflow: id, Path: step.Path, Value: answer, RequestID: request})
			case step.State.NeedsPerson() && !retried && name != "unwanted":
				retried = true
				c.history.add(event{kind: stopped, task: task{workflow: id, step: step.Step}})
				_, err = persist(ctx, c.operator.Retry, protocol.RetryRequest{Workflow: id, Path: step.Path, RequestID: request})
			default:
				continue
			}
			if answered = true; err != nil {
				return fmt.Errorf("%s of %s: %w", step.Path, id, err)
			}
		}
		if status.State != protocol.Running && !answered {
			c.history.add(event{kind: settled, task: task{workflow: id}, text: string(status.State)})
			return nil
		}
		lease.Sleep(ctx, lookEvery)
		if status, err = persist(ctx, c.operator.Status, id); err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
	}
}

// An agent works the steps that have no executor, over the protocol. It never sends a heartbeat.
type agent struct {
	client *protocol.Client
	// dozing has, by instance, the submit that a silent holder has yet to send.
	dozing *sync.Map
}

func (c *cluster) startAgents() (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var working sync.WaitGroup
	token, dozing := c.enrol("agents"), new(sync.Map)
	for range agentCount {
		a := agent{c.client(token), dozing}
		working.Go(func() {
			for ctx.Err() == nil {
				if err := a.claim(ctx); err != nil && ctx.Err() == nil {
					c.t.Errorf("an agent's claim was refused: %v", err)
					return
				}
			}
		})
	}
	return func() {
		cancel()
		working.Wait()
	}
}

func (a agent) claim(ctx context.Context) error {
	claimed, err := persist(ctx, a.client.WhatsNext, protocol.WhatsNextRequest{
		Claim: true, Kinds: []string{protocol.KindAgent}, WaitMs: 10_000, RequestID: protocol.NewID(""),
	})
	if err != nil {
		return err
	}
	for _, order := range claimed.Orders {
		a.work(ctx, protocol.RunRef{Workflow: order.Workflow, Run: order.Run})
	}
	return nil
}

// work carries on after a refusal, since it is the hub that has to keep a stale holder out.
func (a agent) work(ctx context.Context, run protocol.RunRef) {
	got, err := persist(ctx, a.client.GetOrder, protocol.ContactRequest{RunRef: run})
	if err != nil || got.Order == nil {
		return
	}
	if got.Order.Step == "review" && !decode[signature](got.Order.Consumes["text"]).Redone {
		_, _ = persist(ctx, a.client.Reject, protocol.RejectRequest{RunRef: run, Path: "text", Text: "try again"})
		return
	}
	for _, owed := range got.Order.Owes {
		value := encode(signature{run.Run, got.Order.Step, owed.JudgmentRejects > 0})
		submit := protocol.SubmitRequest{RunRef: run, Path: owed.Path, Value: value}
		if owed.Collection {
			for n := range members {
				submit.Members = append(submit.Members, fmt.Appendf(nil, `{"n":%d}`, n))
			}
			_, _ = persist(ctx, a.client.Emit, protocol.EmitRequest{RunRef: run, Members: submit.Members[:members/2], Offset: new(0)})
			submit.Members = submit.Members[members/2:]
		}
		if got.Order.Step == "doze" {
			late, woken := a.dozing.LoadOrStore(run.Workflow, submit)
			if !woken {
				return
			}
			_, _ = persist(ctx, a.client.Submit, late.(protocol.SubmitRequest))
		}
		_, _ = persist(ctx, a.client.Submit, submit)
	}
}
