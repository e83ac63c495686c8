package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"owenwork/internal/graph"
	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

const (
	todosPerPage     = 8
	instancesPerPage = 25
	instancesAtHome  = 6
	// maxDrawn is the most nodes that a drawing helps with. More are listed.
	maxDrawn = 200
)

// stopped is shown in place of running, for an instance that has work and whose `up` has gone.
const stopped protocol.State = "stopped"

// list is [hub.Hub.List], with the instances that have stopped marked so.
func (d *Dashboard) list(v *visit, filter hub.Filter) (hub.Listing, error) {
	listing, err := d.hub.List(v.r.Context(), filter)
	for i, row := range listing.Instances {
		if row.OfUp && row.State == protocol.Running && !d.UpRunning(row.Workflow) {
			listing.Instances[i].State = stopped
		}
	}
	return listing, err
}

// A page is what every template is given.
type page struct {
	Title, Tab string
	// Who is empty for a stranger.
	Who   string
	Todos int
	Main  any
}

func (d *Dashboard) show(v *visit, template string, p page) (err error) {
	if p.Todos, err = d.hub.CountTodos(v.r.Context()); err != nil {
		return err
	}
	p.Who = v.who.Name
	return render(v, http.StatusOK, template, p)
}

// number reads a count from the query. Anything else is 0.
func (v *visit) number(name string) int64 {
	n, err := strconv.ParseUint(v.r.FormValue(name), 10, 53)
	if err != nil {
		return 0
	}
	return int64(n)
}

func (d *Dashboard) home(v *visit) error {
	var main struct {
		Todos             []hub.Todo
		Skip, Older       int
		Unserved          []string
		Running, Finished hub.Listing
	}
	var more bool
	var errs [4]error
	ctx := v.r.Context()
	main.Skip = int(v.number("skip"))
	if main.Todos, more, errs[0] = d.hub.Todos(ctx, main.Skip, todosPerPage); more {
		main.Older = main.Skip + todosPerPage
	}
	main.Unserved, errs[1] = d.hub.UnservedPools(ctx)
	main.Running, errs[2] = d.list(v, hub.Filter{States: []protocol.State{protocol.Running}, Limit: instancesAtHome})
	main.Finished, errs[3] = d.list(v, hub.Filter{States: []protocol.State{protocol.Done, protocol.Cancelled}, Limit: instancesAtHome})
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	return d.show(v, "home", page{Title: "Overview", Tab: "home", Main: main})
}

func (d *Dashboard) instances(v *visit) (err error) {
	main := struct {
		hub.Filter
		hub.Listing
		State  protocol.State
		Choice []protocol.State
		Names  []string
	}{State: protocol.State(v.r.FormValue("state")), Choice: protocol.States}
	main.Filter = hub.Filter{States: protocol.States, Name: v.r.FormValue("workflow"), Before: v.number("before"), Limit: instancesPerPage}
	if main.State != "" {
		if main.States = []protocol.State{main.State}; !slices.Contains(protocol.States, main.State) {
			return protocol.Errorf(http.StatusBadRequest, "there is no state %q; use one of %v", main.State, protocol.States)
		}
	}
	if main.Listing, err = d.list(v, main.Filter); err != nil {
		return err
	}
	if main.Names, err = d.hub.Names(v.r.Context()); err != nil {
		return err
	}
	if main.Name != "" && !slices.Contains(main.Names, main.Name) {
		main.Names = append(main.Names, main.Name)
	}
	return d.show(v, "instances", page{Title: "Instances", Tab: "instances", Main: main})
}

func (d *Dashboard) instance(v *visit) (err error) {
	var main struct {
		*hub.Detail
		Drawing *graph.Drawing
		// Run is the one whose log is shown.
		Run string
		// UpGone says that only an `up` can take the instance further, and that none is running.
		UpGone bool
		Look   hub.Look
	}
	main.Look = hub.Look{Step: v.r.FormValue("step"), Key: strings.TrimSpace(v.r.FormValue("key")), Skip: int(v.number("skip"))}
	if main.Detail, err = d.hub.Detail(v.r.Context(), v.r.PathValue("id"), main.Look); err != nil {
		return err
	}
	main.UpGone = main.Up != nil && main.State != protocol.Done && main.State != protocol.Cancelled && !d.UpRunning(main.Scope)
	if main.UpGone && main.State == protocol.Running {
		main.State = stopped
	}
	if len(main.Graph.Nodes) <= maxDrawn {
		main.Drawing = new(graph.Draw(main.Graph))
	}
	if attempts := main.Focus.Attempts; len(attempts) > 0 {
		main.Run = cmp.Or(v.r.FormValue("run"), attempts[0].Run)
	}
	return d.show(v, "instance", page{Title: cmp.Or(main.Title, main.Def), Tab: "instances", Main: main})
}

func (d *Dashboard) runners(v *visit) error {
	fleet, err := d.hub.Fleet(v.r.Context(), d.UpRunning)
	if err != nil {
		return err
	}
	return d.show(v, "runners", page{Title: "Runners", Tab: "runners", Main: fleet})
}
