// Package examples embeds the example workflows, so that an installed program has them.
package examples

import "embed"

// Files holds a NAME.yaml for each example.
//
//go:embed *.yaml
var Files embed.FS
