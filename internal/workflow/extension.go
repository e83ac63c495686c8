package workflow

// The values of x.owenwork.worktree.
const (
	PerInstance = "instance"
	PerElement  = "element"
)

// The language leaves x to its users, and x.owenwork is our part of it. Mistakes
// there are therefore refused only by a strict load.
var (
	workflowExtensionShape = &shape{
		noun: "a workflow's x.owenwork",
		keys: []string{"sameRunner", "worktree"},
		refused: map[string]string{
			"onFailure": "belongs in a step's x.owenwork; move it there",
			"routing":   "belongs in a step's x.owenwork; move it there",
		},
	}
	stepExtensionShape = &shape{
		noun:    "a step's x.owenwork",
		keys:    []string{"onFailure", "routing"},
		refused: map[string]string{"worktree": "belongs in the workflow's x.owenwork; move it there"},
	}
)

func applyWorkflowExtension(x value, d *Def) {
	m, _ := x.field("owenwork").strict().mapping(workflowExtensionShape)
	d.Worktree = m.get("worktree").choice(PerInstance, PerElement)
	if d.SameRunner = m.get("sameRunner").boolean(d.Worktree != ""); d.Worktree != "" && !d.SameRunner {
		m.get("sameRunner").errorf("a worktree is on one machine, so it needs sameRunner; remove this key")
	}
}

// applyStepExtension sets what a step's x.owenwork decides. It reports whether
// commands, the step's own and its judges', are left to a conductor.
func applyStepExtension(step mapping, s *Step) (conducted bool) {
	m, _ := step.get("x").field("owenwork").strict().mapping(stepExtensionShape)

	// Anything but a plain "proxy" keeps proxies away: that is the safe way to be wrong.
	routing := m.get("routing")
	conducted = routing.present() && routing.choice("proxy", "conductor") != "proxy"
	s.Conducted = conducted && s.Kind() == Command

	v := m.get("onFailure")
	switch policy := OnFailure(v.choice(string(Continue), string(RejectInput))); {
	case policy == "":
	case s.Kind() != Command:
		v.errorf("onFailure applies only to a step with executor: command; remove it")
	case policy == RejectInput && step.lacksEntries("consumes"):
		v.errorf("onFailure: reject sends back the step's first input, but it consumes nothing; add consumes")
	case policy == RejectInput && s.Over != nil && s.Over.Reduce && len(s.Consumes) == 0:
		v.errorf("onFailure: reject sends back one artifact, but this step consumes only a whole collection; consume that artifact too, or remove onFailure")
	default:
		s.OnFailure = policy
	}
	return conducted
}
