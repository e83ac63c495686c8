package hub_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"owenwork/internal/protocol"
)

func TestAnIrreversibleStepThatHasRunCannotMoveWithinItsFamily(t *testing.T) {
	var (
		deploy = command("deploy", "", "live", ", effect: {idempotent: false}")
		call   = "- {name: call, calls: leaf, produces: [answer]}\n"
		late   = "- {name: call, calls: leaf, inputs: {q: approval}, produces: [answer]}\n"
		wait   = "inputs: [{name: approval, seedOwed: true}]\nsteps:\n"
		child  = "name: leaf\ninputs: [{name: q}]\noutputs: [r]\nsteps:\n" + command("solve", "", "r", "")
		other  = "- {name: mail, executor: command, command: mail, produces: [sent], terminal: true}\n"
	)
	type version struct{ parent, child string }
	for name, c := range map[string]struct {
		before, after version
		moved         string
	}{
		"down to a child":            {version{call + deploy, child}, version{call, child + deploy}, "deploy"},
		"up from a child":            {version{call, child + deploy}, version{call + deploy, child}, "call/deploy"},
		"to a child not yet started": {version{late + deploy, child}, version{late, child + deploy}, "deploy"},
		"to a call with its output":  {version{deploy, child}, version{"- {name: call, calls: leaf, produces: [live]}\n", child + deploy}, "deploy"},
		"to a call with its name":    {version{deploy, child}, version{"- {name: deploy, calls: leaf, produces: [answer]}\n", child + deploy}, "deploy"},
		"up from a child that goes":  {version{call, child + deploy}, version{deploy, child}, "call/deploy"},
		"only removed":               {version{call + deploy, child + other}, version{call, child + other}, ""},
		"replaced where it was":      {version{call + deploy, child}, version{call + other, child}, ""},
		"kept beside a new one":      {version{call + deploy, child}, version{call + deploy, child + other}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, wait+c.before.parent, func(b *bench) {
				family := map[string]bool{b.id: true}
				for _, order := range b.claim(protocol.WhatsNextRequest{Limit: 10}) {
					family[order.Workflow] = true
					b.submit(ref(order), order.ExpectedOutputs[0].Path, passed, "green closed")
				}
				plan := ok(b.hub.Plan(b.ctx, b.id, job(b, wait+c.after.parent, c.after.child)))(b)
				equal(b, fmt.Sprint(plan.Moved), "["+c.moved+"]")

				// Each instance adopts by itself, so neither half of a move may pass.
				b.publish(c.after.child)
				b.push(wait + c.after.parent)
				for id := range family {
					_, err := b.hub.Adopt(b.ctx, person, protocol.AdoptRequest{Workflow: id})
					if c.moved == "" {
						equal(b, err, nil)
					} else if id == b.id || strings.Contains(c.after.parent, "calls") {
						b.refused(http.StatusConflict, c.moved, err)
					}
				}
			}, c.before.child)
		})
	}
}
