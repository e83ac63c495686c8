package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"owenwork/e2e/rig"
)

const checkout = "../.."

// A page is a Markdown file, by its path from the top of the checkout.
type page struct {
	path     string
	sections []*section
}

// A section is what follows a heading, up to the next of any level.
type section struct {
	anchor string
	prose  string
	blocks []block
}

// A block is fenced code.
type block struct {
	language, text string
	line           int
	// intro is the paragraph just before it, or "" if it follows another block.
	intro string
}

func readPages(t *testing.T, patterns ...string) []page {
	t.Helper()
	var pages []page
	for _, pattern := range patterns {
		files, err := filepath.Glob(filepath.Join(checkout, pattern))
		check(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			check(t, err)
			pages = append(pages, page{strings.TrimPrefix(file, checkout+"/"), parse(string(text))})
		}
	}
	if len(pages) == 0 {
		t.Fatalf("there are no pages like %q", patterns)
	}
	return pages
}

var (
	heading     = regexp.MustCompile(`^#+ (.*)`)
	codeSpan    = regexp.MustCompile("`([^`]+)`")
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func parse(text string) []*section {
	sections := []*section{{}}
	var open *block
	number, fresh := 0, 0 // fresh is where the prose since the last block begins
	for line := range strings.Lines(text) {
		number++
		s := sections[len(sections)-1]
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch title := heading.FindStringSubmatch(line); {
		case fence && open == nil:
			paragraphs := strings.Split(strings.TrimSpace(s.prose[fresh:]), "\n\n")
			open = &block{language: language, line: number, intro: strings.Join(strings.Fields(paragraphs[len(paragraphs)-1]), " ")}
		case fence:
			s.blocks, open, fresh = append(s.blocks, *open), nil, len(s.prose)
		case open != nil:
			open.text += line
		case title != nil:
			anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
			sections, fresh = append(sections, &section{anchor: anchor}), 0
		default:
			s.prose += line
		}
	}
	return sections
}

var check = rig.Check
