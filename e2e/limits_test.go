package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// capped runs the binary with at most 1 GiB of memory.
func (s *sandbox) capped(args ...string) *process {
	p := s.command(args...)
	p.cmd.Path, p.cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -d 1048576; exec "$@"`, "sh"}, p.cmd.Args...)
	return p.start()
}

func TestWhatGrowsWithoutBoundIsRefusedInLittleMemory(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const levels = 40
	aliases := "a0: &a0 [ha, ha]\n"
	for i := range levels {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		s.write(fmt.Sprintf("w%d.yaml", i), fmt.Sprintf("name: w%d\nsteps: [{include: w%d, as: a}, {include: w%[2]d, as: b}]", i, i+1))
	}
	s.write(fmt.Sprintf("w%d.yaml", levels), fmt.Sprintf("name: w%d\nsteps: [{name: s, produces: [o]}]", levels))
	s.write("aliases.yaml", aliases)
	s.write("nested.yaml", strings.Repeat("[", 1<<20))
	s.write("members.yaml", `
name: members
steps: [{name: list, executor: command, produces: ["n[]"], command: 'yes {} | head -n 5000000 > "$OWENWORK_OUTPUT"'}]
`)
	for file, want := range map[string]string{
		"w0.yaml":      `includes expanded.*1 MiB`,
		"aliases.yaml": `aliases expanded.*1 MiB`,
		"nested.yaml":  `200 levels`,
		"members.yaml": `list +failed .*100,?000`,
		"/dev/zero":    `1 MiB`,
	} {
		s.capped("up", file).exits(1).says(want)
	}
	s.capped("up", "members.yaml", "--input", "a=@/dev/zero").exits(1).says(`8 MiB`)
}

func TestAServedHubRefusesARequestOverItsLimitAndGoesOn(t *testing.T) {
	t.Parallel()
	h := newSandbox(t).serve()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, h.origin+"/api/create_workflow", strings.NewReader(strings.Repeat(" ", 32<<20+1)))
	check(t, err)
	req.Header.Set("Authorization", "Bearer "+h.token)
	req.Header.Set("Expect", "100-continue") // or the refusal could race with the upload
	response, err := http.DefaultClient.Do(req)
	check(t, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusRequestEntityTooLarge || !strings.Contains(string(body), "33554432 bytes") {
		t.Errorf("%s: %s", response.Status, body)
	}
	h.begin(cleanUpSteps)
}
