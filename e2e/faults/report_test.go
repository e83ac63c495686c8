package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// done counts the instances that are done, and all of them.
func (r *record) done() (done, all int) {
	for _, i := range r.instances {
		if i != nil && i.Done {
			done++
		}
	}
	return done, len(r.instances)
}

func (r *record) summary() string {
	runs := map[eventKind]map[string]bool{claimed: {}, refused: {}, ran: {}}
	tasks := map[task]bool{}
	for _, e := range r.events {
		if runs[e.kind] != nil {
			runs[e.kind][e.run] = true
		}
		if e.kind == ran {
			tasks[e.task] = true
		}
	}
	held := map[string]int{}
	for _, i := range r.instances {
		if i != nil && !i.Done {
			held[i.Def]++
		}
	}
	done, all := r.done()
	return fmt.Sprintf(`%d orders accepted, of %d claimed; %d late results refused
%d commands run, %d of them not for the first time
%d instances, %d done; held or cancelled: %s
%d faults in processes; with the network's: %s`,
		r.orders, len(runs[claimed]), len(runs[refused]), len(runs[ran]), len(runs[ran])-len(tasks), all, done, list(held), r.faults, list(r.tally))
}

func list(counts map[string]int) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(items, ", ")
}

// story lists an instance's events, with the faults that began at about that time.
func (r *record) story(workflow string) string {
	var first, last time.Time
	for _, e := range r.events {
		if e.workflow == workflow && !e.at.IsZero() {
			if last = e.at; first.IsZero() {
				first = e.at.Add(-2 * leaseTTL)
			}
		}
	}
	var story strings.Builder
	for _, e := range r.events {
		if workflow != "" && (e.workflow == workflow || e.kind == struck && e.at.After(first) && e.at.Before(last)) {
			fmt.Fprintln(&story, e)
		}
	}
	return story.String()
}
