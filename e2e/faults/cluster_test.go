package faults

import (
	"bufio"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"owenwork/e2e/rig"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
	"owenwork/internal/runner/state"
)

const (
	hubCount   = 2
	proxyCount = 4
	// leaseTTL is short, so that a fault of a few seconds outlasts a lease.
	leaseTTL = 2 * time.Second
)

// A cluster is hubs on one store, and the runners that reach them through a relay.
type cluster struct {
	t *testing.T
	// dir is the home and the working directory of every process. It is kept if the test has -artifacts.
	dir      string
	lifeline *rig.Lifeline
	// linger is how long a process may outlast the cluster.
	linger time.Duration
	// postgres is nil for SQLite. Since a hub does not start without its database, storeUp is read-locked while one starts.
	postgres *postgres
	storeUp  sync.RWMutex

	hubs, proxies []*daemon
	balancer      *balancer
	history       *history
	relay         *relay
	origin        string
	operator      *protocol.Client
	stopAgents    func()
}

// newCluster starts everything, and publishes the workload. A bug, if any, stands between the history and the hubs.
func newCluster(t *testing.T, db string, server *postgres, planted bug) *cluster {
	c := &cluster{t: t, dir: t.ArtifactDir(), lifeline: rig.NewLifeline(t), linger: patience, postgres: server, balancer: newBalancer(t), history: newHistory()}
	check(t, os.CopyFS(c.dir, os.DirFS("testdata")))
	t.Cleanup(func() {
		for _, order := range c.orders() { // there are some only after a failure
			order.Signal(syscall.SIGKILL)
			order.Progress.Group.Kill()
		}
	})

	hubs := link(c.balancer.send)
	if planted != nil {
		hubs = planted(hubs)
	}
	c.relay = newRelay(t, c.history, c.history.record(hubs))
	front := httptest.NewServer(c.relay)
	t.Cleanup(front.Close)
	c.origin = front.URL

	for i := range hubCount {
		c.hubs = append(c.hubs, newDaemon(t, fmt.Sprint("hub", i), func() *exec.Cmd {
			return c.owenwork("hub", "serve", "--db", db, "--listen", "127.0.0.1:0", "--lease-ttl", leaseTTL.String(), "--pickup", leaseTTL.String())
		}))
	}
	// They race to create the store.
	var starting sync.WaitGroup
	for i := range c.hubs {
		starting.Go(func() { c.startHub(i) })
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}

	code, err := c.owenwork("hub", "invite", "operator", "--role", "admin", "--db", db).Output()
	check(t, err)
	c.operator = c.client(c.redeem(strings.TrimSpace(string(code))))
	c.publish()
	for i := range proxyCount {
		name := fmt.Sprint("proxy", i)
		token := c.enrol(name)
		proxy := newDaemon(t, name, func() *exec.Cmd {
			cmd := c.owenwork("proxy", "--name", name, "--origin", c.origin, "--state-dir", name, "--cap", "4")
			cmd.Env = append(cmd.Env, "OWENWORK_TOKEN="+token)
			return cmd
		})
		proxy.start(proxy.command())
		c.proxies = append(c.proxies, proxy)
	}
	c.stopAgents = c.startAgents()
	t.Cleanup(c.stopAgents)
	return c
}

func (c *cluster) owenwork(args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Binary(), args...)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir, "OWENLOOP_NO_KEYCHAIN=1"}
	c.lifeline.Tie(cmd)
	return cmd
}

// startHub returns once the hub is taking requests.
func (c *cluster) startHub(i int) {
	c.storeUp.RLock()
	defer c.storeUp.RUnlock()
	cmd := c.hubs[i].command()
	stdout, _ := cmd.StdoutPipe() // without it, there is no origin below
	c.hubs[i].start(cmd)
	defer time.AfterFunc(patience, func() { stdout.Close() }).Stop()
	origin, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		c.t.Errorf("%s has not started: %v; -artifacts keeps its log", c.hubs[i].name, err)
	}
	c.balancer.route(i, strings.TrimSpace(origin))
}

// stopHub goes on sending the hub requests until it has ended, as a load balancer would.
func (c *cluster) stopHub(i int, signal syscall.Signal) {
	c.hubs[i].stop(signal)
	c.balancer.route(i, "")
}

func (c *cluster) client(token string) *protocol.Client {
	return hubtest.Dial(c.t, protocol.Endpoint{Origin: c.origin, Token: token})
}

func (c *cluster) enrol(name string) (token string) {
	invited, err := c.operator.Invite(c.t.Context(), protocol.InviteRequest{Name: name})
	check(c.t, err)
	return c.redeem(invited.Code)
}

func (c *cluster) redeem(code string) (token string) {
	redeemed, err := c.client("").Redeem(c.t.Context(), protocol.RedeemRequest{Code: code})
	check(c.t, err)
	return redeemed.Token
}

// orders returns the records of the orders that the proxies' children have in hand.
func (c *cluster) orders() (records []state.Record) {
	slots, _ := filepath.Glob(filepath.Join(c.dir, "proxy?", "slots", "*"))
	for _, slot := range slots {
		if record, err := state.Peek(slot); err == nil && !record.Idle() {
			records = append(records, record)
		}
	}
	return records
}

// finish stops the cluster, and gathers all that the checker needs.
func (c *cluster) finish() *record {
	c.stopAgents()
	// A child may have yet to hear that its order is over.
	for deadline := time.Now().Add(patience); len(c.orders()) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Errorf("the runners still have orders in hand: %+v", c.orders())
			break
		}
	}
	for _, proxy := range c.proxies {
		proxy.stop(syscall.SIGTERM)
	}
	c.relay.repeats.Wait()
	// What counts is what is on disk, so no cache of a hub's or of the database's may answer.
	for i := range c.hubs {
		c.stopHub(i, syscall.SIGKILL)
	}
	if c.postgres != nil {
		c.postgres.stop(syscall.SIGQUIT)
		c.postgres.up()
	}
	c.startHub(0)

	r := c.history.snapshot()
	for _, e := range r.events {
		if _, read := r.instances[e.workflow]; !read && e.workflow != "" {
			r.instances[e.workflow] = c.read(c.t.Context(), e.workflow)
		}
	}
	c.stopHub(0, syscall.SIGTERM)
	r.leftBehind = !c.lifeline.Gone(c.linger)

	ledger, _ := os.ReadFile(filepath.Join(c.dir, "ledger")) // if it is missing, the checker finds results without a cause
	for line := range strings.Lines(string(ledger)) {
		fields := append(strings.Fields(line), "")
		r.events = append(r.events, event{kind: ran, task: task{fields[0], fields[1], fields[3]}, run: fields[2]})
	}
	return r
}

// read returns nil for an instance that does not exist.
func (c *cluster) read(ctx context.Context, id string) *instance {
	status, err := c.operator.Status(ctx, id)
	if protocol.Refused(err) {
		return nil
	}
	check(c.t, err)
	artifacts, err := c.operator.Artifacts(ctx, id, "")
	check(c.t, err)
	attempts, err := c.operator.Attempts(ctx, protocol.AttemptsRequest{Workflow: id})
	check(c.t, err)
	return &instance{status, artifacts.Artifacts, attempts.Attempts}
}
