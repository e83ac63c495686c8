package workflow_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"owenwork/internal/workflow"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

func TestErrors(t *testing.T) {
	for _, name := range []string{"yaml", "keys", "rules", "collections", "firing", "misleading"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", name+".txtar")
			archive := &txtar.Archive{Comment: readArchive(t, path).Comment}
			for _, f := range workflowsIn(t, path) {
				_, err := workflow.Parse(f.Name, f.Data)
				if err == nil {
					t.Fatalf("%s was accepted", f.Name)
				}
				archive.Files = append(archive.Files, f, txtar.File{Name: "error", Data: []byte(err.Error())})

				_, err = workflow.LoadDirLenient(fstest.MapFS{f.Name: {Data: f.Data}})
				if accepted := err == nil; accepted != (name == "misleading") {
					t.Errorf("lenient load of %s: error = %v", f.Name, err)
				}
			}
			golden(t, path, txtar.Format(archive))
		})
	}
}

// Each archive holds a directory, followed by the exact error that it gets.
func TestDirectoryErrors(t *testing.T) {
	for _, name := range []string{"include", "calls", "bodies"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", "directories", name+".txtar")
			archive := &txtar.Archive{Comment: readArchive(t, path).Comment, Files: workflowsIn(t, path)}
			path, err := filepath.Abs(path)
			must(t, err)
			inDir(t, filesIn(t, path))
			if _, err = workflow.LoadDir("."); err == nil {
				t.Fatal("the directory was accepted")
			}
			archive.Files = append(archive.Files, txtar.File{Name: "error", Data: []byte(err.Error())})
			golden(t, path, txtar.Format(archive))
		})
	}
}

func TestUnreadableText(t *testing.T) {
	tests := []struct{ name, text, want string }{
		{"UTF-16", "\xff\xfen\x00a\x00", "w.yaml: the file is saved as UTF-16; save it as UTF-8"},
		{"UTF-16 without a mark", "\x00n\x00a", "w.yaml: the file is saved as UTF-16; save it as UTF-8"},
		{"Latin-1", "name: w\r\ntitle: caf\xe9\r\n", "w.yaml:2: this line is not valid UTF-8; save the file as UTF-8"},
		{"escape", "name: w\ntitle: \x1b[1m", `w.yaml:2: this line has the invisible character U+001B; remove it, or write \u001b inside double quotes`},
		{"line separator", "title: a\u2028b", `w.yaml:1: this line has the invisible character U+2028; remove it, or write \u2028 inside double quotes`},
		{"Markdown", "```yaml\n" + minimal + "```", "w.yaml:1: invalid YAML: found character that cannot start any token; remove the Markdown fence"},
		{
			"no-break space", "name:\u00a0w\ntitle: t",
			"w.yaml:2: invalid YAML: mapping values are not allowed in this context; replace the no-break space (U+00A0) on or just above this line with a plain one",
		},
		{"long name", minimal + "inputs: [{name: " + strings.Repeat("n", 201) + "}]", "w.yaml:3: name is longer than 200 bytes; shorten it"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := workflow.Parse("w.yaml", []byte(tt.text))
			wantError(t, err, tt.want)
		})
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || err.Error() != want {
		t.Errorf("got error\n%.2000v\nwant\n%s", err, want)
	}
}

func readArchive(t testing.TB, path string) *txtar.Archive {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func workflowsIn(t testing.TB, path string) []txtar.File {
	t.Helper()
	return slices.DeleteFunc(readArchive(t, path).Files, func(f txtar.File) bool { return f.Name == "error" })
}

func filesIn(t testing.TB, path string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, f := range workflowsIn(t, path) {
		files[f.Name] = string(f.Data)
	}
	return files
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func golden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(readFile(t, path), string(got)); diff != "" {
		t.Errorf("%s differs (-want +got); if that is intended, run with -update:\n%s", path, diff)
	}
}
