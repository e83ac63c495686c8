package workflow

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Encode returns the definition's JSON form. Equal definitions give equal bytes.
func (d *Def) Encode() []byte { return marshal(d) }

func marshal(part any) []byte {
	data, err := json.Marshal(part)
	if err != nil {
		panic("workflow: a compiled definition holds invalid JSON: " + err.Error())
	}
	return data
}

// Decode is the inverse of [Def.Encode]. It does not validate the workflow
// again, so an instance survives a release with stricter rules. It does refuse
// unknown fields, because to ignore what a newer release stored would be to
// run a different workflow.
func Decode(data []byte) (*Def, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	d := new(Def)
	if err := dec.Decode(d); err != nil {
		return nil, fmt.Errorf("decode workflow: %w", err)
	}
	if !d.linkable() {
		return nil, errors.New("decode workflow: the stored definition is damaged")
	}
	d.link()
	return d, nil
}

// linkable reports whether link, and those who use its indexes, can follow every pointer and name.
func (d *Def) linkable() bool {
	steps, produced := map[string]bool{}, map[string]bool{}
	unproduced := func(path string) bool { return !produced[path] }
	for _, s := range d.Steps {
		if s == nil || slices.Contains(s.Produces, nil) ||
			s.Judge != nil && unproduced(s.Judge.Path) ||
			s.Call != nil && len(s.Produces) != 1 {
			return false
		}
		steps[s.Name] = true
		for _, out := range s.Produces {
			produced[out.Name] = true
		}
		for _, group := range s.Groups {
			if group == nil || slices.ContainsFunc(group.Of, unproduced) {
				return false
			}
		}
	}
	for _, s := range d.Steps {
		if s.Effect != nil && s.Effect.Handler != "" && !steps[s.Effect.Handler] ||
			s.Over != nil && unproduced(Seal(s.Over.Collection)) {
			return false
		}
	}
	return len(d.Steps) > 0 && !slices.Contains(d.Inputs, nil) &&
		!slices.ContainsFunc(d.Outputs, unproduced) && d.IncludedOutputs >= 0
}

// link fills in everything that the JSON form leaves out.
func (d *Def) link() {
	d.inputs = make(map[string]*Input, len(d.Inputs))
	d.steps = make(map[string]*Step, len(d.Steps))
	d.outputs = make(map[string]*Output, len(d.Steps))
	d.consumers = make(map[string][]*Step)
	d.fans = make(map[string][]*Step)
	for _, in := range d.Inputs {
		d.inputs[in.Name] = in
	}
	for i, s := range d.Steps {
		s.Index = i
		d.steps[s.Name] = s
		for _, path := range s.Consumes {
			d.consumers[path] = append(d.consumers[path], s)
		}
		for _, out := range s.Produces {
			out.Step = s
			d.outputs[out.Name] = out
		}
		if s.Judge != nil {
			judged := d.outputs[s.Judge.Path]
			judged.Judges = append(judged.Judges, s)
		}
		if s.Over != nil {
			d.fans[s.Over.Collection] = append(d.fans[s.Over.Collection], s)
		}
		for _, group := range s.Groups {
			for _, path := range group.Of {
				d.outputs[path].Group = group
			}
		}
	}
	for _, s := range d.Steps {
		if s.Effect != nil && s.Effect.Handler != "" {
			d.steps[s.Effect.Handler].Handler = true
		}
	}
	sum := sha256.Sum256(d.Encode())
	d.hash = hex.EncodeToString(sum[:8])
}
