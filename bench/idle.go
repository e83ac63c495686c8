package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const idleFor = 30 * time.Second

// idle measures a served hub, a proxy parked at it, an exec whose command is silent, and a hold whose agent is.
func idle(l *lab) []figure {
	// The command says what its order and its exec are, and then waits to be let go.
	dir := l.project("  - {name: wait, executor: command, command: 'echo $OWENWORK_WORKFLOW/$OWENWORK_RUN > order; echo $PPID > started; cat stop', produces: [out]}\n")
	for _, name := range []string{"started", "stop"} {
		check(syscall.Mkfifo(filepath.Join(dir, name), 0o600))
	}
	output(l.owenwork(dir, "flow", "push", "w.yaml"))
	output(l.owenwork(dir, "flow", "start", "w"))

	hub := l.owenwork(dir, "hub", "serve", "--listen", "127.0.0.1:0")
	stdout := must(hub.StdoutPipe())
	defer background(hub)()
	code := firstLine(bytes.NewReader(output(l.owenwork(dir, "hub", "invite", "bench"))))
	output(l.owenwork(dir, "join", code, "--hub", firstLine(stdout)))
	proxy := l.owenwork(dir, "proxy")
	defer background(proxy)()
	child := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, "started")))))))
	defer func() { check(os.WriteFile(filepath.Join(dir, "stop"), nil, 0o600)) }()

	// Any order will do for a hold, which leaves this one to its exec.
	order := filepath.Join(dir, "order")
	hold := l.owenwork(dir, "hold", "--mcp", "--order", firstLine(bytes.NewReader(must(os.ReadFile(order)))))
	requests, answers := must(hold.StdinPipe()), bufio.NewReader(must(hold.StdoutPipe()))
	defer background(hold)()
	for _, request := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`,
		`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`,
		`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"get_order"}}`,
	} {
		must(fmt.Fprintln(requests, request))
		must(answers.ReadString('\n'))
	}

	processes := []struct {
		name   string
		pid    int
		maxMiB float64
	}{{"proxy", proxy.Process.Pid, 20}, {"exec", child, 20}, {"hold --mcp", hold.Process.Pid, 20}, {"hub", hub.Process.Pid, 40}}
	before := map[int]time.Duration{}
	for _, p := range processes {
		before[p.pid] = cpuTime(p.pid)
	}
	time.Sleep(idleFor)

	var figures []figure
	for _, p := range processes {
		rss, cpu := residentMiB(p.pid), 100*(cpuTime(p.pid)-before[p.pid]).Seconds()/idleFor.Seconds()
		figures = append(figures, figure{
			what:     "an idle " + p.name,
			measured: fmt.Sprintf("%.1f MiB (%.1f its own), %.2f%% CPU", rss, rss-statmMiB(p.pid, sharedField), cpu),
			target:   fmt.Sprintf("at most %.0f MiB, 0.5%%", p.maxMiB),
			holds:    rss <= p.maxMiB && cpu < 0.5,
		})
	}
	return figures
}

// The fields of /proc/PID/statm.
const (
	residentField = 1
	sharedField   = 2
)

// residentMiB includes the pages of the binary, although its processes share them.
func residentMiB(pid int) float64 { return statmMiB(pid, residentField) }

func statmMiB(pid, field int) float64 {
	pages := strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)))))[field]
	return float64(must(strconv.Atoi(pages))*os.Getpagesize()) / mib
}

func cpuTime(pid int) (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
		total += time.Duration(must(strconv.Atoi(strings.Fields(string(must(os.ReadFile(path))))[0])))
	}
	return total
}
