package cli

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestAnExampleIsNeverOfferedOverAUsersFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if advice := offerExample(fs.ErrNotExist, "hello").Error(); !strings.Contains(advice, "owenwork examples hello > hello.yaml") {
		t.Errorf("with no such file, the advice is %q", advice)
	}
	if err := os.WriteFile("hello.yaml", []byte("name: mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, typed := range []string{"hello", "flows/hello.yaml"} {
		if advice := offerExample(fs.ErrNotExist, typed).Error(); strings.Contains(advice, ">") || !strings.HasSuffix(advice, "owenwork up hello.yaml") {
			t.Errorf("for %s, the advice is %q", typed, advice)
		}
	}
}
