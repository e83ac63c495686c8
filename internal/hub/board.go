package hub

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// The methods in this file, todo.go and detail.go are for the dashboard. None costs more in a larger store.

const (
	maxNames = 100
	maxHeld  = 200
)

// A Filter chooses a page of instances.
type Filter struct {
	States []protocol.State
	// Name, if set, is that of their workflow.
	Name string
	// Before is the Next of the page before, or 0 for the first.
	Before int64
	Limit  int
}

// A Listing is a page of instances, newest first.
type Listing struct {
	Instances []store.Overview
	// Next is 0 on the last page.
	Next int64
}

// List returns a page of the instances that no other has called.
func (h *Hub) List(ctx context.Context, filter Filter) (listing Listing, err error) {
	err = h.store.View(ctx, func(tx *store.Tx) error {
		listing.Instances = tx.Overviews(filter.States, filter.Name, cmp.Or(filter.Before, math.MaxInt64), filter.Limit+1)
		if len(listing.Instances) > filter.Limit {
			listing.Instances = listing.Instances[:filter.Limit]
			listing.Next = listing.Instances[filter.Limit-1].Seq
		}
		for i, overview := range listing.Instances {
			if overview.State != protocol.Running {
				continue
			}
			f, err := tx.Flow(overview.Workflow)
			if err != nil {
				return err
			}
			listing.Instances[i].Summary = summarize(f, stepStatuses(f, tx.Now))
		}
		return nil
	})
	return listing, explain(err)
}

// Names returns the names of the workflows that have been started, or of the first hundred.
func (h *Hub) Names(ctx context.Context) (names []string, err error) {
	err = h.store.View(ctx, func(tx *store.Tx) error {
		names = tx.StartedNames(maxNames)
		return nil
	})
	return names, explain(err)
}

// A Fleet is who works for a hub.
type Fleet struct {
	Members []Member
	// Unserved names the pools that have work ready and no proxy online.
	Unserved []string
	// Partial says that there are more live runs than are listed.
	Partial bool
}

// A Member is a principal that has a proxy, or holds a run.
type Member struct {
	Name    string
	Online  bool
	Proxies []protocol.Conductor
	Holds   []Held
}

// Held is a live run.
type Held struct {
	Workflow, Def, Step, Key string
	Since                    protocol.Millis
}

// Fleet lists the runners, those that are online first. upRunning says whether an instance's `up` is.
func (h *Hub) Fleet(ctx context.Context, upRunning func(id string) bool) (fleet Fleet, err error) {
	members := map[string]*Member{}
	member := func(name string) *Member {
		if members[name] == nil {
			members[name] = &Member{Name: name}
		}
		return members[name]
	}
	err = h.store.View(ctx, func(tx *store.Tx) error {
		for _, seen := range tx.Presences(tx.Now.Add(-rememberFor)) {
			m, proxy := member(seen.Principal), conductor(seen, tx.Now)
			m.Proxies, m.Online = append(m.Proxies, proxy), m.Online || proxy.Online
		}
		fleet.Unserved = unservedPools(tx)
		held := 0
		for _, id := range tx.Leased(maxHeld + 1) {
			f, err := tx.Flow(id)
			if err != nil {
				return err
			}
			for _, run := range f.Leases() {
				if held++; held <= maxHeld {
					m := member(f.Run(run.ID).Principal)
					m.Holds = append(m.Holds, Held{f.ID, f.Def().Name, run.Step, run.Key, protocol.At(run.ClaimedAt)})
					// An `up` never announces itself, and nor do some workers.
					m.Online = m.Online || len(m.Proxies) == 0 && (f.Scope == "" || upRunning(f.Scope))
				}
			}
		}
		fleet.Partial = held > maxHeld
		return nil
	})
	for _, m := range members {
		fleet.Members = append(fleet.Members, *m)
	}
	slices.SortFunc(fleet.Members, func(a, b Member) int {
		if a.Online == b.Online {
			return cmp.Compare(a.Name, b.Name)
		} else if a.Online {
			return -1
		}
		return 1
	})
	return fleet, explain(err)
}

// UnservedPools is the Unserved of [Hub.Fleet] alone.
func (h *Hub) UnservedPools(ctx context.Context) (pools []string, err error) {
	err = h.store.View(ctx, func(tx *store.Tx) error {
		pools = unservedPools(tx)
		return nil
	})
	return pools, explain(err)
}

func unservedPools(tx *store.Tx) (pools []string) {
	for _, queue := range tx.ReadyQueues("") {
		if !tx.Attended(queue.Pool, queue.Runner, tx.Now.Add(-onlineFor)) {
			pools = append(pools, queue.Pool)
		}
	}
	slices.Sort(pools)
	return slices.Compact(pools)
}

func conductor(seen store.Presence, now time.Time) protocol.Conductor {
	age := now.Sub(seen.SeenAt)
	return protocol.Conductor{
		Name: seen.Name, Online: age < onlineFor, LastSeen: protocol.At(seen.SeenAt), AgeMs: age.Milliseconds(),
		Labels: append([]string{}, seen.ServePools...), ConductorID: seen.ConductorID, StartedAt: seen.StartedAt,
	}
}
