package project

import (
	"fmt"
	"strings"

	"golang.org/x/mod/semver"
)

// FormatLevel is the release of Ox-Agent whose files this program reads and
// writes. Version ranges in a project are compared with it, not with our own
// version, so that both programs can share the project.
const FormatLevel = "0.1.7"

// CurrentRange is the range that new projects require.
const CurrentRange Range = ">=0.1.0 <0.2.0"

// FrameworkFile holds the version pin.
const FrameworkFile = "framework.yaml"

// A Range is a list of comparisons with versions, such as ">=0.1.0 <0.2.0", which must all hold.
type Range string

// Check returns an error if r is malformed or excludes [FormatLevel].
func (r Range) Check() error {
	for term := range strings.FieldsSeq(string(r)) {
		version := strings.TrimLeft(term, "<=>")
		operator := strings.TrimSuffix(term, version)
		version = "v" + strings.TrimPrefix(version, "v")
		order := semver.Compare("v"+FormatLevel, version)
		holds, known := map[string]bool{
			"<": order < 0, "<=": order <= 0, "=": order == 0, ">=": order >= 0, ">": order > 0,
		}[operator]
		if !known || !semver.IsValid(version) {
			return fmt.Errorf("%q is not a version range like %q", r, CurrentRange)
		}
		if !holds {
			return fmt.Errorf("%q excludes format %s, which this program implements", r, FormatLevel)
		}
	}
	return nil
}

// CheckVersion returns an error if the project's pin excludes this program.
func (p *Project) CheckVersion() error {
	pin, doc, err := p.versionPin()
	if err != nil {
		return err
	}
	if err := pin.Check(); err != nil {
		return doc.Errorf("framework/required_version",
			"required_version %w; upgrade owenwork, or reset the range with `owenwork init --repair --sync`", err)
	}
	return nil
}

// ResetVersion sets a pin that excludes this program to [CurrentRange], and
// returns what it was. It returns "" if the pin needs no change.
func (p *Project) ResetVersion() (Range, error) {
	pin, doc, err := p.versionPin()
	if err != nil || pin.Check() == nil {
		return "", err
	}
	return pin, p.replaceScalar(doc, string(CurrentRange), "framework", "required_version")
}

func (p *Project) versionPin() (Range, *Document, error) {
	var file struct {
		Framework struct {
			RequiredVersion Range `yaml:"required_version"`
		} `yaml:"framework"`
	}
	doc, err := p.ReadYAML(FrameworkFile, &file)
	return file.Framework.RequiredVersion, doc, restorable(err)
}

// replaceScalar rewrites a document with one value changed, keeping its comments and other keys.
func (p *Project) replaceScalar(doc *Document, value string, path ...string) error {
	node := doc.root
	for _, key := range path {
		i := keyIndex(node, key)
		if i < 0 {
			return doc.Errorf(strings.Join(path, "/"), "%s comes from an anchor; set it to %q by hand", key, value)
		}
		node = node.Content[i+1]
	}
	node.SetString(value)
	data, err := encodeYAML(doc.file)
	if err != nil {
		return fileError(doc.name, err)
	}
	return p.WriteFile(doc.name, data)
}
