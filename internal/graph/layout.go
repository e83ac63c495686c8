package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"owenwork/internal/protocol"
)

// The measures of a drawing, in pixels.
const (
	NodeWidth  = 184
	NodeHeight = 54

	laneWidth = 2
	gap       = 16
	rowPitch  = NodeHeight + 40
	margin    = 10
	// stem is the straight end of an edge, which the head of its arrow covers.
	stem = 8
	// perRow keeps a wide fan-out from making a drawing that has to be scrolled sideways.
	perRow = 3
)

// A Drawing places a graph from top to bottom, so that no edge passes behind a node.
type Drawing struct {
	Width, Height int
	// Corners has the top left corner of each node, and Paths the SVG path of each edge.
	Corners []Point
	Paths   []string
}

// A Point is a place in a drawing.
type Point struct{ X, Y int }

// A slot is the room in a row for a node, or for the lane in which all its edges pass that row.
type slot struct {
	width  int
	centre int
	above  []*slot
}

// Draw lays a graph out. Its cost grows with the number of nodes times the number of rows.
func Draw(g *protocol.Graph) Drawing {
	parents := make([][]int, len(g.Nodes))
	for _, edge := range g.Edges {
		parents[edge.To] = append(parents[edge.To], edge.From)
	}
	rowOf, rowCount := assignRows(parents)

	// Each node's trail is its slot, and then its lanes in the rows below.
	rows, trails := make([][]*slot, rowCount), make([][]*slot, len(g.Nodes))
	extend := func(node int, s *slot) {
		row := rowOf[node] + len(trails[node])
		rows[row], trails[node] = append(rows[row], s), append(trails[node], s)
	}
	for node := range g.Nodes {
		extend(node, &slot{width: NodeWidth})
	}
	for _, edge := range g.Edges {
		span := rowOf[edge.To] - rowOf[edge.From]
		for n := len(trails[edge.From]); n < span; n++ {
			extend(edge.From, &slot{width: laneWidth, above: trails[edge.From][n-1 : n : n]})
		}
		if span > 0 {
			trails[edge.To][0].above = append(trails[edge.To][0].above, trails[edge.From][span-1])
		}
	}

	left, right := 0, 0
	for _, row := range rows {
		spread(row)
		first, last := row[0], row[len(row)-1]
		left, right = min(left, first.centre-first.width/2), max(right, last.centre+last.width/2)
	}
	d := Drawing{Width: right - left + 2*margin, Height: (rowCount-1)*rowPitch + NodeHeight + 2*margin}
	top := func(s *slot, row int) Point { return Point{s.centre - left + margin, row*rowPitch + margin} }
	for node, trail := range trails {
		p := top(trail[0], rowOf[node])
		d.Corners = append(d.Corners, Point{p.X - NodeWidth/2, p.Y})
	}
	for _, edge := range g.Edges {
		var stops []Point
		for row := rowOf[edge.From]; row < rowOf[edge.To]; row++ {
			stops = append(stops, top(trails[edge.From][row-rowOf[edge.From]], row))
		}
		d.Paths = append(d.Paths, path(append(stops, top(trails[edge.To][0], rowOf[edge.To]))))
	}
	return d
}

// assignRows puts each node in the first row below its parents that has room.
func assignRows(parents [][]int) (rowOf []int, count int) {
	rowOf, seen := make([]int, len(parents)), make([]bool, len(parents))
	taken := make([]int, len(parents)+1)
	var place func(node int)
	place = func(node int) {
		if seen[node] {
			return
		}
		seen[node] = true
		row := 0
		for _, parent := range parents[node] {
			place(parent)
			row = max(row, rowOf[parent]+1)
		}
		for taken[row] == perRow {
			row++
		}
		taken[row]++
		rowOf[node], count = row, max(count, row+1)
	}
	for node := range parents {
		place(node)
	}
	return rowOf, count
}

// spread orders a row and puts each slot as near below those above it as its neighbours allow.
func spread(row []*slot) {
	for _, s := range row {
		for _, above := range s.above {
			s.centre += above.centre
		}
		s.centre /= max(len(s.above), 1)
	}
	slices.SortStableFunc(row, func(a, b *slot) int { return cmp.Compare(a.centre, b.centre) })

	// Slots that would overlap join a block, which sits where its members would like it on average.
	type block struct{ first, count, sum int }
	var blocks []block
	packed := make([]int, len(row)) // centres, if the whole row were one block
	for i, s := range row {
		if i > 0 {
			packed[i] = packed[i-1] + (row[i-1].width+s.width)/2 + gap
		}
		b := block{i, 1, s.centre - packed[i]}
		for n := len(blocks); n > 0 && blocks[n-1].sum/blocks[n-1].count > b.sum/b.count; n-- {
			b, blocks = block{blocks[n-1].first, blocks[n-1].count + b.count, blocks[n-1].sum + b.sum}, blocks[:n-1]
		}
		blocks = append(blocks, b)
	}
	for _, b := range blocks {
		for i := b.first; i < b.first+b.count; i++ {
			row[i].centre = packed[i] + b.sum/b.count
		}
	}
}

// path leaves the first slot at its foot, and curves to the top of each of the others in turn.
func path(tops []Point) string {
	var b strings.Builder
	fmt.Fprintf(&b, "M%d %d", tops[0].X, tops[0].Y+NodeHeight)
	for i, to := range tops[1:] {
		from := tops[i]
		middle := (from.Y + NodeHeight + to.Y - stem) / 2
		fmt.Fprintf(&b, "V%dC%d %d %d %d %d %d", from.Y+NodeHeight, from.X, middle, to.X, middle, to.X, to.Y-stem)
	}
	fmt.Fprintf(&b, "V%d", tops[len(tops)-1].Y)
	return b.String()
}
