package logstream

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"owenwork/internal/process"
	"owenwork/internal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const secret = "sesame-0123456789"

// A hub keeps the pieces that are not repeats.
type hub struct {
	mu       sync.Mutex
	requests int
	pieces   []protocol.LogPiece
	// fault, if set, answers in the hub's place. With deaf it does so after the piece is kept.
	fault http.HandlerFunc
	deaf  bool
}

func (h *hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req protocol.AppendLogRequest
	_ = json.NewDecoder(r.Body).Decode(&req)
	h.mu.Lock()
	h.requests++
	fault := h.fault
	if fault == nil || h.deaf {
		h.keep(req.LogPiece)
	}
	h.mu.Unlock()
	if fault != nil {
		fault(w, r)
	} else {
		fmt.Fprint(w, "{}")
	}
}

func (h *hub) keep(pieces ...protocol.LogPiece) {
	for _, piece := range pieces {
		if n := len(h.pieces); n == 0 || piece.Offset >= h.pieces[n-1].End {
			h.pieces = append(h.pieces, piece)
		}
	}
}

func (h *hub) set(fault http.HandlerFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fault = fault
}

// text marks each gap with a bar.
func (h *hub) text() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var text []byte
	var end int64
	for _, piece := range h.pieces {
		if piece.Offset != end {
			text = append(text, '|')
		}
		text, end = append(text, piece.Data...), piece.End
	}
	return string(text)
}

func answer(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func stall(w http.ResponseWriter, r *http.Request) {
	<-r.Context().Done()
	w.WriteHeader(http.StatusGatewayTimeout)
}

func (h *hub) stream(dir string, secrets ...string) *Stream {
	return New(Config{Client: protocol.NewLocalClient(h), Masker: process.NewMasker(append(secrets, secret)), Dir: dir})
}

// deliver ends a stream as a runner that has a result does.
func (h *hub) deliver(t *testing.T, s *Stream) {
	defer s.Discard()
	end := s.End()
	s.Drain(t.Context())
	h.keep(end...)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func scenario(t *testing.T, fn func(t *testing.T, h *hub, s *Stream, w io.Writer)) {
	synctest.Test(t, func(t *testing.T) {
		h := new(hub)
		s := h.stream(t.TempDir())
		fn(t, h, s, s.Writer())
	})
}

func want[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %.200v, want %.200v", got, want)
	}
}

func TestASilentRunAndAShortOneMakeNoRequest(t *testing.T) {
	for _, text := range []string{"", "one\ntwo\n"} {
		scenario(t, func(t *testing.T, h *hub, s *Stream, w io.Writer) {
			pass(time.Hour)
			fmt.Fprint(w, text)
			h.deliver(t, s)
			want(t, h.requests, 0)
			want(t, h.text(), text)
		})
	}
}

func TestOutputIsSentInBatchesWhileTheRunGoesOn(t *testing.T) {
	scenario(t, func(t *testing.T, h *hub, s *Stream, w io.Writer) {
		for range 100 {
			fmt.Fprint(w, ".")
		}
		pass(time.Hour)
		want(t, h.text(), strings.Repeat(".", 100))
		want(t, h.requests, 1)
		want(t, len(s.End()), 0)
	})
}

func TestASecretIsMaskedAcrossWritesBatchesAndSources(t *testing.T) {
	scenario(t, func(t *testing.T, h *hub, s *Stream, w io.Writer) {
		fmt.Fprint(w, "<"+secret[:9])
		pass(time.Minute)
		fmt.Fprint(s.Writer(), "noise ")
		fmt.Fprint(w, secret[9:]+"> "+secret[:3])
		h.deliver(t, s)
		want(t, h.text(), "<noise ***> ses")
	})
}

func TestAPieceWhoseAnswerWasLostIsRepeatedExactly(t *testing.T) {
	scenario(t, func(t *testing.T, h *hub, s *Stream, w io.Writer) {
		h.fault, h.deaf = answer(http.StatusBadGateway), true
		fmt.Fprint(w, "one ")
		pass(time.Minute)
		fmt.Fprint(w, "two ")
		h.set(nil)
		pass(time.Minute)
		want(t, h.text(), "one two ")
		h.set(stall)
		fmt.Fprint(w, "three ")
		pass(time.Second)
		fmt.Fprint(w, "four")
		began := time.Now()
		h.deliver(t, s)
		want(t, h.text(), "one two three four")
		want(t, time.Since(began), 0)
	})
}

func TestAHubWithoutTheRouteIsAskedOnce(t *testing.T) {
	scenario(t, func(t *testing.T, h *hub, s *Stream, w io.Writer) {
		h.fault = answer(http.StatusNotFound)
		for range 5 {
			fmt.Fprintln(w, "line")
			pass(time.Minute)
		}
		s.Finish(t.Context())
		want(t, h.requests, 1)
	})
}

func TestAStalledHubDelaysAResultByOneTimeoutAndGetsTheEnd(t *testing.T) {
	scenario(t, func(t *testing.T, h *hub, s *Stream, w io.Writer) {
		h.fault = stall
		began := time.Now()
		fmt.Fprint(w, strings.Repeat("x", 4<<20)+"the end")
		h.deliver(t, s)
		want(t, time.Since(began), sendTimeout)
		want(t, h.text(), "|"+strings.Repeat("x", protocol.MaxLogPiece-7)+"the end")
	})
}

func TestALongLogKeepsItsHeadAndTailWhole(t *testing.T) {
	const limit = protocol.LogHead + protocol.LogTail
	line := "日本語 " + secret + " é\n"
	for _, size := range []int{limit, limit + protocol.LogTail + 12345} {
		scenario(t, func(t *testing.T, h *hub, s *Stream, w io.Writer) {
			text := strings.Repeat(line, size/len(line))
			_, _ = io.CopyBuffer(w, struct{ io.Reader }{strings.NewReader(text)}, make([]byte, 50_001))
			if files, _ := os.ReadDir(s.cfg.Dir); len(files) > 0 {
				t.Errorf("the spool has a name, %s", files[0].Name())
			}
			h.deliver(t, s)
			var kept int64
			for _, piece := range h.pieces {
				kept += piece.End - piece.Offset
				if !utf8.Valid(piece.Data) || bytes.ContainsAny(piece.Data, secret) {
					t.Fatalf("the piece at %d splits a character or shows part of a secret", piece.Offset)
				}
			}
			want(t, h.pieces[len(h.pieces)-1].End, int64(len(text)))
			want(t, kept <= limit && kept > limit-int64(len(line)), true)
			want(t, strings.Count(h.text(), "|"), min(size-limit, 1))
		})
	}
}

func TestALogThatCannotBeSpooledKeepsItsStart(t *testing.T) {
	h := new(hub)
	s := h.stream("/no/such/directory")
	w := s.Writer()
	fmt.Fprint(w, "start ")
	n, err := w.Write(make([]byte, 1<<20))
	want(t, n == 1<<20 && err == nil, true)
	h.deliver(t, s)
	want(t, h.text(), "start ")
}

// Secrets that overlap each other, cut anywhere, with another source's output and a batch's end at every cut.
func TestAStreamHidesWhatMaskingTheWholeWould(t *testing.T) {
	secrets := []string{"abababab", "babbbbba", "aaaaaaaab"}
	part := rapid.SampledFrom(append([]string{"a", "b", "ab", " "}, secrets...))
	shown := strings.NewReplacer("*", "", "#", "").Replace
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(part, 0, 12).Draw(t, "parts"), "")
		h := new(hub)
		s := h.stream("", secrets...)
		s.halt = func() {} // the test sends instead
		out, other := s.Writer(), s.Writer()
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "write")
			fmt.Fprint(out, rest[:n])
			fmt.Fprint(other, "#")
			rest, _ = rest[n:], s.send(t.Context(), protocol.LogHead)
		}
		h.keep(s.End()...)
		if want := string(s.cfg.Masker.Mask([]byte(text), 0)); shown(h.text()) != shown(want) {
			t.Fatalf("%q came out as %q, want %q", text, h.text(), want)
		}
	})
}

func TestAHubThatTakesNoLogsIsSentNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := new(hub)
		s := New(Config{Client: protocol.NewLocalClient(h), Masker: process.NewMasker(nil), Off: true})
		fmt.Fprintln(s.Writer(), "line")
		pass(time.Minute)
		want(t, len(s.End()), 0)
		want(t, h.requests, 0)
	})
}
