// Package faults holds the built binary to its promises while things go wrong.
//
// Two hubs on one store, four proxies and some agents work through a mixed workload. Meanwhile
// processes are killed and frozen, the database is restarted, and a relay in front of the hubs drops,
// delays and repeats messages. A checker then reads the history of what the hubs said and the commands did.
//
//	go test ./e2e/faults -v -timeout 0 -run Promises/sqlite -for 1h
//
// The seed fixes the sequence of instances, of faults and of the relay's choices. It cannot
// fix the kernel's scheduling, so a replay makes a failure likely, not certain.
package faults

import (
	"context"
	"flag"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"owenwork/e2e/rig"
)

var (
	seedFlag  = flag.Uint64("seed", 0, "replay this seed, and not a new one")
	duration  = flag.Duration("for", 45*time.Second, "inject faults for at least this long")
	minOrders = flag.Int("orders", 200, "and until this many orders have had a result accepted")
	minFaults = flag.Int("faults", 20, "and until processes have suffered this many faults")
)

// patience bounds every wait. It is reached only when something is wrong.
const patience = 90 * time.Second

func TestMain(m *testing.M) { rig.Main(m) }

func TestPromisesHoldUnderFaults(t *testing.T) {
	seed := *seedFlag
	if seed == 0 {
		seed = uint64(rand.Uint32())
	}
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		torment(newCluster(t, sqliteFile(t), nil, nil), seed)
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		server := startPostgres(t)
		torment(newCluster(t, server.url(), server, nil), seed)
	})
}

func torment(c *cluster, seed uint64) {
	t := c.t
	t.Logf("replay with -seed %d", seed)
	began := time.Now()
	storm, calm := context.WithCancel(t.Context())
	c.relay.disturb(stream(seed, 1))
	var running sync.WaitGroup
	running.Go(func() { c.inflict(storm, stream(seed, 2)) })
	running.Go(func() { c.operate(storm.Done(), mix(storm, stream(seed, 3))) })

	enough := func() bool {
		orders, faults := c.history.progress()
		return time.Since(began) >= *duration && orders >= *minOrders && faults >= *minFaults
	}
	for orders, moved := 0, began; !enough() && !t.Failed(); time.Sleep(100 * time.Millisecond) {
		if now, _ := c.history.progress(); now > orders {
			orders, moved = now, time.Now()
		} else if time.Since(moved) > patience {
			t.Errorf("no result has been accepted for %v", patience)
		}
	}
	calm()
	c.relay.disturb(nil)
	running.Wait()

	record := c.finish()
	violations := record.check()
	for _, v := range violations[:min(len(violations), 10)] {
		t.Errorf("%s\n%s", v, record.story(v.workflow))
	}
	// A hub that held everything for a person would break no promise.
	if done, all := record.done(); done < all/2 {
		t.Errorf("only %d of %d instances are done", done, all)
	}
	t.Logf("seed %d, %v: %d violations\n%s", seed, time.Since(began).Round(time.Second), len(violations), record.summary())
}

// stream returns one of a seed's independent sequences.
func stream(seed, n uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, n)) }

func sqliteFile(t *testing.T) string { return filepath.Join(t.ArtifactDir(), "hub.db") }

var check = rig.Check
