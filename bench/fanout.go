package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const mapAndReduce = `  - {name: list, executor: command, command: "true", produces: ["item[]"]}
  - {name: each, executor: command, command: "true", consumes: ["item[$i]"], produces: ["item[$i].out"], parallel: 64}
  - {name: sum, executor: command, command: "true", consumes: ["item[*].out"], produces: [total]}
`

func fanOut(l *lab) []figure {
	m := l.medians(l.element(1_000), l.element(10_000), l.element(100_000))
	spread := slices.Max(m).Seconds() / slices.Min(m).Seconds()
	return []figure{{
		what:     "a map over 1,000, 10,000 and 100,000",
		measured: fmt.Sprintf("%s, %s, %s an element: %.2fx", millis(m[0]), millis(m[1]), millis(m[2]), spread),
		target:   "within 1.5x",
		holds:    spread <= 1.5,
	}}
}

// element times a map and its reduce on a new hub, from the start of the instance to its end, and divides by n.
func (l *lab) element(n int) func() time.Duration {
	return func() time.Duration {
		h := l.serve(l.sqlite(), mapAndReduce)
		defer h.stop()
		members := make([]json.RawMessage, n)
		for i := range members {
			members[i] = fmt.Appendf(nil, `{"n":%d}`, i)
		}
		c := h.hire(&crew{workflow: "w", last: "sum", members: members}, workers, 1)
		defer c.dismiss()
		return timed(func() { c.run(1) }) / time.Duration(n)
	}
}
