package fuse

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/kernels/fused"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Matrix is a value in a [Program]: a matrix of one member, whose size is known when the program is written.
// It never changes, and its methods return new ones. A vector is one column, and a scalar is 1×1.
//
// Transposes, slices and diagonals cost no arithmetic. The elementwise methods repeat a single row or column of either operand.
type Matrix struct {
	member *Member
	view   fused.View
}

// Rows returns the number of rows.
func (a Matrix) Rows() int { return a.view.Rows }

// Cols returns the number of columns.
func (a Matrix) Cols() int { return a.view.Cols }

// String returns the shape, such as "3×4".
func (a Matrix) String() string { return fmt.Sprintf("%d×%d", a.Rows(), a.Cols()) }

// fit reports whether a, and b if there is one, can be used here, and their shapes fit. The format takes them as its arguments.
func (a Matrix) fit(holds bool, format string, b ...Matrix) bool {
	m, args := a.member, []any{a}
	for _, other := range b {
		if args = append(args, other); m == nil || m.finished { // a is the mistake, and b's program must hear of it
			m = other.member
		}
	}
	return m.takes(a) && m.takes(b...) && m.require(holds, bad.Shape, format, args...)
}

func (a Matrix) isUsable() bool { return a.member.takes(a) }

// as returns a view of a's program as a Matrix.
func (a Matrix) as(v fused.View) Matrix { return Matrix{a.member, v} }

// T returns the transpose.
func (a Matrix) T() Matrix { return a.as(a.view.T()) }

// H returns the adjoint, which is the conjugate of the transpose.
func (a Matrix) H() Matrix { return a.as(a.view.T().Conj()) }

// Diag returns the vector of the elements (i, i).
func (a Matrix) Diag() Matrix { return a.as(a.view.Diag()) }

// Slice returns rows [row0, row1) and columns [col0, col1).
func (a Matrix) Slice(row0, row1, col0, col1 int) Matrix {
	inside := 0 <= row0 && row0 <= row1 && row1 <= a.Rows() && 0 <= col0 && col0 <= col1 && col1 <= a.Cols()
	if !a.fit(inside, fmt.Sprintf("rows [%d, %d) and columns [%d, %d) are out of the range of a %%v matrix", row0, row1, col0, col1)) {
		return Matrix{}
	}
	return a.as(a.view.Slice(row0, row1, col0, col1))
}

// Row returns row i, as one row.
func (a Matrix) Row(i int) Matrix { return a.Slice(i, i+1, 0, a.Cols()) }

// Col returns column j.
func (a Matrix) Col(j int) Matrix { return a.Slice(0, a.Rows(), j, j+1) }

// Beside returns the matrix that has a's columns, and then b's.
func (a Matrix) Beside(b Matrix) Matrix {
	if !a.fit(a.Rows() == b.Rows(), "a %v and a %v matrix have different numbers of rows", b) || !a.member.hasSize(a.Rows(), a.Cols()+b.Cols()) {
		return Matrix{}
	}
	return a.as(a.member.graph.Beside(a.view, b.view))
}

// Above returns the matrix that has a's rows, and then b's.
func (a Matrix) Above(b Matrix) Matrix {
	if !a.fit(a.Cols() == b.Cols(), "a %v and a %v matrix have different numbers of columns", b) {
		return Matrix{}
	}
	return a.T().Beside(b.T()).T()
}

// Mul returns the matrix product A·B.
func (a Matrix) Mul(b Matrix) Matrix {
	if !a.fit(a.Cols() == b.Rows(), "a %v matrix cannot multiply a %v one", b) {
		return Matrix{}
	}
	return a.as(a.member.graph.Mul(a.view, b.view))
}

// broadcast returns the shape of an elementwise result, and whether there is one.
func (a Matrix) broadcast(b Matrix) (rows, cols int, ok bool) {
	common := func(m, n int) (int, bool) {
		if m == 1 {
			return n, true
		}
		return m, n == m || n == 1
	}
	rows, rowsFit := common(a.Rows(), b.Rows())
	cols, colsFit := common(a.Cols(), b.Cols())
	return rows, cols, a.fit(rowsFit && colsFit, "a %v and a %v matrix do not broadcast to one shape", b)
}

// Add returns A + B.
func (a Matrix) Add(b Matrix) Matrix { return a.add(b, false) }

// Sub returns A - B.
func (a Matrix) Sub(b Matrix) Matrix { return a.add(b, true) }

func (a Matrix) add(b Matrix, subtract bool) Matrix {
	rows, cols, ok := a.broadcast(b)
	if !ok {
		return Matrix{}
	}
	return a.as(a.member.graph.Add(a.view.Broadcast(rows, cols), b.view.Broadcast(rows, cols), subtract))
}

// Times returns the elementwise product. With a 1×1 b it scales a, and with one row it scales a's columns.
func (a Matrix) Times(b Matrix) Matrix {
	return a.Zip(b, func(x, y builder.Value) builder.Value { return x.Mul(y) })
}

// Scale returns c·A for a Go number c.
func (a Matrix) Scale(c builder.Operand) Matrix {
	return a.Map(func(x builder.Value) builder.Value { return x.Mul(c) })
}

// Map returns f of each element, as in a.Map(builder.Value.Exp). It calls f once. f gets a value of the
// program's type and returns one, or in a complex program a real one of that precision.
func (a Matrix) Map(f func(x builder.Value) builder.Value) Matrix {
	if !a.isUsable() || !a.member.require(f != nil, bad.Argument, "the function is nil") {
		return Matrix{}
	}
	return a.member.apply(a.Rows(), a.Cols(), func(_ *builder.Kernel, x []builder.Value) builder.Value { return f(x[0]) }, a)
}

// Zip is [Matrix.Map] for a function of an element of a and one of b.
func (a Matrix) Zip(b Matrix, f func(x, y builder.Value) builder.Value) Matrix {
	rows, cols, ok := a.broadcast(b)
	if !ok || !a.member.require(f != nil, bad.Argument, "the function is nil") {
		return Matrix{}
	}
	return a.member.apply(rows, cols, func(_ *builder.Kernel, x []builder.Value) builder.Value { return f(x[0], x[1]) }, a, b)
}

// Sum returns the sums of the elements: one for [linalg.PerMember], a column for [linalg.PerRow] and a row for [linalg.PerColumn].
func (a Matrix) Sum(per linalg.Per) Matrix {
	within := per == linalg.PerMember || per == linalg.PerRow || per == linalg.PerColumn
	if !a.isUsable() || !a.member.require(within, bad.Argument, "a program sums PerMember, PerRow or PerColumn, and never across members") {
		return Matrix{}
	}
	sums, g := a.view, a.member.graph
	if per != linalg.PerRow {
		sums = g.SumRows(sums.T()).T()
	}
	if per != linalg.PerColumn {
		sums = g.SumRows(sums)
	}
	return a.as(sums)
}
