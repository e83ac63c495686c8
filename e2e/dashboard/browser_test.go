package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"owenwork/internal/protocol"
)

const markup = `<script>window.owned = 1</script><img src=x onerror="window.owned = 1">`

const release = `steps:
  - name: build
    executor: command
    produces: [built]
    command: |
      printf '\033[31mred\033[0m\033[K \033]0;title\007 <b>bold</b> h\303'
      until [ -e go-on ]; do sleep 0.05; done
      printf '\251llo\n'
      until [ -e finish ]; do sleep 0.05; done
      cp payload.json "$OWENWORK_OUTPUT"
  - {name: plan, body: Plan it., consumes: [built], produces: [planned]}
  - {name: check, executor: command, command: cat fixed, consumes: [planned], produces: [checked]}
`

func TestAPersonWatchesARunAndUnblocksIt(t *testing.T) {
	m := newMachine(t)
	page := m.browse()
	origin, link := m.serve()
	m.write("payload.json", fmt.Sprintf(`{"note": %q}`, markup))
	id := m.begin("release", release)

	page.do(chromedp.Navigate(origin))
	page.sees("h1", "Sign in")
	page.do(chromedp.Navigate(link))
	page.sees("#unserved", "default")
	page.holds(`document.cookie === "" && !location.search`)
	page.write("#row-"+id+" a", kb.Enter)
	page.sees(`[data-step="build"] .label`, "ready")
	page.holds(`window.loadedOnce = true`)

	m.proxy(origin)
	page.sees(`[data-step="build"] .label`, "running")
	page.sees(".log", "red ␛]0;title␇ <b>bold</b> h")
	m.write("go-on", "")
	page.sees(".log", "</b> héllo")
	m.write("finish", "")
	page.sees(`[data-step="build"] .label`, "done")
	page.click(`[data-step="build"] .box`)
	page.sees("#values", "<script>window.owned = 1</script>")

	agent, _ := m.enrol(origin, "agent")
	run, _ := m.claim(agent)
	_, err := agent.Ask(t.Context(), protocol.AskRequest{RunRef: run, Path: "planned", Question: "Which region? " + markup})
	m.check(err)
	page.sees(".todo", "Which region? "+markup)
	// What is half typed outlives a change to the page around it.
	page.write(".todo textarea", "north")
	m.begin("other", "inputs: [{name: seed, seedOwed: true}]\nsteps: [{name: s, body: b, consumes: [seed], produces: [o]}]")
	page.sees(".badge", "2")
	page.do(chromedp.KeyEvent("-east" + kb.Tab + kb.Enter))
	run, order := m.claim(agent)
	if reasons := order.Owes[0].Reasons; reasons[len(reasons)-1].Text != "north-east" {
		t.Fatalf("the agent was told %+v", reasons)
	}
	_, err = agent.Submit(t.Context(), protocol.SubmitRequest{RunRef: run, Path: "planned", Value: []byte(`{}`)})
	m.check(err)

	page.sees(`.todo[data-state="failed"]`, "No such file")
	m.write("fixed", "all is well")
	page.click(`.todo button[value="retry"]`)
	page.sees("h1", "done")
	page.click(`[data-step="check"] .box`)
	page.sees(".log", "all is well")
	page.click(".attempts li:last-child a")
	page.sees(".log", "No such file")
	page.holds(`window.loadedOnce && !window.owned && !document.querySelector("main script, main img, .log *")`)

	page.click(`nav a[href="/runners"]`)
	page.sees("#runner-box", "online")
	page.click(".brand")
	page.sees("#finished", "release")
	page.write(".todo textarea", "not JSON"+kb.Tab+kb.Enter)
	page.sees("#toast", "cannot be used")
	page.click(".todo .pop summary")
	page.click(`.todo button[value="cancel"]`)
	page.sees("#todos", "Nothing needs you")
	page.click(`#top button`)
	page.sees("h1", "Sign in")
}

func TestUpWaitsForAnswersInItsDashboard(t *testing.T) {
	m := newMachine(t)
	page := m.browse()
	m.write("ship.yaml", `name: ship
inputs: [{name: tag, seedOwed: true}]
steps:
  - {name: approve, executor: human, consumes: [tag], produces: [approval]}
  - {name: deploy, executor: command, command: "true", consumes: [approval], produces: [live]}
`)
	up := m.start("up", "ship.yaml", "--ui", "--json")
	page.do(chromedp.EmulateViewport(360, 740), chromedp.Navigate(m.await(&up.stderr, linkPattern)))
	page.write(".todo textarea", `{"name": "v1.2.0"}`+kb.Tab+kb.Enter)
	page.sees(`.todo[data-state="approval"]`, "v1.2.0")
	page.holds(`document.documentElement.scrollWidth <= 360`)
	page.click(`.todo button[value="accept"]`)
	if m.check(up.wait()); !strings.Contains(strings.ReplaceAll(up.stdout.String(), " ", ""), `"done":true`) {
		t.Fatal("it printed", &up.stdout)
	}
	page.sees("h1", "done")
	page.sees("#offline", "no longer live")
}

func TestALongChainOpensAtItsLiveStepAndWorksByKeyboard(t *testing.T) {
	m := newMachine(t)
	page := m.browse()
	origin, link := m.serve()
	steps := "steps:\n- {name: integration-tests-0, executor: command, command: 'true', produces: [o0]}\n"
	for i := 1; i < 30; i++ {
		steps += fmt.Sprintf("- {name: integration-tests-%d, executor: command, command: test %[1]d != 25, consumes: [o%d], produces: [o%[1]d]}\n", i, i-1)
	}
	page.do(chromedp.Navigate(link))
	page.do(chromedp.Navigate(origin + "/instances/" + m.begin("chain", steps)))
	m.proxy(origin)
	page.sees(".node.bad .title", "integrati…tests-25")
	page.holds(`((frame, box) => box.top >= frame.top && box.bottom <= frame.bottom)(
		...["#graph", ".node.bad"].map(s => document.querySelector(s).getBoundingClientRect()))`)

	page.holds(`document.querySelector(".node.bad").focus() ?? true`)
	page.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	page.sees("h2:focus", "integration-tests-26")
	page.do(chromedp.KeyEvent(kb.Escape))
	page.sees(".node:focus title", "integration-tests-26")
}
