package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"owenwork/internal/protocol"
)

// stubGo stands in for the toolchain: a test passes if its file under tests/ says ok.
const stubGo = `#!/bin/sh
if [ "$2" = -v ]; then
  name=$(echo "$4" | tr -d '^$')
  grep -qx ok "tests/$name" && echo "--- PASS: $name (0.00s)" && exit
  echo "--- FAIL: $name: got $(cat "tests/$name"), want ok"
else
  for name in $(ls tests); do grep -qx ok "tests/$name" || echo "--- FAIL: $name (0.00s)"; done
  printf 'FAIL\tproject\t0.01s\n'
fi
exit 1
`

// stubFixer costs 10 cents a try and keeps to its share. It cannot fix three tests,
// and fixes one only once it has been told what was wrong with its first try.
const stubFixer = `adapter: spawn-cli
reports: [usd]
command: |
  prompt=$(cat)
  name=$(echo "$prompt" | grep -o 'Test[0-9][0-9]' | head -n 1)
  cost=$(awk -v share="$OWENWORK_BUDGET_USD" 'BEGIN { print (share < 0.1 ? share : 0.1) }')
  mark "$cost"
  echo "{\"costUsd\": $cost}" > {usage}
  [ "$cost" = 0.1 ] || exit 1
  case $name,$prompt in
    Test26,* | Test29,* | Test33,*) echo wrong ;;
    Test05,*"got close, want ok"*) echo ok ;;
    Test05,*) echo close ;;
    *) echo ok ;;
  esac > "tests/$name"
  echo '{"outputs": {"'"$OWENWORK_KEY"'.fix": {"cause": "a typo"}}}' > {output}
`

// failingProject has n tests, all of which fail.
func failingProject(t *testing.T, n int) *sandbox {
	s := newSandbox(t)
	check(t, os.WriteFile(filepath.Join(s.root, "home", "go"), []byte(stubGo), 0o700))
	s.env[0] = "PATH=" + filepath.Join(s.root, "home") + ":" + strings.TrimPrefix(s.env[0], "PATH=")
	check(t, os.Mkdir(filepath.Join(s.dir, "tests"), 0o700))
	for i := range n {
		s.write(fmt.Sprintf("tests/Test%02d", i), "broken\n")
	}
	return s
}

func TestOvernightExample(t *testing.T) {
	t.Parallel()
	s := failingProject(t, 40)
	s.write("stub.yaml", stubFixer)
	s.commitAll()

	var result struct {
		Stopped  protocol.State
		Cost     protocol.Cost
		Branches []protocol.Branch
	}
	night := func(usd string, stopped protocol.State, cents int) *process {
		t.Helper()
		up := s.run(1, "up", example(t, "overnight.yaml"), "--harness", "stub.yaml", "--budget-usd", usd, "--json")
		result.Branches = nil
		up.decode(&result)
		billed := 0.0
		for _, line := range s.lines("marks") {
			var cost float64
			_, err := fmt.Sscan(line, &cost)
			check(t, err)
			billed += cost
		}
		if got := fmt.Sprintf("%s %.0f %.0f", result.Stopped, 100*result.Cost.Spent.USD, 100*billed); got != fmt.Sprint(stopped, " ", cents, " ", cents) {
			t.Fatalf("it stopped, counted and was billed %s; want %s and %d cents", got, stopped, cents)
		}
		return up
	}
	night("2.05", protocol.OutOfBudget, 205).says(`--budget-usd 4.1 .*# raise the budget`)
	// 37 fixes, a second try at one, three tries at three, and the 5 cents that were cut short.
	up := night("10", protocol.Failed, 475)
	up.says(`✓ test\[5\] Test05 +done +owenwork/wf_\w+-test-5 +\$0\.\d\d$`)
	up.says(`✗ test\[33\] Test33 +failed +owenwork/wf_\w+-test-33 +\$0\.30 +test\[33\].fix was rejected 3 times, last by verify`)
	up.says(`got wrong, want ok`)
	up.says(`37 done, 3 failed`)
	up.says(`Spent: \$4\.75 of a budget of \$10\.00`)

	if changed := s.git("status", "--porcelain"); changed != "" {
		t.Errorf("the checkout has changed:\n%s", changed)
	}
	var fixed []string
	for _, b := range result.Branches[1:] {
		if files := s.git("diff", "--name-only", "HEAD", b.Branch); files != "tests/"+b.Label {
			t.Errorf("%s, for %s, changes %q", b.Branch, b.Label, files)
		}
		if b.State == protocol.StepDone {
			fixed = append(fixed, b.Branch)
		}
	}
	s.git(append([]string{"merge", "-q", "-m", "fixes"}, fixed...)...)
	if left := s.git("grep", "-L", "^ok$", "tests"); left != "tests/Test26\ntests/Test29\ntests/Test33" {
		t.Errorf("after the merge, these fail:\n%s", left)
	}
}

func TestOvernightExampleHasFourAgentsAtOnce(t *testing.T) {
	t.Parallel()
	s := failingProject(t, 4)
	s.write("stub.yaml", strings.Replace(stubFixer, "prompt=", "pause; prompt=", 1))
	s.commitAll()
	up := s.start("up", example(t, "overnight.yaml"), "--harness", "stub.yaml", "--budget-usd", "20")
	s.until("four agents have started", func() bool { return len(s.lines("pauses")) == 4 })
	up.signalGroup(syscall.SIGINT)
	up.wait()
}
