// Package assets holds the files that a project starts from, and writes,
// repairs and updates them without losing anyone's edits.
//
// They are embedded from tree/:
//
//	files/     copied as they are
//	skills/    what is particular to each skill: front matter and instructions
//	package/   what the skills share: templates that make a package of each
//	seeds/     templates of the files that belong to the user once written
//	agents.md  the block that [Integrate] keeps in AGENTS.md
package assets

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template"

	"go.yaml.in/yaml/v4"

	"owenwork/internal/schema"
	"owenwork/internal/workloop/project"
)

//go:embed tree
var tree embed.FS

// A fileSet holds contents by their names in a project.
type fileSet map[string][]byte

func (s fileSet) names() []string { return slices.Sorted(maps.Keys(s)) }

// bundle returns every file that assets.lock tracks.
var bundle = sync.OnceValue(func() fileSet {
	files := embedded("files")
	skillPackage := parseTemplates("package")
	for _, dir := range Skills() {
		for name, data := range skillPackage.render(readSkill(dir)) {
			files[path.Join("skills", dir, name)] = data
		}
	}
	return files
})

// Skills returns the directories of the bundled skills, sorted.
func Skills() []string {
	var dirs []string
	for _, entry := range must(tree.ReadDir("tree/skills")) {
		dirs = append(dirs, strings.TrimSuffix(entry.Name(), ".md"))
	}
	return dirs
}

// Schema compiles the built-in schema of a kind of file, such as "config".
// The copies in a project are for editors and agents, and are never trusted.
func Schema(kind string) *schema.Schema {
	s, ok := compiled.Load(kind)
	if !ok {
		s, _ = compiled.LoadOrStore(kind, must(schema.Compile(must(tree.ReadFile("tree/files/schemas/"+kind+".schema.json")))))
	}
	return s.(*schema.Schema)
}

// compiled has the schemas by kind. Compiling one costs more than checking a file by it.
var compiled sync.Map

// A skillSource is a file of tree/skills, and the data of the templates in tree/package.
type skillSource struct {
	Dir          string        `yaml:"-"`
	Name         string        `yaml:"-"`
	Range        project.Range `yaml:"-"`
	Instructions string        `yaml:"-"`

	Category    string
	Description string
	Review      bool              // its findings are ranked and cited, and decide its verdict
	Flags       map[string]string // what each flag of an evaluation claims
	Example     struct {
		Summary, Reason string
		Artifacts       []string
		Finding         map[string]string
	}
	Cases []struct {
		ID, Prompt string
		Expect     []string
	}
}

func readSkill(dir string) *skillSource {
	front, body, _ := bytes.Cut(must(tree.ReadFile("tree/skills/"+dir+".md")), []byte("\n---\n"))
	s := &skillSource{Dir: dir, Name: "ox-agent/" + dir, Range: project.CurrentRange, Instructions: string(bytes.TrimSpace(body))}
	return must(s, yaml.Load(front, s, yaml.WithKnownFields()))
}

// embedded returns the files under a directory of the tree.
func embedded(dir string) fileSet {
	files, sub := fileSet{}, must(fs.Sub(tree, "tree/"+dir))
	return must(files, fs.WalkDir(sub, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(sub, name)
		}
		return err
	}))
}

// templates holds templates by the names of the files that they make.
type templates map[string]*template.Template

func parseTemplates(dir string) templates {
	funcs := template.FuncMap{"json": jsonLine, "indent": indent}
	parsed := templates{}
	for name, text := range embedded(dir) {
		parsed[name] = must(template.New(name).Funcs(funcs).Parse(string(text)))
	}
	return parsed
}

func (ts templates) render(data any) fileSet {
	files := fileSet{}
	for name, t := range ts {
		var out bytes.Buffer
		files[name] = must(&out, t.Execute(&out, data)).Bytes()
	}
	return files
}

// jsonLine returns v as JSON on one line, which is also valid YAML.
func jsonLine(v any) (string, error) {
	data, err := project.EncodeJSON(v)
	return strings.NewReplacer(",\n  ", ", ", "\n  ", "", "\n", "").Replace(string(data)), err
}

func indent(spaces int, text string) string {
	margin := strings.Repeat(" ", spaces)
	return margin + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+margin)
}

// must is for reading the embedded tree, which can fail only if it was built broken.
func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Errorf("bundled assets: %w", err))
	}
	return v
}
