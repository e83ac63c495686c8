// Command bench measures owenwork against its targets, each beside its floor in the same run.
// It needs Linux, for /proc. P3, P4, P5, P7 and fleet also need OWENWORK_TEST_POSTGRES, the URL
// of a database in which it may make schemas. There it runs River and DBOS beside us.
//
//	go -C bench run . [-rounds N] [P1 P2 ...]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
)

// A figure is one measurement and the target that it is held to.
type figure struct {
	what, measured, floor, target string
	holds                         bool
}

var benchmarks = []struct {
	name string
	run  func(*lab) []figure
}{
	{"P1", independentSteps},
	{"P2", chain},
	{"P3", withPostgres(manyChainsOnSQLite)},
	{"P4", withPostgres(manyChainsOnPostgres)},
	{"P5", withPostgres(oneChain)},
	{"P6", fanOut},
	{"P7", withPostgres(fullStore)},
	{"P8", loudCommand},
	{"P9", idle},
	{"P10", longJournal},
	{"fleet", withPostgres(fleet)},
	{"pages", dashboard},
}

func main() {
	log.SetFlags(0)
	rounds := flag.Int("rounds", 7, "how many times to measure each; the median counts")
	dir := flag.String("dir", ".", "where to put stores, which must be a real disk")
	flag.Parse()
	if !run(*dir, *rounds, flag.Args()) {
		os.Exit(1)
	}
}

func run(dir string, rounds int, only []string) (allHold bool) {
	root := must(filepath.Abs(must(os.MkdirTemp(dir, "scratch-"))))
	defer os.RemoveAll(root)
	l := &lab{root: root, binary: filepath.Join(root, "owenwork"), rounds: rounds}
	build := exec.Command("go", "build", "-C", "..", "-o", l.binary, "./cmd/owenwork")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output(build)

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\tWORK\tMEASURED\tFLOOR\tTARGET")
	allHold = true
	for _, b := range benchmarks {
		if len(only) > 0 && !slices.Contains(only, b.name) {
			continue
		}
		log.Println("measuring", b.name)
		for _, f := range b.run(l) {
			verdict := map[bool]string{true: "holds", false: "MISSED"}[f.holds]
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", b.name, f.what, f.measured, f.floor, f.target, verdict)
			allHold = allHold && f.holds
		}
	}
	return allHold
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
