package e2e

import "testing"

func TestAnIrreversibleStepThatMovesBetweenWorkflowsIsNotRepeated(t *testing.T) {
	t.Parallel()
	const (
		call    = "  - {name: go, calls: deploy, produces: [out]}\n"
		include = "  - {include: deploy, as: go}\n"
	)
	for name, edit := range map[string][2]string{
		"to a renamed workflow": {call, "  - {name: go, calls: release, produces: [out]}\n"},
		"to an include":         {call, include},
		"to a call":             {include, call},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			for _, name := range []string{"deploy", "release"} {
				s.write(name+".yaml", "name: "+name+"\noutputs: [shipped]\nsteps: [{name: ship, executor: command, command: mark, produces: [shipped], terminal: true}]")
			}
			up := func(code int, step string) *process {
				s.write("job.yaml", "name: job\nsteps:\n  - {name: other, executor: command, command: test -f mended, produces: [z]}\n"+step)
				return s.run(code, "up", "job.yaml", "--keep")
			}
			up(1, edit[0])
			s.write("mended", "")
			up(1, edit[1]).says(`go.ship has run and cannot be undone`)
			up(0, "")
			if marks := s.lines("marks"); len(marks) != 1 {
				t.Errorf("it shipped %q", marks)
			}
		})
	}
}
