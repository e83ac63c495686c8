package workflow

import (
	"encoding/json"
	"errors"
	"os"
)

// A Sketch is as much of a step as a tool needs to check its x.
type Sketch struct {
	Name, Model string
	X           json.RawMessage

	x value
}

// Line returns the line of the key at path in the step's x, or of the nearest above it that exists.
func (s Sketch) Line(path ...string) int { return s.x.descend(path).at.line }

// Outline returns every mistake in a workflow file, as [Load] does, and the steps that can be made out in spite of them.
func Outline(path string) (steps []Sketch, mistakes ErrorList) {
	data, err := read(os.Open(path))
	if err != nil {
		return nil, ErrorList{{File: path, Message: reason(err)}}
	}
	_, err = Load(path)
	mistakes, _ = errors.AsType[ErrorList](err)

	repeats := new(report) // of what Load has said
	root, _ := readTree(repeats, data)
	for _, step := range (value{node: root, report: repeats}).field("steps").list() {
		x := step.field("x")
		steps = append(steps, Sketch{Name: step.field("name").text(), Model: step.field("model").text(), X: x.json(mappingKind), x: x})
	}
	return steps, mistakes
}
