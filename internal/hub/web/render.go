package web

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"html/template"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// templates are parsed on first use, so that a process which shows no page pays nothing for them.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions()).ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/todo.html"))
	pages := map[string]*template.Template{}
	for _, name := range []string{"home", "instances", "instance", "runners", "problem"} {
		pages[name] = template.Must(template.Must(shared.Clone()).ParseFS(files, "templates/"+name+".html"))
	}
	return pages
})

// assetVersion changes with the static files, so that a browser may keep them for good.
var assetVersion = sync.OnceValue(func() string {
	digest := sha256.New()
	names, _ := fs.Glob(files, "static/*") // embedded files cannot fail
	for _, name := range names {
		data, _ := files.ReadFile(name)
		digest.Write(data)
	}
	return hex.EncodeToString(digest.Sum(nil)[:6])
})

func render(v *visit, status int, name string, p page) error {
	var html bytes.Buffer
	if err := templates()[name].Execute(&html, p); err != nil {
		return err
	}
	v.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.WriteHeader(status)
	_, _ = io.WriteString(v, visible(html.String())) // only a browser that has gone makes it fail
	return nil
}

var styling = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;:?]*[A-Za-z]`) })

// visible drops a terminal's colours and cursor moves, and gives each other control character a sign that
// can be seen. The templates have none of their own, so it is applied to a whole page. live.js does the same for logs.
func visible(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r' || r == '\t' || r >= ' ' && r <= '~':
			return r
		case r < ' ':
			return '␀' + r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, styling().ReplaceAllString(s, ""))
}
