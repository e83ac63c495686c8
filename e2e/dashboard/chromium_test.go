package dashboard

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/chromedp/chromedp"

	"owenwork/e2e/rig"
)

// A tab is a page in a headless Chromium.
type tab struct {
	*machine
	ctx context.Context
}

// browse starts Chromium, and fails the test at any error in its console, such as a breach of the security policy.
func (m *machine) browse() *tab {
	m.Helper()
	path := rig.Need(m, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Env("HOME="+m.TempDir()), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	m.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	m.check(chromedp.Do(ctx))

	console, watched := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range console {
			// A refusal, or a hub that has stopped, is the test's own doing.
			if err == nil && message.Type == chromedp.ConsoleError && !strings.Contains(message.Text, "Failed to load resource") || message.IsException() {
				m.Error("the console says:", message.Text)
			}
		}
	}()
	m.Cleanup(func() {
		stop()
		<-watched
	})
	return &tab{m, ctx}
}

func (t *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	t.check(chromedp.Do(ctx, actions...))
}

// text returns that of all the elements that match a selector.
func (t *tab) text(selector string) string {
	// It fails only while the tab is between two pages.
	text, _ := chromedp.Run(t.ctx, chromedp.Evaluate[string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("\n")`, selector)))
	return text
}

func (t *tab) sees(selector, text string) {
	t.Helper()
	t.until(fmt.Sprintf("%q in %s", text, selector), func() bool { return strings.Contains(t.text(selector), text) })
}

func (t *tab) holds(expression string) {
	t.Helper()
	if ok, err := chromedp.Run(t.ctx, chromedp.Evaluate[bool](expression)); err != nil || !ok {
		t.Fatalf("%s is not true: %v", expression, err)
	}
}

func (t *tab) click(selector string) {
	t.Helper()
	t.do(chromedp.Click(chromedp.CSS(selector)))
}

func (t *tab) write(selector, keys string) {
	t.Helper()
	t.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}
