// Package docs holds the README and the guides to what they show, on the built binary.
//
// The sh blocks of each section run as written, as one script, in a new git repository with
// a new HOME and a network that has only loopback, where hub.example is this machine.
//
//   - A command must succeed, unless the comment on its line says "exits 1".
//   - A text block straight after an sh block is what it prints, ids and numbers aside.
//   - A yaml block that is a whole workflow is saved as NAME.yaml, and must pass lint.
//   - testdata/given.sh sets up what a section takes for granted, and testdata/bin does what
//     a reader does without being told, such as pasting a code.
//   - A block that cannot run here is introduced by a paragraph that gives one of the [excuses].
//
// The commands and flags in such a block, and in prose, are checked against the help.
package docs

import (
	"testing"

	"owenwork/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
