package protocol

import (
	"context"
	"net/url"
)

// A Graph (ours) is a workflow's inputs and steps, in file order. However many elements a map has, it is one node.
type Graph struct {
	Name  string `json:"name"`
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

// A Node is an input or a step.
type Node struct {
	Name string `json:"name"`
	// Kind is input, call, or the step's executor.
	Kind string `json:"kind"`
	// Judge is the short name of a step that is one.
	Judge string `json:"judge,omitempty"`
	// Over is the collection that the step maps.
	Over string `json:"over,omitempty"`
	// Status is set in the graph of an instance.
	Status *StepStatus `json:"status,omitempty"`
}

// The kinds of node that are no executor.
const (
	NodeInput = "input"
	NodeCall  = "call"
)

// An Edge says that the node at index To waits for the one at From, for these artifacts.
type Edge struct {
	From  int      `json:"from"`
	To    int      `json:"to"`
	Paths []string `json:"paths"`
}

// Graph reads an instance's graph.
func (c *Client) Graph(ctx context.Context, id string) (*Graph, error) {
	return get[Graph](ctx, c, "/api/graph/"+url.PathEscape(id))
}
