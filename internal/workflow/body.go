package workflow

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"
)

// A bodyReader returns the body file at a valid path, or no more of it than shows that it is too large.
type bodyReader func(path string) ([]byte, error)

// body returns the prompt of a step or a judge, and false if it has one that could not be read.
func (c *compiler) body(m mapping) (string, bool) {
	body, file := m.get("body"), m.get("bodyFile")
	if !file.present() {
		return body.text(), m.lacks("body") || body.kind() == stringKind
	}
	if body.present() {
		file.errorf("bodyFile cannot be combined with body; keep one of them")
	}
	path := file.name()
	if path == "" || c.full {
		return "", false
	}
	if !fs.ValidPath(path) || path == "." {
		file.errorf(`the body file %q must lie inside this file's directory; write a relative path with no "." or ".." in it, as in prompts/plan.md`, path)
		return "", false
	}
	text, ok := c.def.bodyFiles[path]
	if !ok {
		if text, ok = c.readBodyFile(reference{path, file}); !ok {
			return "", false
		}
	}
	if strings.TrimSpace(text) == "" && !file.report.lenient {
		file.errorf("the body file %q is blank; write the prompt in it", path)
		return "", false
	}
	return text, c.chargeBody(file, len(text))
}

func (c *compiler) readBodyFile(file reference) (string, bool) {
	data, err := c.readBody(file.name)
	text := string(data)
	switch {
	case err != nil:
		file.errorf("cannot read the body file %q: %s; name a regular file inside this file's directory", file.name, reason(err))
	case len(text) > maxSize:
		c.chargeBody(file.value, len(text))
	case isUTF16(text) || !utf8.ValidString(text):
		file.errorf("the body file %q is not UTF-8 text; save it as UTF-8", file.name)
	default:
		// Every leading mark goes, so that the text reads the same again on a hub.
		text = withLineFeeds(strings.TrimLeft(text, byteOrderMark))
		c.def.bodyFiles[file.name] = text
		return text, true
	}
	return "", false
}

func (c *compiler) chargeBody(file value, size int) bool {
	return c.charge(file, size, "its body files", "shorten them, or have the agent read the long parts itself")
}

// bodiesOnDisk reads the files under dir, and follows no link out of it.
func bodiesOnDisk(dir string) bodyReader {
	return func(path string) ([]byte, error) {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		return readRegular(root.FS(), path)
	}
}

// readRegular looks before it opens, because opening a named pipe would block.
func readRegular(fsys fs.FS, path string) ([]byte, error) {
	info, err := fs.Stat(fsys, path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	return read(fsys.Open(path))
}
