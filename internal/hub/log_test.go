package hub_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

func piece(offset int64, text string) protocol.LogPiece {
	return protocol.LogPiece{Offset: offset, End: offset + int64(len(text)), Data: []byte(text)}
}

func (b *bench) log(run protocol.RunRef, piece protocol.LogPiece) error {
	return second(b.hub.AppendLog(b.ctx, runner, protocol.AppendLogRequest{RunRef: run, LogPiece: piece}))
}

// logged reads a log from an offset to its end, with the size of each gap in brackets.
func (b *bench) logged(run protocol.RunRef, offset int64) string {
	b.Helper()
	var text bytes.Buffer
	for more := true; more; {
		read := ok(b.hub.ReadLog(b.ctx, person, protocol.ReadLogRequest{RunRef: run, Offset: offset}))(b)
		if read.Skipped > 0 {
			fmt.Fprintf(&text, "[%d]", read.Skipped)
		}
		text.Write(read.Data)
		offset, more = read.End, read.More
	}
	return text.String()
}

func (b *bench) attempts(req protocol.AttemptsRequest) (list string) {
	b.Helper()
	req.Workflow = b.id
	response := ok(b.hub.Attempts(b.ctx, person, req))(b)
	for _, a := range response.Attempts {
		list += fmt.Sprintf("%s#%d:%s:%d ", a.Step, a.Number, a.Outcome, a.LogEnd)
	}
	return fmt.Sprint(list, "more=", response.More)
}

var oneCommand = "steps:\n" + command("test", "", "tested", "")

func TestALogTakesAnyBytesAndIgnoresRepeats(t *testing.T) {
	scenario(t, oneCommand, func(b *bench) {
		run := b.take("test")
		for _, p := range []protocol.LogPiece{piece(0, "a\x00\xff"), piece(0, "a\x00\xff"), {Offset: 3, End: 20, Data: []byte("***")}, piece(0, "late"), piece(25, "end")} {
			equal(b, b.log(run, p), nil)
		}
		b.restart(0)
		equal(b, b.logged(run, 0), "a\x00\xff***[5]end")
		equal(b, b.logged(run, 3), "***[5]end")
		equal(b, b.logged(run, -2), "end")
		equal(b, b.logged(run, 28), "")
	})
}

func TestALogTakesOnlySoundPiecesFromItsOwnRunner(t *testing.T) {
	scenario(t, oneCommand, func(b *bench) {
		run := b.take("test")
		for _, p := range []protocol.LogPiece{{}, piece(-1, "xx"), {End: 1, Data: []byte("xx")}, piece(1<<62, "x"), piece(0, strings.Repeat("x", protocol.MaxLogPiece+1))} {
			b.refused(http.StatusBadRequest, "a piece of a log", b.log(run, p))
		}
		other := hub.Principal{Name: "other", Role: hub.Agent}
		b.refused(http.StatusForbidden, "another token", second(b.hub.AppendLog(b.ctx, other, protocol.AppendLogRequest{RunRef: run, LogPiece: piece(0, "x")})))

		submit := protocol.SubmitRequest{RunRef: run, Path: "tested", Value: []byte(passed), Log: []protocol.LogPiece{piece(-1, "xx"), piece(0, "sound")}}
		equal(b, ok(b.hub.Submit(b.ctx, runner, submit))(b).Outcome, protocol.Green)
		equal(b, b.logged(run, 0), "sound")
	})
}

func TestALogPastTheLimitLosesItsMiddle(t *testing.T) {
	scenario(t, oneCommand, func(b *bench) {
		const size, limit = protocol.MaxLogPiece, protocol.LogHead + protocol.LogTail
		run := b.take("test")
		var all string
		for i := range limit/size + 3 {
			if i == limit/size {
				equal(b, b.logged(run, 0) == all, true)
			}
			text := strings.Repeat(fmt.Sprintf("%4d", i), size/4)
			equal(b, b.log(run, piece(int64(len(all)), text)), nil)
			all += text
		}
		equal(b, b.logged(run, 0) == fmt.Sprintf("%s[%d]%s", all[:protocol.LogHead], 3*size, all[len(all)-protocol.LogTail:]), true)
	})
}

func TestEachAttemptHasItsLogOrElseItsReceiptsTail(t *testing.T) {
	scenario(t, oneCommand+command("ship", "tested", "shipped", ""), func(b *bench) {
		first := b.take("test")
		ok(b.trySubmit(first, "tested", broken))(b)
		b.retry("tested", "")
		again := b.take("test")
		equal(b, b.log(again, piece(0, "all of it, fine\n")), nil)
		ok(b.trySubmit(again, "tested", passed))(b)
		b.take("ship")

		equal(b, b.logged(first, 0), "2 tests failed\n")
		equal(b, b.logged(again, 0), "all of it, fine\n")
		equal(b, b.attempts(protocol.AttemptsRequest{}), "test#1:failed:15 test#2:ok:16 ship#1:running:0 more=false")
		equal(b, b.attempts(protocol.AttemptsRequest{After: 1, Limit: 1}), "test#2:ok:16 more=true")
		equal(b, b.attempts(protocol.AttemptsRequest{Step: "test", Limit: 1, Newest: true}), "test#2:ok:16 more=true")
		b.refused(http.StatusNotFound, `did you mean "test"`, second(b.hub.Attempts(b.ctx, person, protocol.AttemptsRequest{Workflow: b.id, Step: "tset"})))
	})
}
