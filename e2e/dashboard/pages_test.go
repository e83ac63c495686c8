package dashboard

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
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
	m.proxy(origin)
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

func TestAnInstanceWhoseUpHasGoneIsNotShownAsRunning(t *testing.T) {
	m := newMachine(t)
	origin, link := m.serve()
	v := m.visitor()
	v.get(303, link)
	m.write("slow.yaml", `name: slow
steps: [{name: s, executor: command, command: 'echo exec $PPID.; until [ -e finish ]; do sleep 0.05; done', produces: [o]}]`)
	up := m.start("up", "slow.yaml")
	id := m.await(&up.stderr, `wf_\w+`)
	var worker int
	m.until("the command to start", func() bool {
		_, err := fmt.Sscanf(m.run("flow", "logs", id), "exec %d.", &worker)
		return err == nil
	})
	shows := func(path, want string) {
		t.Helper()
		if got := v.get(200, origin+path).all(`class="state \w+"><svg.*?</svg>(\w+)`); len(got) == 0 || got[0] != want {
			t.Errorf("%s shows %q, want %s", path, got, want)
		}
	}
	for _, path := range []string{"/", "/instances", "/instances/" + id} {
		shows(path, "running")
	}
	shows("/runners", "online")

	m.check(up.Process.Kill())
	_ = up.wait()
	for _, path := range []string{"/", "/instances", "/instances/" + id} {
		shows(path, "stopped")
	}
	shows("/runners", "offline")
	if got := m.run("flow", "list"); !strings.Contains(got, "running") {
		t.Error("while its command lives, flow list printed", got)
	}
	follower := m.start("flow", "logs", id, "--follow")
	m.await(&follower.stdout, "exec")
	m.check(syscall.Kill(worker, syscall.SIGKILL))
	m.write("finish", "")
	m.until("flow list to notice", func() bool { return strings.Contains(m.run("flow", "list"), "waiting") })
	m.check(follower.wait())
}

func TestACalledInstanceRunsWhileItsCallersUpDoes(t *testing.T) {
	m := newMachine(t)
	m.write("inner.yaml", `name: inner
outputs: [o]
steps: [{name: s, executor: command, command: 'echo $OWENWORK_WORKFLOW > id; until [ -e finish ]; do sleep 0.05; done', produces: [o]}]`)
	m.write("outer.yaml", "name: outer\nsteps: [{name: call, calls: inner, produces: [result]}]")
	up := m.start("up", "outer.yaml")
	var id []byte
	m.until("the command to start", func() bool {
		id, _ = os.ReadFile(filepath.Join(m.dir, "id"))
		return len(id) > 0
	})
	if got := m.run("flow", "status", strings.TrimSpace(string(id))); !strings.HasPrefix(got, "inner running") || strings.Contains(got, "owenwork up") {
		t.Error("flow status printed", got)
	}
	m.write("finish", "")
	m.check(up.wait())
}

func TestBranchesArePagedAndLeadToTheirElements(t *testing.T) {
	m := newMachine(t)
	origin, link := m.serve()
	v := m.visitor()
	v.get(303, link)
	id := m.begin("night", `x: {owenwork: {worktree: element}}
steps:
  - {name: list, body: b, produces: ["test[]"]}
  - {name: fix, body: b, consumes: ["test[$i]"], produces: ["test[$i].fix"]}
  - {name: verify, body: b, consumes: ["test[$i].fix"], produces: ["test[$i].verified"]}`)
	agent, _ := m.enrol(origin, "agent")
	run, _ := m.claim(agent)
	list, want := protocol.SubmitRequest{RunRef: run, Path: "test.sealed", Value: []byte(`{}`)}, []string{}
	for i := range 45 {
		list.Members, want = append(list.Members, fmt.Appendf(nil, `{"name": "<Test%d>"}`, i)), append(want, fmt.Sprintf("<Test%d>", i))
	}
	_, err := agent.Submit(t.Context(), list)
	m.check(err)
	m.claim(agent)

	var got []string
	for next := []string{"/instances/" + id}; len(next) > 0; {
		page := v.get(200, origin+next[0])
		got, next = append(got, page.all(`class="name"[^>]*>([^<]+)`)...), page.all(`rel="next" href="([^"]+)"`)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the branches are those of %q", got)
	}
	first := v.get(200, origin+"/instances/"+id).all(`class="name" href="([^"]+)"`)[0]
	panel := v.get(200, origin+first).all(`(?s)id="focus"(.*?)</header>`)[0]
	if !strings.Contains(panel, ">fix</a> · test[0]") || !strings.Contains(panel, "owenwork/"+id[:11]+"-test-0") {
		t.Error("the panel is", panel)
	}
	v.sees(origin+"/instances/"+id+"?step=fix&key=test[45]", "It has no element test[45]")
}

func TestAnApprovalShowsWhatItsCommandPrinted(t *testing.T) {
	m := newMachine(t)
	origin, link := m.serve()
	m.proxy(origin)
	v := m.visitor()
	v.get(303, link)
	m.begin("apply", `steps:
  - {name: plan, executor: command, command: seq 5000; false, produces: [planned], x: {owenwork: {onFailure: continue}}}
  - {name: approve, executor: human, consumes: [planned], produces: [approval]}`)
	got := v.sees(origin, "needs your approval").all(`(?s)<pre[^>]*>(.*?)</pre>`)[0]
	if !strings.HasPrefix(got, "$ seq 5000; false\n[it failed]\n[the start is only in its log]\n") || !strings.HasSuffix(got, "\n5000\n") {
		t.Error("it shows", got)
	}
}
