// Command owenwork gets agent and command work done to the end.
package main

import (
	"os"

	"owenwork/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
