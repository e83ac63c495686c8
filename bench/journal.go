package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// history returns a work-loop project whose journal has 50 events for each of so many items.
func (l *lab) history(items int) string {
	dir := must(os.MkdirTemp(l.root, "project-"))
	output(l.owenwork(dir, "init"))
	var journal bytes.Buffer
	for i := range items {
		id, seq := fmt.Sprint("WI-", 10_000_000+i), 0
		event := func(eventType, data string, args ...any) {
			seq++
			fmt.Fprintf(&journal, `{"schema_version":1,"event_id":"evt_1793898830952_%06x","timestamp":"2026-11-05T17:13:50Z","type":%q,"work_item_id":%q,"actor":"ox-agent","data":{%s,"seq":%d}}`+"\n",
				i*50+seq, eventType, id, fmt.Sprintf(data, args...), seq)
		}
		event("work_item.created", `"directory":".ox-agent/work/active/%s-change-%d","profile":"normal","title":"Change %[2]d"`, id, i)
		event("work_item.transitioned", `"from":"intake","reason":"advance to discovery","to":"discovering"`)
		for run := range 16 {
			const skill = `"skill":"ox-agent/discover-context","stage":"discovery"`
			event("context.compiled", `"packet_id":"pkt_1793898830952_%06x",`+skill, i*16+run)
			event("skill.invoked", `"adapter":"manual","pipeline":"","run_id":"run_1793898830952_%06x","step_id":"",`+skill, i*16+run)
			event("skill.completed", `"next_action":"advance_stage","run_id":"run_1793898830952_%06x","status":"complete","verdict":"pass",`+skill, i*16+run)
		}
	}
	check(os.WriteFile(filepath.Join(dir, ".ox-agent/state/events.ndjson"), journal.Bytes(), 0o600))
	output(l.owenwork(dir, "doctor", "--fix")) // It makes the items' directories.
	return dir
}

// itemCommands returns measures of status, run and run collect, to be taken in that order.
func (l *lab) itemCommands(dir string) []func() time.Duration {
	const item = "WI-10000001"
	var run struct {
		ID     string `json:"run_id"`
		Output string `json:"output"`
	}
	var printed []byte
	command := func(args ...string) time.Duration {
		return timed(func() { printed = output(l.owenwork(dir, args...)) })
	}
	return []func() time.Duration{
		func() time.Duration { return command("status", item) },
		func() time.Duration { return command("run", item, "--skill", "adr", "--json") },
		func() time.Duration {
			check(json.Unmarshal(printed, &run))
			check(os.WriteFile(run.Output, []byte(`{"schema_version": 1, "invocation_id": "bench", "skill": "ox-agent/adr", "status": "complete",
"verdict": "pass", "summary": "Done.", "artifacts": [], "findings": [], "next_action": {"type": "advance_stage", "reason": "Done."}}`), 0o600))
			return command("run", "collect", run.ID)
		},
	}
}

// cold measures the processor time of a command that finds no cache.
func (l *lab) cold(dir string, args ...string) func() time.Duration {
	return func() time.Duration {
		check(os.RemoveAll(filepath.Join(dir, ".ox-agent/runtime/cache")))
		cmd := l.owenwork(dir, args...)
		output(cmd)
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
}

func longJournal(l *lab) []figure {
	long := l.history(2000)
	m := l.medians(append(l.itemCommands(long), l.itemCommands(l.history(2))...)...)
	var figures []figure
	for i, command := range []string{"status ITEM", "run", "run collect"} {
		ours, short := m[i], m[i+3]
		figures = append(figures, figure{
			what:     command + ", 100,000 events",
			measured: fmt.Sprintf("%s, %.2fx", millis(ours), ours.Seconds()/short.Seconds()),
			floor:    millis(short) + " on 100",
			target:   "within 2x",
			holds:    ours <= 2*short,
		})
	}
	m = l.medians(l.cold(long, "state", "replay", "WI-10000001", "--full"), l.cold(long, "status"))
	for i, what := range []string{"a cold replay of one item", "a cold replay of all 2,000"} {
		figures = append(figures, figure{what: what, measured: millis(m[i]) + " of CPU", target: "under 1 s", holds: m[i] < time.Second})
	}
	return figures
}
