package workflow

import (
	"slices"
	"strings"
)

// A shape lists the keys that one sort of mapping may have.
type shape struct {
	noun string
	keys []string
	// refused has the keys that mean something elsewhere, each with what to say about it.
	refused map[string]string
}

const noMergeKey = `YAML 1.2 has no merge key "<<"; write the keys out, or give each one an alias as its value`

// olderSpellings are accepted wherever the keys that replaced them are.
var olderSpellings = map[string]string{"worker": "executor", "workers": "executors", "labels": "capabilities"}

// synonyms are words that people bring from other tools. They are suggested, never accepted.
var synonyms = map[string]string{
	"inputs":  "consumes",
	"needs":   "consumes",
	"outputs": "produces",
	"run":     "command",
	"prompt":  "body",
	"retries": "maxAttempts",
	"jobs":    "steps",
}

// A mapping is a value whose keys have been checked against a shape.
type mapping struct {
	value
	shape  *shape
	fields []keyed // few enough that a search beats a map
	// merged says that the author expects "<<" to bring in more keys, so none should be missed.
	merged bool
	// stray says that there is an unknown key that resembles no known one.
	stray bool
}

// A keyed value is one of a mapping's, under the present spelling of its key.
type keyed struct {
	key string
	value
}

// mapping reads v as a mapping of the given shape, and reports false if it is
// not a mapping at all. A misspelt key is reported and then read as the key
// that was meant.
func (v value) mapping(s *shape) (mapping, bool) {
	if !v.is(mappingKind) {
		return mapping{}, false
	}
	m := mapping{value: v, shape: s, fields: make([]keyed, 0, len(v.node.Content)/2)}
	var unknown []value
	for key, val := range pairs(v.node) {
		field, name := v.child(key, val), s.current(key.Value)
		switch other := m.get(name); {
		case other.present():
			field.errorf("%s and %s are two spellings of one key; keep only %s", other.label, field.label, name)
		case slices.Contains(s.keys, name):
			m.fields = append(m.fields, keyed{name, field})
		case s.refused[name] != "":
			field.errorf("%s %s", name, s.refused[name])
			m.fields = append(m.fields, keyed{name, field})
		case name == "<<":
			field.errorf(noMergeKey)
			m.merged = true
		default:
			unknown = append(unknown, field)
		}
	}
	for _, field := range unknown {
		m.reportUnknown(field)
	}
	return m, true
}

func (m *mapping) reportUnknown(field value) {
	meant, ok := m.shape.nearest(field.label)
	if !ok {
		remedy := "remove it"
		if len(m.shape.keys) > 0 {
			remedy = "the keys are " + strings.Join(m.shape.keys, ", ")
		}
		field.errorf("unknown key %.80q in %s; %s", field.label, m.shape.noun, remedy)
		m.stray = true
		return
	}
	field.errorf("unknown key %q in %s; did you mean %q?", field.label, m.shape.noun, meant)
	if name := m.shape.current(meant); !m.get(name).present() {
		field.label = meant
		m.fields = append(m.fields, keyed{name, field})
	}
}

// current returns the present spelling of a key.
func (s *shape) current(key string) string {
	if name, ok := olderSpellings[key]; ok && slices.Contains(s.keys, name) {
		return name
	}
	return key
}

func (s *shape) nearest(key string) (string, bool) {
	if meant := synonyms[key]; slices.Contains(s.keys, meant) {
		return meant, true
	}
	if meant, ok := Nearest(key, s.keys); ok {
		return meant, true
	}
	for older := range olderSpellings {
		if _, ok := Nearest(key, []string{older}); ok && s.current(older) != older {
			return older, true
		}
	}
	return "", false
}

func (m mapping) get(key string) value {
	for i := range m.fields {
		if m.fields[i].key == key {
			return m.fields[i].value
		}
	}
	return value{}
}

// lacks reports whether the author left key out.
func (m mapping) lacks(key string) bool { return !m.get(key).present() && !m.merged }

// lacksEntries reports whether the author left a list out, or left it empty.
func (m mapping) lacksEntries(key string) bool { return m.lacks(key) || m.get(key).isEmptyList() }

func (m mapping) require(key string) value {
	if m.lacks(key) {
		m.errorf("%s needs the key %q; add it", m.shape.noun, key)
	}
	return m.get(key)
}
