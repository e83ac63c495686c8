package workflow

import (
	"errors"
	"fmt"
	"strings"
)

const (
	digits  = "0123456789"
	lower   = "abcdefghijklmnopqrstuvwxyz"
	letters = lower + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// A form is what the brackets in a pattern say.
type form int

const (
	plainForm      form = iota // a
	collectionForm             // c[]
	mapForm                    // c[$i] and c[$i].a
	reduceForm                 // c[*] and c[*].a
)

// A pattern is an artifact as a file names it. Its stem is empty if it could not be read.
type pattern struct {
	form         form
	stem, suffix string
}

func parsePattern(text string) (pattern, error) {
	if !strings.ContainsAny(text, "[]") {
		return pattern{stem: text}, nil
	}
	stem, rest, _ := strings.Cut(text, "[")
	inside, suffix, closed := strings.Cut(rest, "]")
	if !closed || stem == "" || strings.ContainsAny(stem+inside+suffix, "[]") {
		return pattern{}, errors.New("has a stray bracket; write NAME, NAME[], NAME[$i] or NAME[*]")
	}

	p := pattern{stem: stem, suffix: suffix}
	switch {
	case inside == "":
		p.form = collectionForm
	case inside == "*":
		p.form = reduceForm
	case len(inside) > 1 && spelled(inside, "$", letters+digits+"_"):
		p.form = mapForm
	case spelled(inside, digits, digits):
		return pattern{}, fmt.Errorf("names one element, which may never exist; write %s[$i] for each or %[1]s[*] for all", stem)
	default:
		return pattern{}, fmt.Errorf("has an unknown index; write %s[], %[1]s[$i] or %[1]s[*]", stem)
	}

	switch field, dotted := strings.CutPrefix(suffix, "."); {
	case suffix == "":
	case p.form == collectionForm:
		return pattern{}, fmt.Errorf("has text after []; write %s[] for the collection, or %[1]s[$i].NAME for an output of each element", stem)
	case !dotted || field == "":
		return pattern{}, fmt.Errorf("needs a dot and a name after the brackets; write %s[%s].NAME", stem, inside)
	case p.form == reduceForm && !spelled(field, letters+"_", letters+digits+"_-"):
		return pattern{}, errors.New("can have only one name after [*]; use letters, digits, _ and -, starting with a letter or _")
	}
	return p, nil
}

// spelled reports whether word is one character of first, followed by any number of rest.
func spelled(word, first, rest string) bool {
	return word != "" && strings.IndexByte(first, word[0]) >= 0 && strings.Trim(word[1:], rest) == ""
}

// pattern reads an entry of consumes, produces or outputs.
func (v value) pattern() pattern {
	text := v.trimmed().name()
	p, err := parsePattern(text)
	if err != nil {
		v.errorf("%q %v", text, err)
	}
	return p
}

// artifactName reads the name of a single artifact. It returns "" for a name that cannot be used.
func (v value) artifactName() string {
	name := v.trimmed().name()
	if strings.ContainsAny(name, "[]") {
		v.errorf("%q cannot have brackets, because it must name a single artifact; remove them", name)
		return ""
	}
	return name
}

// family is the graph's name for all the elements of a collection, or for their outputs with a suffix.
func family(collection, suffix string) string { return collection + "[]" + suffix }

// written turns one of the graph's names back into what a file would say.
func written(name string) string { return strings.Replace(name, "[].", "[$i].", 1) }
