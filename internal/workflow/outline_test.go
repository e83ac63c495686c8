package workflow_test

import (
	"os"
	"path/filepath"
	"testing"

	"owenwork/internal/workflow"
)

func TestAnOutlineFindsBodyFilesAndSiblings(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"main.yaml": "name: main\nsteps:\n- {name: plan, bodyFile: plan.md, produces: [a]}\n- {name: call, calls: leaf, produces: [b]}\n",
		"leaf.yaml": "name: leaf\noutputs: [r]\nsteps: [{name: solve, body: Solve it., produces: [r]}]\n",
		"plan.md":   "Plan it.\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if steps, mistakes := workflow.Outline(filepath.Join(dir, "main.yaml")); len(steps) != 2 || mistakes != nil {
		t.Errorf("got %d steps and the mistakes %v, want 2 and none", len(steps), mistakes)
	}
}
