package hub_test

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

// randomWorkflow writes one whose step sN builds oN from what earlier steps build. It may be invalid.
// irreversible remembers, from one version to the next, which steps are.
func randomWorkflow(t *rapid.T, name string, callees []string, irreversible map[string]bool) string {
	type source struct{ collection, suffix string }
	steps, singles, sources := "", []string{"in"}, []source{}
	n := rapid.IntRange(1, 2+2*len(callees)).Draw(t, "steps")
	// Left to chance, few runs would get as far as a map.
	opening := pick(t, "opening", []string{"collection", "map"}, nil)
	if len(callees) < 2 {
		opening = nil
	}
	n = max(n, len(opening))
	for i := range n {
		step, output := fmt.Sprint("s", i), fmt.Sprint("o", i)
		consumes := strings.Join(rapid.SliceOfNDistinct(rapid.SampledFrom(singles), 1, 2, rapid.ID).Draw(t, "consumes"), ", ")
		shapes := []string{"plain", "pair", "judged", "group", "collection", "collection", "evaluator", "human"}
		if len(sources) > 0 {
			shapes = append([]string{"map", "map", "map", "map", "reduce", "reduce"}, shapes...)
		}
		if len(callees) > 0 {
			shapes = append(shapes, "call", "call", "call")
		}
		if i < len(opening) {
			shapes = opening[i : i+1]
		}
		shape, produces, made := pick(t, "shape", shapes...), output, []string{output}
		more := pick(t, "more", "", "", ", maxAttempts: 2", ", cadence: 1m", ", parallel: 2", ", x: {owenwork: {onFailure: reject}}", ", onCancel: {consumes: []}", ", workdirFrom: in.dir")
		switch shape {
		case "call":
			steps += fmt.Sprintf("- {name: %s, calls: %s, inputs: {in: %s}, produces: [%s]}\n", step, pick(t, "callee", callees...), pick(t, "gate", singles...), output)
		case "human":
			steps += fmt.Sprintf("- {name: %s, executor: human, consumes: [%s], produces: [%s]}\n", step, consumes, output)
		case "pair":
			produces += ", p" + output
		case "judged":
			produces = "{name: " + output + ", judges: [{name: j, executor: command, command: run}]}"
		case "group":
			produces = fmt.Sprintf("%s, p%[1]s, {group: g%[1]s, mode: %s, of: [%[1]s, p%[1]s]}", output, pick(t, "mode", "exactlyOne", "atLeastOne"))
			made = append(made, "p"+output)
		case "collection":
			produces, made, sources = `"`+output+`[]"`, nil, append(sources, source{output, ""})
		case "evaluator":
			consumes, more = "", pick(t, "on", ", on: [allGreen]", ", on: [idle], idleAfter: 2m", ", on: [allGreen, idle], idleAfter: 30s")
		case "map":
			from := pick(t, "source", sources...)
			consumes, produces = fmt.Sprintf(`"%s[$i]%s", %s`, from.collection, from.suffix, consumes), fmt.Sprintf(`"%s[$i].%s"`, from.collection, output)
			made, sources = nil, append(sources, source{from.collection, "." + output})
		case "reduce":
			from := pick(t, "source", sources...)
			consumes = fmt.Sprintf(`"%s[*]%s"`, from.collection, from.suffix)
		}
		singles = append(singles, made...)
		if shape == "call" || shape == "human" {
			continue
		}
		if _, drawn := irreversible[name+"/"+step]; !drawn {
			irreversible[name+"/"+step] = pick(t, "irreversible", false, false, true)
		}
		if irreversible[name+"/"+step] {
			more += pick(t, "how", ", terminal: true", ", effect: {idempotent: false}", ", effect: {idempotent: false, onInvalidate: pin}",
				fmt.Sprintf(", effect: {idempotent: false, onInvalidate: s%d}", n-1))
		}
		// Steps with one command would be taken for each other's new names.
		steps += strings.Replace(command(step, consumes, produces, more), "command: run", "command: "+step, 1)
	}
	return fmt.Sprintf("name: %s\ninputs: [{name: in}]\noutputs: [o%d]\nsteps:\n%s", name, n-1, steps)
}
