package kronecker

import (
	"cmp"
	"math"
	"slices"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/kronmul"
	"github.com/ptxla/ptxla/internal/launch"
)

// Operator is a Kronecker product of one or more factors that are not empty, or its inverse.
type Operator[T device.Scalar] struct {
	Factors []device.Matrix[T]
	// Pivots are nil for a product. For the inverse, they and Factors are as Getrf leaves them.
	Pivots []device.Matrix[int32]
	// Large applies a factor that no pass has room for to the columns of src. piv is the zero Matrix for a product.
	// In a solve, dst may be the same view as src.
	Large func(factor device.Matrix[T], piv device.Matrix[int32], src, dst device.Matrix[T]) error
}

// group is the factors from first to before end, which take one pass.
type group struct {
	first, end int
	rows, cols int // of their product
	large      bool
}

// Apply queues dst = op·x for operands that have been checked, and are not empty. dst may be x itself in a solve.
func (op Operator[T]) Apply(s *device.Stream, x, dst device.Matrix[T]) error {
	// A pass counts columns in 31 bits.
	if most := max(1, math.MaxInt32/max(x.Rows(), dst.Rows())); x.Cols() > most {
		left, right := halves(x, most)
		dstLeft, dstRight := halves(dst, most)
		if err := op.Apply(s, left, dstLeft); err != nil {
			return err
		}
		return op.Apply(s, right, dstRight)
	}
	w := launch.Scratch{Stream: s}
	if op.Pivots == nil {
		op.Factors = merged(&w, op.Factors, x)
	}
	if w.Err() != nil {
		return w.Close()
	}
	shapes := make([]kronmul.Shape, len(op.Factors))
	for i, f := range op.Factors {
		shapes[i] = kronmul.Shape{Rows: f.Rows(), Cols: f.Cols()}
	}
	groups := op.groups(s, shapes, x)
	results := op.results(&w, groups, x, dst)
	extents := make([]int, len(shapes)) // of the indices of x's rows
	for i, shape := range shapes {
		extents[i] = shape.Cols
	}
	for i, g := range groups {
		if w.Err() != nil {
			break
		}
		m := op.unfold(g, kernels.Volume(extents[:g.first]), kernels.Volume(extents[g.end:]), x, results[i])
		if g.large {
			w.Do(func() error { return op.applyLarge(g, m) })
		} else {
			op.queuePass(&w, g, shapes[g.first:g.end], m)
		}
		for j := g.first; j < g.end; j++ {
			extents[j] = shapes[j].Rows
		}
		x = results[i]
	}
	return w.Close()
}

// halves cuts m's columns in two, the first a multiple of unit.
func halves[T device.Scalar](m device.Matrix[T], unit int) (left, right device.Matrix[T]) {
	cut := max(1, m.Cols()/unit/2) * unit
	return m.Slice(0, m.Rows(), 0, cut), m.Slice(0, m.Rows(), cut, m.Cols())
}

func isColumnMajor[T device.Scalar](m device.Matrix[T]) bool {
	_, row, col := m.Strides()
	return m.Cols() > 1 && abs(row) < abs(col)
}

func abs(n int) int { return max(n, -n) }

// groups fuses as many factors as pays, from the last on. Those that shrink X most go first,
// which keeps the work low, and every intermediate result within the larger of X and the last.
func (op Operator[T]) groups(s *device.Stream, shapes []kronmul.Shape, x device.Matrix[T]) (groups []group) {
	card, pass := launch.Card(s), kronmul.Pass{DType: device.TypeOf[T](), Solves: op.Pivots != nil, Run: x.Cols()}
	if isColumnMajor(x) {
		pass.Run = 1
	}
	for end := len(shapes); end > 0; {
		g := group{first: end - 1, end: end, rows: 1, cols: 1}
		pass.Factors = shapes[g.first:end]
		g.large = !pass.HasKernel(card)
		for ; g.first > 0; g.first-- {
			if pass.Factors = shapes[g.first-1 : end]; !pass.Fuses(card) {
				break
			}
		}
		for _, shape := range shapes[g.first:end] {
			g.rows, g.cols = g.rows*shape.Rows, g.cols*shape.Cols
		}
		groups, end, pass.Run = append(groups, g), g.first, min(pass.Run*max(g.rows, g.cols), math.MaxInt32)
	}
	slices.Reverse(groups) // of equals the slowest axes go first, since their scattered tiles are slower in place
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.rows*b.cols, b.rows*a.cols) })
	return groups
}

// results returns where each pass writes. One that keeps the size of X can work in place, as a block reads its
// tile before it writes. The others take two buffers in turn, which lie the way that x does.
func (op Operator[T]) results(w *launch.Scratch, groups []group, x, dst device.Matrix[T]) []device.Matrix[T] {
	rows, buffer := make([]int, len(groups)), make([]int, len(groups)) // buffer 0 is dst
	var longest [3]int
	last := len(groups) - 1
	rows[last] = dst.Rows()
	for i := last; i > 0; i-- {
		g := groups[i]
		rows[i-1], buffer[i-1] = rows[i]/g.rows*g.cols, buffer[i]
		if g.rows != g.cols || g.large && op.Pivots == nil {
			buffer[i-1] = buffer[i]%2 + 1
		}
		longest[buffer[i-1]] = max(longest[buffer[i-1]], rows[i-1])
	}
	var buffers [3]device.Matrix[T]
	for i := 1; i < len(buffers) && longest[i] > 0; i++ {
		buffers[i] = launch.Temporary[T](w, dst.Batch(), longest[i], dst.Cols())
	}
	results := make([]device.Matrix[T], len(groups))
	for i, n := range rows {
		strides := [3]int{n * dst.Cols(), dst.Cols(), 1}
		if isColumnMajor(x) {
			strides[1], strides[2] = 1, n
		}
		if results[i] = dst; buffer[i] > 0 {
			results[i] = buffers[buffer[i]].Strided(0, [3]int{dst.Batch(), n, dst.Cols()}, strides)
		}
	}
	return results
}
