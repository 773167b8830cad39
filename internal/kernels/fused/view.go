package fused

// View is a matrix whose elements are those of a value, or their conjugates. Making one adds no node.
type View struct {
	Rows, Cols int

	value        *value
	first        position // in the value
	down, across position // from an element to the next in its column, and in its row
	conjugated   bool
}

type position struct{ row, col int }

func (v *value) whole() View {
	return View{Rows: v.rows, Cols: v.cols, value: v, down: position{1, 0}, across: position{0, 1}}
}

func (v View) isWhole() bool { return v == v.value.whole() }

func (v View) at(i, j int) position {
	return position{v.first.row + i*v.down.row + j*v.across.row, v.first.col + i*v.down.col + j*v.across.col}
}

// Escaped reports whether v was computed in a loop that has ended.
func (v View) Escaped() bool { return v.value.loop != nil && v.value.loop.Ended() }

// T returns the transpose.
func (v View) T() View {
	v.Rows, v.Cols, v.down, v.across = v.Cols, v.Rows, v.across, v.down
	return v
}

// Conj returns the complex conjugate.
func (v View) Conj() View {
	v.conjugated = !v.conjugated
	return v
}

// Slice returns rows [row0, row1) and columns [col0, col1).
func (v View) Slice(row0, row1, col0, col1 int) View {
	v.first, v.Rows, v.Cols = v.at(row0, col0), row1-row0, col1-col0
	return v
}

// Diag returns the diagonal as a column.
func (v View) Diag() View {
	v.Rows, v.Cols = min(v.Rows, v.Cols), 1
	v.down = position{v.down.row + v.across.row, v.down.col + v.across.col}
	return v
}

// Broadcast repeats a single row or column.
func (v View) Broadcast(rows, cols int) View {
	if v.Rows != rows {
		v.Rows, v.down = rows, position{}
	}
	if v.Cols != cols {
		v.Cols, v.across = cols, position{}
	}
	return v
}
