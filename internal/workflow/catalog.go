package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxCopied bounds what all the files of one load may copy in. Each of many
// small files could otherwise grow to the limit on one before any broke it.
const maxCopied = 16 << 20

// errReported stands for a workflow whose mistakes are listed under its own file.
var errReported = errors.New("the workflow has mistakes")

// A catalog finds the workflows that a file includes or calls.
type catalog struct {
	// lookUp's error says what to do about it, or is errReported.
	lookUp func(name string) (*Def, error)
	// open has the workflows that led here, each of which includes or calls the next.
	open   []string
	found  map[string]*Def
	counts map[string]int // of instances
	copied int            // in bytes
}

func newCatalog(lookUp func(name string) (*Def, error)) *catalog {
	return &catalog{lookUp: lookUp, found: map[string]*Def{}, counts: map[string]int{}}
}

// enter marks a workflow as open until leave is called.
func (c *catalog) enter(name string) (leave func()) {
	c.open = append(c.open, name)
	return func() { c.open = c.open[:len(c.open)-1] }
}

func (c *catalog) find(name string) (*Def, error) {
	if i := slices.Index(c.open, name); i >= 0 {
		if i == len(c.open)-1 {
			return nil, fmt.Errorf("%q cannot include or call itself, which would never end; name another workflow", name)
		}
		return nil, fmt.Errorf("there is a cycle of includes or calls: %s -> %s; remove one of them", strings.Join(c.open[i:], " -> "), name)
	}
	if def, ok := c.found[name]; ok {
		return def, nil
	}
	def, err := c.lookUp(name)
	if err == nil {
		c.found[name] = def
	}
	return def, err
}

// instances counts the named workflow and all that its calls lead to, stopping
// once that is over the limit. It follows calls by name, as a hub will, so it
// also finds a cycle that a new version of a published workflow would close.
func (c *catalog) instances(name string) (int, error) {
	if n, ok := c.counts[name]; ok {
		return n, nil
	}
	def, err := c.find(name)
	if err != nil {
		return 0, err
	}
	defer c.enter(name)()
	total := 1
	for _, s := range def.Steps {
		if s.Call != nil && total <= maxInstances {
			n, err := c.instances(s.Call.Def)
			if err != nil {
				return 0, err
			}
			total += n
		}
	}
	c.counts[name] = total
	return total, nil
}
