package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/protocol"
)

func addInputFlag(cmd *cobra.Command, inputs *[]string) {
	cmd.Flags().StringArrayVar(inputs, "input", nil, "give an input a value: `NAME=JSON` or NAME=@FILE (repeatable)")
}

func readInputs(flags []string) (map[string]json.RawMessage, error) {
	inputs := map[string]json.RawMessage{}
	for _, flag := range flags {
		name, text, ok := strings.Cut(flag, "=")
		switch {
		case !ok || name == "":
			return nil, usagef("--input %.80q: write it as NAME=JSON or NAME=@FILE", flag)
		case inputs[name] != nil:
			return nil, usagef("--input %s is given twice", name)
		}
		var err error
		if inputs[name], err = readValue(text); err != nil {
			return nil, fmt.Errorf("--input %s: %w", name, err)
		}
	}
	return inputs, nil
}

// readValue reads a JSON object from an argument, or from the file that it names as @FILE.
func readValue(arg string) (json.RawMessage, error) {
	path, fromFile := strings.CutPrefix(arg, "@")
	if !fromFile {
		value, err := protocol.Object([]byte(arg))
		if err != nil {
			return nil, usagef(`%w; give an object, such as '{"tag": "v1"}', or @FILE`, err)
		}
		return value, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The limit is on the compact value, so an indented file may be larger.
	data, err := io.ReadAll(io.LimitReader(file, protocol.MaxRequest+1))
	if err != nil {
		return nil, err
	}
	if len(data) > protocol.MaxRequest {
		return nil, fmt.Errorf("%s: %w", path, protocol.ErrTooLarge)
	}
	value, err := protocol.Object(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}
