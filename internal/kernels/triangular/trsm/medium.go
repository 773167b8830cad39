package trsm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// maxMedium is the largest order that [Medium] solves.
	maxMedium = 144

	maxMediumWarps = 8 // which fit however many registers they take
	squareArea     = pieceRows * pieceRows
)

// mediumClasses has each size with the warps that its registers leave room for on a multiprocessor.
var mediumClasses = []struct{ size, resident int }{{24, 28}, {40, 20}, {72, 16}, {104, 12}, {maxMedium, 8}}

// Medium solves systems of order at most Size on the float64 tensor cores, in a time
// that goes by the order rounded up to 8. It computes in float64 whatever DType is.
type Medium struct {
	DType ptx.Type
	Size  int
}

// Name implements [kernels.Variant].
func (Medium) Name() string { return "trsm-medium" }

// medium writes a solve in which a block keeps all of A in shared memory, and
// each warp has 16 whole columns of B in its registers. No warp waits for another.
//
// A turn solves the top piece and takes it out of those below, which thereby move
// up one place. So the loop stays rolled, and ends where the system does.
type medium struct {
	solver
	system // a is the block's member, b starts at the lane's first element, and cols counts from the warp's

	triangles builder.Ptr // on the diagonal
	squares   builder.Ptr // the 8×8 blocks below it, packed, one column of them after another
	count     builder.Value
}

// Write implements [kernels.Variant].
func (v Medium) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary+fmt.Sprintf("\nn is at most %d.", v.Size), fmt.Sprintf(`batch * ceil(cols / (%d * warps)) x 1 x 1 blocks
of 32 * warps threads
with %d * p * (p - 1) bytes of dynamic shared memory
where p = ceil(n / %d)
where warps is from 1 to %d`, pieceCols, squareArea/2*v.DType.Size(), pieceRows, maxMediumWarps))
	m := medium{solver: newSolver(k, class, v.DType), system: declareSystem(k, v.DType)}
	unit := declareUnit(k)
	m.triangles, m.squares = k.Shared("triangles", ptx.F64, v.Size*pieceRows), k.DynamicShared("squares", v.DType)
	m.count = kernels.Over(m.n.Add(pieceRows-1), pieceRows)

	m.narrowToWarp()
	m.stageSquares()
	loaded := m.load(v.Size / pieceRows)
	inRange := m.stageTriangles(unit)
	k.WaitAsync(0)
	if !v.DType.IsDouble() {
		k.Barrier()
	} else {
		k.If(k.BarrierCount(inRange.Not()).Ne(0), m.solveDividing)
	}
	k.ReturnIf(k.All(m.cols.Le(0)))
	m.solve(loaded)
}

func (m *medium) narrowToWarp() {
	width := kernels.Over(m.k.BlockSize(), builder.WarpSize/pieceCols).Bitcast(ptx.U32)
	member, strip := kernels.DivMod(m.k.BlockID(builder.X).Bitcast(ptx.U32), m.cols.Sub(1).Bitcast(ptx.U32).Div(width).Add(1))
	first := m.k.Warp().MulAdd(pieceCols, strip.Mul(width).Bitcast(ptx.S32))
	m.a, m.b, m.cols = m.a.Member(member), m.b.Member(member).From(m.q.Mul(2), first.Add(m.g)), m.cols.Sub(first)
}

// stageSquares leaves the rows past the last as they are: they reach no unknown.
func (m *medium) stageSquares() {
	k := m.k
	k.Comment("Start to copy what lies below the diagonal's 8x8 triangles, a warp to each column of squares.")
	alongRows, line, position := m.a.AlongRows(k), k.Lane().Shr(2), k.Lane().And(3)
	row, col := alongRows.Select(line, position), alongRows.Select(position, line)
	down, across := alongRows.Select(0, 4), alongRows.Select(4, 0) // to the lane's second element
	second, rows := k.Const(ptx.S64, alongRows.Select(m.a.ColStride, m.a.RowStride)).Mul(4), m.n.Sub(row)
	k.For(k.Warp(), m.count.Sub(1), k.BlockSize().Shr(kernels.WarpBits), func(j builder.Value) {
		before, top := m.count.Mul(2).Sub(j).Sub(1).Mul(j).Mul(squareArea/2), j.MulAdd(pieceRows, pieceRows)
		source := k.PtrVar(m.a.At(top.Add(row), j.MulAdd(pieceRows, col)))
		target := k.PtrVar(m.squares.At(row.MulAdd(pieceRows, col).Add(before)))
		k.For(top, rows, pieceRows, func(i builder.Value) {
			k.CopyAsync(target.Get(), source.Get(), 1, 1)
			k.CopyAsync(target.Get().At(down.MulAdd(pieceRows, across)).When(i.Add(down).Lt(rows)), source.Get().At(second), 1, 1)
			source.Set(source.Get().Offset(pieceRows, m.a.RowStride))
			target.Advance(squareArea)
		})
	})
	k.CommitAsync()
}

// own returns the lane's elements of the piece at which b starts, with so many rows from there on.
func (m *medium) own(b tile.View, rows builder.Value) (elements [len(piece{})]builder.Ptr) {
	for e := range elements {
		i, j := e%2, e/2*8
		elements[e] = b.At(i, j).When(m.q.MulAdd(2, i).Lt(rows).And(m.g.Add(j).Lt(m.cols)))
	}
	return elements
}

func (m *medium) load(count int) []piece {
	m.k.Comment("Load the warp's columns of B.")
	b := m.b
	return kernels.Unroll(count, func(p int) (loaded piece) {
		for e, element := range m.own(b, m.n.Sub(p*pieceRows)) {
			loaded[e] = element.Load(0)
		}
		b = b.From(pieceRows, 0)
		return loaded
	})
}

// stageTriangles returns whether all that the thread laid out is in range.
func (m *medium) stageTriangles(unit builder.Pred) builder.Pred {
	lost := m.k.Var(ptx.S32, 0)
	m.k.For(m.k.ThreadID(), m.count.Mul(2*pieceRows), m.k.BlockSize(), func(half builder.Value) {
		lost.Set(m.layOutTriangles(m.triangles, m.a, m.n, half, unit).Select(lost, 1))
	})
	return lost.Get().Eq(0)
}

func (m *medium) solve(loaded []piece) {
	k, factor := m.k, m.alpha.Convert(ptx.F64).Neg()
	sums := kernels.Unroll(len(loaded), func(p int) (sum pieceVar) {
		for e, element := range loaded[p].convert(ptx.F64) {
			sum[e] = k.Var(ptx.F64, element.Mul(factor))
		}
		return sum
	})
	next, squares := k.PtrVar(m.b.First), k.PtrVar(m.squares.At(k.Lane().Mul(2)))
	k.For(0, m.n, pieceRows, func(top builder.Value) {
		rows, b, below := m.n.Sub(top), m.b, squares.Get()
		b.First = next.Get()
		next.Set(b.At(pieceRows, 0))
		squares.Advance(kernels.Over(rows.Sub(1), pieceRows).Mul(squareArea))

		x := m.solvePiece(m.readTriangle(m.triangles, top), sums[0].get())
		for e, element := range m.own(b, rows) {
			element.Store(0, x[e].Convert(m.t))
		}
		for p, sum := range sums[1:] {
			k.ContinueIf(rows.Le((p + 1) * pieceRows))
			sums[p].set(m.multiply(loadPair(below.At(p*squareArea)), x, sum.get()))
		}
	})
}

func (m *medium) solveDividing() {
	m.k.Comment("The triangles are out of range. Solve a lane a column, and divide.")
	m.k.If(m.k.Lane().Lt(m.cols.Min(pieceCols)), func() { m.divideDown(m.a, m.b.From(m.q.Mul(-2), m.k.Lane().Sub(m.g)), m.n, m.alpha) })
	m.k.Return()
}
