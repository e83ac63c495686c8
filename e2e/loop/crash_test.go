package loop

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"owenwork/internal/process/processtest"
)

func TestAKilledCommandLosesNothingAcknowledged(t *testing.T) {
	forSeeds(t, func(r *repo, random *rand.Rand) {
		ids := []string{r.start("First"), r.start("Second")}
		began := time.Now()
		r.ok("run", ids[0])
		span := time.Since(began)

		for range 20 {
			acknowledged := r.ok("events", "--json").stdout
			cmd := r.command("owenwork", r.randomCommand(random, ids)...)
			r.check(cmd.Start())
			kill := time.AfterFunc(time.Duration(random.Float64()*float64(span)), func() { _ = cmd.Process.Kill() })
			_ = cmd.Wait() // It was killed, was refused or finished.
			kill.Stop()
			after := r.ok("events", "--json").stdout
			for event := range strings.Lines(acknowledged) {
				r.contains(after, event)
			}
		}
		r.ok("doctor", "--fix")
		for _, status := range gjson.Parse(r.get("@this", "status", "--all")).Array() {
			r.equal(gjson.Get(r.read(status.Get("directory").Str+"/index.json"), "state").Str, status.Get("state").Str)
		}
	})
}

func TestInitSyncsItsTreeBeforeItAppears(t *testing.T) {
	t.Parallel()
	r, trace := emptyRepo(t), filepath.Join(t.TempDir(), "trace")
	if err := r.command("strace", "-o", trace, "true").Run(); err != nil {
		t.Skip("strace:", err)
	}
	r.must("strace", "-f", "-y", "-o", trace, "-e", "trace=fsync,/^rename", "owenwork", "init")
	before, after, _ := strings.Cut(r.read(trace), `.ox-agent"`)
	for _, synced := range []string{"/config.yaml>", "/skills/tdd/SKILL.md>", "/skills/tdd>"} {
		r.contains(before, synced)
	}
	r.contains(after, r.dir+">")
}

func TestAKilledDispatchIsTakenOverWithoutItsOrphans(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	orphan := r.killDispatch(id)
	r.agent("agent {output}")
	r.equal(r.get("[reused,has_output]", "run", id), "[true,true]")
	orphan.AwaitGone()
}

func TestCancellingEndsTheOrphansOfAKilledDispatch(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	orphan := r.killDispatch(r.start("Export"))
	r.ok("run", "cancel", r.get("0.run_id", "run", "pending"))
	orphan.AwaitGone()
}

// killDispatch kills a run command, and returns the cue of the process that its agent leaves behind.
func (r *repo) killDispatch(id string) *processtest.Cue {
	r.Helper()
	cue := processtest.NewCue(r.T)
	r.agent("until test -e {run_dir}/group.json; do :; done; (" + cue.Block() + ") & wait")
	cmd := r.command("owenwork", "run", id)
	r.check(cmd.Start())
	cue.AwaitBegun()
	r.check(cmd.Process.Kill())
	_ = cmd.Wait() // It was killed.
	return cue
}

// The journal's own tests cut it at every byte. Here work must go on from each line, whole or torn.
func TestWorkGoesOnFromAJournalCutAnywhere(t *testing.T) {
	forSeeds(t, func(r *repo, random *rand.Rand) {
		id := r.start("Export")
		r.step(id, "pass")
		r.step(id, "pass")
		whole := r.read(journalFile)
		for start := strings.Index(whole, "\n") + 1; start < len(whole); {
			length := strings.Index(whole[start:], "\n") + 1
			kept := whole[:start+random.IntN(length-1)]
			start += length
			r.write(journalFile, kept)
			r.equal(r.get("events", "status", id), fmt.Sprint(strings.Count(kept, "\n")))
			r.equal(r.step(id, "pass").Get("status").Str, "collected")
		}
	})
}

func TestBadLinesAreReportedAndSetAside(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Export")
	line := r.read(journalFile)
	r.write(journalFile, "<<<<<<< HEAD\n"+line+"=======\n"+line+">>>>>>> other\n"+line[:30])
	r.contains(r.ok("advance", id).stderr, "events.ndjson:1: lines 1, 3, 5, 6 are not events")
	r.refused("lines 1, 3, 5, 6", "doctor")
	r.ok("doctor", "--fix")
	r.equal(r.ok("status").stderr, "")
	r.equal(r.get("events", "status", id), "3")
	r.contains(r.must("sh", "-c", "cat .ox-agent/runtime/set-aside/*").stdout, line[:30])
}

func TestDoctorRebuildsWhatDisagreesWithTheJournal(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	edited, moved := r.start("Edited"), r.start("Moved")
	dir := r.get("directory", "status", moved)
	r.ok("archive", moved)
	journal := r.read(journalFile)
	lost := r.startAt("discovering")

	index := r.get("directory", "status", edited) + "/index.json"
	r.edit(index, "intake", "shipped")
	r.check(os.Rename(r.path(strings.Replace(dir, "active", "archived", 1)), r.path(dir)))
	r.write(journalFile, journal)
	for _, says := range []string{"does not say what the journal does", "belongs in work/archived", "the journal does not have this item"} {
		r.refused(says, "doctor")
	}
	r.ok("doctor", "--fix")
	r.ok("doctor")
	r.equal(gjson.Get(r.read(index), "state").Str, "intake")
	r.equal(r.state(lost), "discovering")
}

func TestAFullDiskLosesNoOutcome(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start(strings.Repeat("Long ", 400))
	run, _ := r.answered(id)
	// The limit is in blocks of 512 bytes, so blank lines bring the journal to just below one.
	before := r.read(journalFile)
	before += strings.Repeat("\n", 512-len(before)%512+400)
	r.write(journalFile, before)
	full := r.exec("sh", "-c", fmt.Sprintf("ulimit -f %d; owenwork run collect %s", len(before)/512+1, run))
	if full.code != 1 {
		t.Errorf("exited %d", full.code)
	}
	r.contains(full.stderr, "nothing was recorded: file too large")
	r.equal(r.read(journalFile), before)
	r.equal(r.get("item.state", "run", "collect", run), "brainstorming")
}

// atOnce runs twenty commands together, and returns how many succeeded.
func (r *repo) atOnce(command func(i int) []string) string {
	codes := make([]byte, 20)
	var wg sync.WaitGroup
	for i := range codes {
		wg.Go(func() { codes[i] = byte(r.try(command(i)...).code) })
	}
	wg.Wait()
	return fmt.Sprint(strings.Count(string(codes), "\x00"))
}

func TestTwentyCommandsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	id := r.start("Shared")
	r.equal(r.atOnce(func(i int) []string {
		if i%2 == 0 {
			return []string{"start", "Another"}
		}
		return []string{"input", "request", "--work-item", id, "--question", fmt.Sprint("Question ", i)}
	}), "20")
	r.equal(r.get("#", "status")+" "+r.get("#", "input", "list"), "11 10")
	r.equal(r.events(id, "", "data.seq"), "1 2 3 4 5 6 7 8 9 10 11")

	r.agent("echo once >>count; agent {output}")
	r.equal(r.atOnce(func(int) []string { return []string{"run", id} }), "20")
	r.equal(r.read("count"), "once\n")
	run := r.get("0.run_id", "run", "pending")
	r.equal(r.atOnce(func(int) []string { return []string{"run", "collect", run} }), "1")
	r.equal(r.atOnce(func(int) []string { return []string{"transition", id, "specifying"} }), "1")
	r.equal(r.events(id, "work_item.transitioned", "data.to"), "discovering brainstorming specifying")
	r.ok("doctor")
}
