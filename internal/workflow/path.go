package workflow

import (
	"strconv"
	"strings"
)

// Seal returns the path of the artifact that says a collection is complete.
func Seal(collection string) string { return collection + ".sealed" }

// Element returns the path of a collection's element. Its outputs add a suffix to that.
func Element(collection string, index int) string {
	return collection + "[" + strconv.Itoa(index) + "]"
}

// SplitPath takes apart the path of an element or an element output. For any other, index is -1.
func SplitPath(path string) (collection string, index int, suffix string) {
	collection, rest, open := strings.Cut(path, "[")
	if !open {
		return "", -1, ""
	}
	number, suffix, closed := strings.Cut(rest, "]")
	index, err := strconv.Atoi(number)
	// An element has one path, so its index has no sign and no leading zero.
	if !closed || err != nil || number[0] < '1' && number != "0" {
		return "", -1, ""
	}
	return collection, index, suffix
}
