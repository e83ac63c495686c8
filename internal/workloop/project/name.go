package project

import (
	"fmt"
	"io/fs"
	"strings"
	"unicode"
)

const maxName = 128

// CheckName refuses a name that is not safe both as a file's name and as a word
// in a command. What says what it names, such as "pipeline" or "run id".
func CheckName(what, name string) error {
	for i, c := range name {
		if !isAlphanumeric(c) && (i == 0 || !strings.ContainsRune("._-", c)) {
			return fmt.Errorf("%.140q is not a valid %s: start with a letter or a digit, and use only those and . _ -", name, what)
		}
	}
	if name == "" || len(name) > maxName {
		return fmt.Errorf("%.140q is not a valid %s: use from 1 to %d characters", name, what, maxName)
	}
	return nil
}

func isAlphanumeric(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// CheckPath refuses a path that does not name something below the directory that it starts from.
func CheckPath(name string) error {
	if !fs.ValidPath(name) || name == "." || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%.140q is not a path inside the directory: write it with no leading / and no . or .. parts", name)
	}
	return nil
}
