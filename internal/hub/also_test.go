package hub_test

import (
	"fmt"
	"strings"
	"testing"

	"owenwork/internal/protocol"
)

const threeOutputs = "steps:\n- {name: make, produces: [a, {name: b, schema: {required: [n]}}, c]}\n"

// payAll sends one value for a, b and c, and says how far that came.
func (b *bench) payAll(run protocol.RunRef, value string) string {
	r := ok(b.hub.Submit(b.ctx, runner, protocol.SubmitRequest{RunRef: run, Path: "a", Also: []string{"b", "c"}, Value: []byte(value)}))(b)
	return fmt.Sprintf("%d %s %t", r.Also, r.Outcome, r.Closed)
}

func TestOneSubmitPaysSeveralPathsOnce(t *testing.T) {
	scenario(t, threeOutputs, func(b *bench) {
		run := b.take("make")
		equal(b, b.payAll(run, `{"n":1}`), "2 green true")
		equal(b, b.payAll(run, `{"n":1}`), "0 green true")
		b.submit(run, "c", `{"n":1}`, "green closed")
		equal(b, b.artifact("c").Version, 1)
		b.stands("done: make=done")
	})
}

func TestSeveralPathsArePaidUpToARefusal(t *testing.T) {
	scenario(t, threeOutputs, func(b *bench) {
		equal(b, b.payAll(b.take("make"), `{}`), "1 schema-rejected false")
		equal(b, b.artifact("a").State+" "+b.artifact("c").State, "green owed")
	})
}

func TestALargeValueIsStoredForFewPathsAtATime(t *testing.T) {
	scenario(t, threeOutputs, func(b *bench) {
		equal(b, b.payAll(b.take("make"), `{"n":"`+strings.Repeat("x", protocol.MaxValue/2)+`"}`), "1 green false")
	})
}
