package dashboard

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"owenwork/internal/budget"
	"owenwork/internal/protocol"
)

func TestAFormThatIsOutOfDateDoesNothing(t *testing.T) {
	m := newMachine(t)
	origin, link := m.serve()
	v := m.visitor()
	v.get(303, link)

	id := m.begin("ship", approval)
	page := origin + "/instances/" + id
	unread := v.get(200, page).form("accept")
	m.run("flow", "provide", id, "tag", `{"name": "v2"}`)
	v.send(409, "POST", page, unread)
	v.send(303, "POST", page, v.get(200, page).form("accept"))

	page = origin + "/instances/" + m.begin("pay", `steps: [{name: pay, body: Pay., produces: [paid], terminal: true}]`)
	agent, _ := m.enrol(origin, "agent")
	fail := func() {
		run, _ := m.claim(agent)
		_, err := agent.Fail(t.Context(), protocol.FailRequest{RunRef: run, Text: "it timed out"})
		m.check(err)
	}
	fail()
	again := v.get(200, page).form("retry")
	v.send(303, "POST", page, again)
	fail()
	v.send(409, "POST", page, again)
}

func TestInstancesAreFilteredAndPaged(t *testing.T) {
	onEachStore(t, func(t *testing.T, m *machine) {
		origin, link := m.serve()
		v := m.visitor()
		v.get(303, link)
		waiting := []string{m.begin("ship", approval)}
		running := m.begin("idle", `steps: [{name: s, body: b, produces: [o]}]`)
		for range 26 {
			waiting = slices.Insert(waiting, 0, m.run("flow", "start", "ship"))
		}
		cancelled := m.run("flow", "start", "ship")
		m.run("flow", "cancel", cancelled)

		for query, want := range map[string][]string{
			"state=waiting":               waiting,
			"state=running":               {running},
			"workflow=ship":               append([]string{cancelled}, waiting...),
			"state=running&workflow=ship": nil,
		} {
			var got []string
			for next := []string{"/instances?" + query}; len(next) > 0; {
				page := v.get(200, origin+next[0])
				got, next = append(got, page.all(`id="row-(\w+)"`)...), page.all(`rel="next" href="([^"]+)"`)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s lists %v, want %v", query, got, want)
			}
		}
		var asked []string
		for skip := 0; skip < len(waiting); skip += 8 {
			asked = append(asked, v.get(200, fmt.Sprint(origin, "/?skip=", skip)).all(`id="todo-(wf_\w+)`)...)
		}
		if !slices.Equal(asked, waiting) {
			t.Errorf("the overview lists %v, want %v", asked, waiting)
		}
		v.get(400, origin+"/instances?state=lost")
		v.get(200, origin+"/instances?workflow=%ff%00")
		v.get(404, origin+"/instances/%ff%00")
		v.get(404, origin+"/instances/wf_none")
	})
}

func (v *visitor) sees(address, text string) (page answer) {
	v.Helper()
	v.until(text+" at "+address, func() bool {
		page = v.get(200, address)
		return strings.Contains(page.body, text)
	})
	return page
}

func TestAMapInACalledInstanceIsOneNodeAndOneRetry(t *testing.T) {
	m := newMachine(t)
	origin, link := m.serve()
	m.proxy(origin, "box")
	v := m.visitor()
	v.get(303, link)
	m.write("fan.yaml", `name: fan
outputs: [total]
steps:
  - {name: list, executor: command, command: 'seq 6 | sed "s/.*/{\"n\":&}/" > "$OWENWORK_OUTPUT"', produces: ["item[]"]}
  - {name: each, executor: command, command: 'test $OWENWORK_ITEM_N -gt 4 || cat fixed', consumes: ["item[$i]"], produces: ["item[$i].out"]}
  - name: sum
    executor: command
    command: printf '{"long":"%040000d"}' 7 > "$OWENWORK_OUTPUT"
    consumes: ["item[*].out"]
    produces: [{name: total, judges: [{name: sane, executor: command, command: "true"}]}]
`)
	outer := origin + "/instances/" + m.begin("outer", `steps: [{name: inner, calls: fan, produces: [result]}]`)
	v.sees(origin, "failed on 4 of 6")
	inner := origin + v.get(200, outer).all(`href="([^"]+)">Open the instance`)[0]
	page := v.sees(inner, "failed · 2/6")
	if got := page.all(`data-step="([^"]+)"`); len(got) != 4 {
		t.Errorf("the nodes are %q", got)
	}
	v.sees(inner+"?step=each&key=item[0]", "No such file")
	if got := m.run("flow", "graph", filepath.Base(inner)); !strings.Contains(got, `n1[["each<br>failed · 2/6"]]:::bad`) {
		t.Error("flow graph printed", got)
	}

	m.write("fixed", "")
	v.send(303, "POST", inner, page.form("retry"))
	v.sees(origin, "Nothing needs you")
	v.sees(outer, `data-state="done"`)
	for _, step := range page.all(`data-step="([^"]+)"`) {
		if page := v.get(200, inner+"?step="+step); len(page.body) > 30_000 {
			t.Errorf("the page of %s has %d bytes", step, len(page.body))
		}
	}
	v.sees(origin+v.get(200, inner+"?step=sum").all(`href="([^"]+)">The whole value`)[0], `0007"`)
}

func TestASpentBudgetIsRaisedInPlace(t *testing.T) {
	onEachStore(t, func(t *testing.T, m *machine) {
		origin, link := m.serve()
		v := m.visitor()
		v.get(303, link)
		id := m.begin("dear", `steps:
  - {name: first, body: b, produces: [a]}
  - {name: second, body: b, consumes: [a], produces: [b]}
  - {name: third, body: b, consumes: [a], produces: [c]}`, "--budget-usd", "2")
		agent, _ := m.enrol(origin, "agent")
		run, _ := m.claim(agent)
		_, err := agent.Usage(t.Context(), protocol.UsageRequest{RunRef: run, Used: budget.Amount{USD: 2.5}, Final: true})
		m.check(err)
		_, err = agent.Submit(t.Context(), protocol.SubmitRequest{RunRef: run, Path: "a", Value: []byte(`{}`)})
		m.check(err)

		if got := v.get(200, origin).all(`data-state="(\w+)"`); !slices.Equal(got, []string{"budget"}) {
			t.Errorf("the overview asks about %q", got)
		}
		v.sees(origin+"/instances?state=budget", ">$2.50<")
		v.send(400, "POST", origin+"/instances/"+id, url.Values{"verb": {"budget"}, "usd": {"NaN"}})
		v.send(303, "POST", origin+"/instances/"+id, url.Values{"verb": {"budget"}, "usd": {"10"}})
		v.sees(origin, "Nothing needs you")
		run, _ = m.claim(agent)
		v.sees(origin+"/runners", "/instances/"+run.Workflow+"?step=")
	})
}

func TestTheGuidesCommandsWork(t *testing.T) {
	m := newMachine(t)
	hello, err := filepath.Abs("../../examples/hello.yaml")
	m.check(err)
	m.run("up", hello, "--ui")
	if got := m.run("flow", "graph", hello); !strings.HasPrefix(got, "flowchart TD\n") || !strings.Contains(got, `["report"]`) {
		t.Error("flow graph printed", got)
	}
}

func TestUpWithADashboardStopsAtCtrlCAndItsLinkWithIt(t *testing.T) {
	m := newMachine(t)
	m.write("ship.yaml", "name: ship\n"+approval)
	up := m.start("up", "ship.yaml", "--ui")
	_, code, _ := strings.Cut(m.await(&up.stderr, linkPattern), "?")
	m.await(&up.stderr, "Waiting for you")
	m.check(up.Process.Signal(os.Interrupt))
	if _ = up.wait(); up.ProcessState.ExitCode() != 1 || !strings.Contains(up.stdout.String(), "flow accept") {
		t.Errorf("%v, having printed %s", up.ProcessState, &up.stdout)
	}
	origin, _ := m.serve()
	m.visitor().get(401, origin+"/signin?"+code)
}
