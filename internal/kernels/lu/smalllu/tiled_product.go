package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// tileStrip is the part of the matrix that a warp updates: some rows of one or two tiles' width of columns.
type tileStrip struct {
	lefts       []builder.Value
	top, bottom builder.Value
}

// subtractProducts takes the multipliers of the panel at left, times its pivots' rows, from the
// rows and columns from first on. If enough warps have no rows in the next panel, they take
// the other columns while those that do update only their own rows of it, and go ahead to its steps.
func (b *tiledKernel) subtractProducts(left, first builder.Value) {
	k, next, own := b.k, left.Add(tileSize), b.warp.Mul(builder.WarpSize)
	k.Comment("Subtract the multipliers times the pivots' rows.")
	busy, cols := b.panelThreads(next), b.paddedCols.Sub(first)
	ahead := next.Lt(b.steps).And(k.BlockSize().Sub(busy).Mul(2).Ge(cols))
	busy = ahead.Select(busy, 0)
	k.IfElse(own.Lt(busy), func() {
		top := first.Add(own)
		b.subtract(left, tileStrip{[]builder.Value{next}, top, b.rows.Min(top.Add(builder.WarpSize))}, func() { k.NamedBarrier(1, busy) })
	}, func() {
		// Invert's columns go round, from those after the next panel to those before it.
		start, count := ahead.Select(next.Add(tileSize), first), ahead.Select(cols.Sub(tileSize), cols)
		k.For(own.Sub(busy), count, k.BlockSize().Sub(busy), func(done builder.Value) {
			lefts := kernels.Unroll(2, func(i int) builder.Value { return kernels.Wrap(start.Add(done).Add(i*tileSize), b.paddedCols) })
			k.IfElse(count.Sub(done).Gt(tileSize),
				func() { b.subtract(left, tileStrip{lefts, first, b.rows}, k.SyncWarp) },
				func() { b.subtract(left, tileStrip{lefts[:1], first, b.rows}, k.SyncWarp) })
		})
	})
	k.IfElse(ahead, k.SyncWarp, k.Barrier)
}

// subtract updates a strip. Invert overwrites the pivots' rows, and first calls meet to wait for all that read them.
//
// The tensor cores' indices are renumbered to suit shared memory. Four lanes
// share a row, in turns of 16 bytes, and the next four have the row four below.
func (b *tiledKernel) subtract(left builder.Value, s tileStrip, meet func()) {
	g, q := kernels.Coordinates(b.k.Lane(), 4)
	firstStep, step := b.stepsOfLane(q)
	pivotRows := b.matrix.from(left.Add(firstStep), g.Shr(1).MulAdd(b.vector, g.And(1)))
	u := kernels.Unroll(2*len(s.lefts), func(t int) []builder.Value {
		column := pivotRows.from(0, s.lefts[t/2].Add(b.columnOfLane(t%2*2)))
		return kernels.Unroll(4, func(i int) builder.Value { return column.row(step(i)).Load(0).Neg().Convert(ptx.F64) })
	})
	if b.Job == Invert {
		meet()
	}

	row := g.And(1).MulAdd(4, g.Shr(1))
	tiles, multipliers := b.matrix.from(row, q.Mul(b.vector)), b.multipliers(left).from(row, firstStep)
	b.k.For(s.top, s.bottom, tileSize, func(top builder.Value) {
		var c, l [2][]builder.Value
		var vectors [2][]builder.Ptr
		for h := range vectors {
			l[h] = b.loadMultipliers(multipliers.row(top.Add(8*h)), step)
			for i := 0; i < 4*len(s.lefts); i += b.vector {
				vector := tiles.row(top.Add(8 * h)).At(s.lefts[i/4]).At(b.columnOfLane(i % 4))
				vectors[h], c[h] = append(vectors[h], vector), append(c[h], vector.LoadVec(0, b.vector)...)
			}
		}
		b.addProduct(c, l, u)
		for h := range vectors {
			for i, vector := range vectors[h] {
				vector.StoreVec(0, c[h][i*b.vector:][:b.vector]...)
			}
		}
	})
}

// columnOfLane returns the distance from the first of a lane's four columns of a tile to the ith.
func (b *tiledKernel) columnOfLane(i int) int { return i/b.vector*4*b.vector + i%b.vector }

// stepsOfLane returns the first of the four steps whose multipliers a lane reads, and the distance to the sth.
// In F64 they are read singly, into the registers where the tensor cores want them.
func (b *tiledKernel) stepsOfLane(q builder.Value) (first builder.Value, distance func(s int) int) {
	if !b.DType.IsDouble() {
		return q.Mul(4), func(s int) int { return s }
	}
	return q.And(2).Add(q), func(s int) int { return s%2*2 + s/2*8 }
}

func (b *tiledKernel) loadMultipliers(first builder.Ptr, distance func(s int) int) []builder.Value {
	if !b.DType.IsDouble() {
		return first.LoadVec(0, 4)
	}
	return kernels.Unroll(4, func(s int) builder.Value { return first.Load(distance(s)) })
}

// addProduct adds l·u to c, of each of which a lane has parts of two rows. In F32 the product is rounded once, and then added.
func (b *tiledKernel) addProduct(c, l [2][]builder.Value, u [][]builder.Value) {
	a := kernels.Unroll(tileSize/2, func(e int) builder.Value { return l[e%2][e/2].Convert(ptx.F64) })
	for t := range u {
		sums := kernels.Unroll(4, func(e int) builder.Value {
			if !b.DType.IsDouble() {
				return b.k.Const(ptx.F64, 0)
			}
			return c[e/2][2*t+e%2]
		})
		for d := 0; d < tileSize/8; d++ {
			sums = b.k.MMA(a[4*d:4*d+4], u[t][2*d:2*d+2], sums)
		}
		for e, sum := range sums {
			if !b.DType.IsDouble() {
				sum = sum.Convert(ptx.F32).Add(c[e/2][2*t+e%2])
			}
			c[e/2][2*t+e%2] = sum
		}
	}
}
