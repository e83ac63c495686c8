package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"owenwork/internal/hub/store/storetest"
	"owenwork/internal/protocol"
)

const oneAgentStep = "\n  - {name: think, produces: [out], body: Think.}"

func TestAHubThatCannotWriteSaysSoAndRecoversWithoutARestart(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	id, client := h.begin(oneAgentStep), h.client()
	claim, err := client.WhatsNext(t.Context(), protocol.WhatsNextRequest{Claim: true})
	check(t, err)
	limitFiles := func(size uint64) {
		check(t, unix.Prlimit(h.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	submit := protocol.SubmitRequest{
		RunRef: protocol.RunRef{Workflow: id, Run: claim.Orders[0].Run},
		Path:   "out", Value: json.RawMessage(`{"text":"` + strings.Repeat("x", 4<<20) + `"}`),
	}

	limitFiles(2 << 20)
	_, err = client.Submit(t.Context(), submit)
	if protocol.StatusOf(err) != http.StatusServiceUnavailable || protocol.RetryAfter(err) == 0 || !strings.Contains(err.Error(), "disk") {
		t.Fatalf("got %v, want to be told of the disk and to come back", err)
	}
	h.flow("status", id).says(`think +running`)

	limitFiles(unix.RLIM_INFINITY)
	_, err = client.Submit(t.Context(), submit)
	check(t, err)
	h.awaitDone(id)
	h.kill()
	wantAnswer(t, openIntact(t, h.db), "SELECT count(*) FROM artifact_values", "1")
}

// This one is not parallel, for the same reason as the fifty clients.
func TestTwoThousandParkedRunnersAreSmallAndAnOrderWakesOne(t *testing.T) {
	const runners = 2000
	storetest.Each(t, func(t *testing.T, empty func() string) {
		s := newSandbox(t)
		s.db = empty()
		h, other := s.serve(), s.serve()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		client, answers := h.client(), make(chan string, runners)
		for i := range runners {
			go func() {
				claim, err := client.WhatsNext(ctx, protocol.WhatsNextRequest{Claim: true, WaitMs: 120_000, RequestID: strconv.Itoa(i)})
				if err != nil || len(claim.Orders) != 1 {
					answers <- fmt.Sprint(claim, err)
					return
				}
				answers <- claim.Orders[0].Workflow
			}()
		}
		proc := fmt.Sprint("/proc/", h.cmd.Process.Pid)
		s.until("all have connected", func() bool {
			files, _ := os.ReadDir(proc + "/fd")
			return len(files) > runners
		})
		for _, at := range []*servedHub{h, other, h, other} {
			if id, got := at.begin(oneAgentStep), <-answers; got != id {
				t.Fatalf("a runner got %s, want %s", got, id)
			}
		}
		status, err := os.ReadFile(proc + "/status")
		check(t, err)
		peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
		check(t, err)
		if t.Logf("at most %d MiB", peak>>10); peak>>10 >= 200 || len(answers) > 0 {
			t.Errorf("the hub took %d MiB, and answered %d more runners", peak>>10, len(answers))
		}
	})
}
