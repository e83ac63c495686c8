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

// A slot is the room in a row for a node, or for a lane in which edges pass that row.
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

	rows, slots := make([][]*slot, rowCount), make([]*slot, len(g.Nodes))
	for node := range g.Nodes {
		slots[node] = &slot{width: NodeWidth}
		rows[rowOf[node]] = append(rows[rowOf[node]], slots[node])
	}
	routes := route(g.Edges, slots, rowOf, rows)

	width := 0
	for _, row := range rows {
		width = max(width, breadth(row))
	}
	// Twice a node's width lets a small graph be straight, and no more keeps a large one from drifting sideways.
	width = max(width, 2*NodeWidth+gap)
	left, right := 0, 0
	for _, row := range rows {
		spread(row, width)
		first, last := row[0], row[len(row)-1]
		left, right = min(left, first.centre-first.width/2), max(right, last.centre+last.width/2)
	}
	d := Drawing{Width: right - left + 2*margin, Height: (rowCount-1)*rowPitch + NodeHeight + 2*margin}
	top := func(s *slot, row int) Point { return Point{s.centre - left + margin, row*rowPitch + margin} }
	for node, s := range slots {
		p := top(s, rowOf[node])
		d.Corners = append(d.Corners, Point{p.X - NodeWidth/2, p.Y})
	}
	for i, edge := range g.Edges {
		var stops []Point
		for n, s := range routes[i] {
			stops = append(stops, top(s, rowOf[edge.From]+n))
		}
		d.Paths = append(d.Paths, path(stops))
	}
	return d
}

// route returns the slots that each edge passes, one a row, and adds its lanes to the rows.
// The edges in a lane all come from one node or all go to one, so sharing it is never ambiguous.
func route(edges []protocol.Edge, slots []*slot, rowOf []int, rows [][]*slot) (routes [][]*slot) {
	long := make([]int, len(slots)) // by node, how many of its edges pass a row
	for _, edge := range edges {
		if rowOf[edge.To]-rowOf[edge.From] > 1 {
			long[edge.From]++
		}
	}
	type place struct {
		node, row int
		inward    bool
	}
	lanes := map[place]*slot{}
	for _, edge := range edges {
		at := place{node: edge.From}
		if long[edge.From] == 1 {
			at = place{node: edge.To, inward: true}
		}
		stops := []*slot{slots[edge.From]}
		for at.row = rowOf[edge.From] + 1; at.row < rowOf[edge.To]; at.row++ {
			if lanes[at] == nil {
				lanes[at] = &slot{width: laneWidth}
				rows[at.row] = append(rows[at.row], lanes[at])
			}
			stops = append(stops, lanes[at])
		}
		stops = append(stops, slots[edge.To])
		for i, s := range stops[1:] {
			if !slices.Contains(s.above, stops[i]) {
				s.above = append(s.above, stops[i])
			}
		}
		routes = append(routes, stops)
	}
	return routes
}

// breadth returns the least width that a row can have.
func breadth(row []*slot) int {
	width := -gap
	for _, s := range row {
		width += s.width + gap
	}
	return width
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

// spread orders a row and puts each slot as near below those above it as its neighbours, and a width about 0, allow.
func spread(row []*slot, width int) {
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
	least := (row[0].width - width) / 2
	most := least + width - breadth(row)
	for _, b := range blocks {
		for i := b.first; i < b.first+b.count; i++ {
			row[i].centre = packed[i] + min(max(b.sum/b.count, least), most)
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
