package workflow

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

// cleanText undoes what editors do to a file unasked: it drops a byte order
// mark and ends every line with a line feed.
// It reports false if data is not text that YAML can hold.
func cleanText(r *report, data []byte) (string, bool) {
	if len(data) > maxSize {
		r.errorf(position{}, "the file is over the limit of 1 MiB; move long scripts and data into files of their own")
		return "", false
	}
	text := string(data)
	if isUTF16(text) {
		r.errorf(position{}, "the file is saved as UTF-16; save it as UTF-8")
		return "", false
	}
	text = withLineFeeds(strings.TrimPrefix(text, byteOrderMark))

	var clean strings.Builder
	clean.Grow(len(text) + 1)
	var at position
	for line := range strings.Lines(text) {
		at.line++
		line = strings.TrimSuffix(line, "\n")
		if !utf8.ValidString(line) {
			r.errorf(at, "this line is not valid UTF-8; save the file as UTF-8")
			return "", false
		}
		if i := strings.IndexFunc(line, unwritable); i >= 0 {
			c, _ := utf8.DecodeRuneInString(line[i:])
			r.errorf(at, `this line has the invisible character %U; remove it, or write \u%04x inside double quotes`, c, c)
		}
		if strings.HasPrefix(line, "%TAG") { // The parser takes quadratic time over these.
			r.errorf(at, "tags are not supported; remove this directive")
		}
		// The parser admits no other version, and typing follows 1.2 whatever it is told.
		if strings.TrimSpace(line) == "%YAML 1.2" {
			line = "%YAML 1.1"
		}
		clean.WriteString(line)
		clean.WriteByte('\n')
	}
	return clean.String(), !r.failed()
}

func withLineFeeds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// isUTF16 looks for a byte order mark, or for two ASCII characters padded with zeros.
func isUTF16(text string) bool {
	return strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") ||
		len(text) >= 4 && (text[0]|text[2] == 0) != (text[1]|text[3] == 0)
}

// unwritable reports whether YAML forbids c, or whether the parser would
// silently take it for the end of a line.
func unwritable(c rune) bool {
	return c != '\t' && unicode.IsControl(c) || c == '\u2028' || c == '\u2029' || c == '\ufffe' || c == '\uffff'
}
