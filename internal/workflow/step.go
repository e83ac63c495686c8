package workflow

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind returns the step's executor, with the default applied.
func (s *Step) Kind() string {
	if s.Executor == "" {
		return Agent
	}
	return s.Executor
}

// Maps reports whether the step fires once for each element of a collection.
func (s *Step) Maps() bool { return s.Over != nil && !s.Over.Reduce }

// Evaluator reports whether the step fires on the state of the whole instance.
func (s *Step) Evaluator() bool { return s.OnAllGreen || s.OnIdle }

// Collection returns the seal of the collection that the step produces, or nil.
func (s *Step) Collection() *Output {
	if i := slices.IndexFunc(s.Produces, (*Output).IsSeal); i >= 0 {
		return s.Produces[i]
	}
	return nil
}

// IsSeal reports whether the output stands for a collection.
func (o *Output) IsSeal() bool { return o.Collection != "" && o.Suffix == "" }

// Irreversible reports whether running the step twice could repeat an effect that cannot be undone.
func (s *Step) Irreversible() bool {
	return s.Terminal || s.Effect != nil && !s.Effect.Idempotent
}

// Prompt returns the step's body for one run. Placeholders are replaced in a
// single pass, and any that it does not know stay as they are.
func (s *Step) Prompt(workflow, run, key string) string {
	if !strings.Contains(s.Body, "${") {
		return s.Body
	}
	index := ""
	if _, i, _ := SplitPath(key); i >= 0 {
		index = strconv.Itoa(i)
	}
	return strings.NewReplacer(
		"${WORKFLOW}", workflow,
		"${RUN}", run,
		"${STEP}", s.Name,
		"${KEY}", key,
		"${INDEX}", index,
		"${MAX_ATTEMPTS}", strconv.Itoa(s.MaxAttempts),
	).Replace(s.Body)
}

// Same reports whether other would do the same work as s and accept the same
// results, so that what one of them built can stand for the other. Limits,
// capabilities, terminal, effect, onCancel and the order of things play no part.
// Nor do judges, which are steps of their own. No step is the same as nil.
func (s *Step) Same(other *Step) bool {
	return other != nil &&
		s.Kind() == other.Kind() &&
		s.Command == other.Command &&
		s.Body == other.Body &&
		s.Model == other.Model &&
		s.Workdir == other.Workdir &&
		s.OnAllGreen == other.OnAllGreen && s.OnIdle == other.OnIdle && s.OnInputs == other.OnInputs &&
		bytes.Equal(marshal(s.WorkdirFrom), marshal(other.WorkdirFrom)) &&
		bytes.Equal(marshal(s.Over), marshal(other.Over)) &&
		bytes.Equal(marshal(s.Call), marshal(other.Call)) &&
		slices.Equal(choices(s.Groups), choices(other.Groups)) &&
		bytes.Equal(s.Spec, other.Spec) &&
		bytes.Equal(s.X, other.X) &&
		slices.Equal(slices.Sorted(slices.Values(s.Consumes)), slices.Sorted(slices.Values(other.Consumes))) &&
		slices.EqualFunc(byName(s.Produces), byName(other.Produces), func(a, b *Output) bool {
			return a.Name == b.Name && a.Collection == b.Collection && bytes.Equal(a.Schema.JSON(), b.Schema.JSON())
		})
}

// choices describes groups in a way that their names and their order do not move.
func choices(groups []*Group) []string {
	var choices []string
	for _, g := range groups {
		choices = append(choices, fmt.Sprintf("%t %q", g.Exclusive, slices.Sorted(slices.Values(g.Of))))
	}
	slices.Sort(choices)
	return choices
}

func byName(outputs []*Output) []*Output {
	return slices.SortedFunc(slices.Values(outputs), func(a, b *Output) int { return strings.Compare(a.Name, b.Name) })
}
