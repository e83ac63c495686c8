package workflow

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word is most likely a misspelling of, if
// any is close: case aside, within one edit for every three bytes of word, and
// three at most. The earlier candidate wins a tie.
func Nearest(word string, candidates []string) (string, bool) {
	if len(word) > maxName {
		return "", false
	}
	word = strings.ToLower(word)
	limit := min(len(word)/3, 3)
	nearest, found := "", false
	for _, candidate := range candidates {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > limit {
			continue
		}
		if d := distance(word, strings.ToLower(candidate)); d <= limit {
			nearest, found, limit = candidate, true, d-1
		}
	}
	return nearest, found
}

// distance is Levenshtein's, except that a lone swap of two neighbours is one edit.
func distance(a, b string) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if len(a) == len(b) && i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
		return 1
	}
	return levenshtein.ComputeDistance(a, b)
}
