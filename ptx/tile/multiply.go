package tile

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Factor is a [Shared] or a [Registers] in a product.
type Factor interface {
	Shape() (rows, cols int)
	Type() ptx.Type

	read(g Group, f Fragment, row, col int) [][]builder.Value
	transposed() Factor
}

func (s Shared) transposed() Factor { return s.T() }

func (r Registers) transposed() Factor { return r.T() }

// Accumulator returns a tile of zeros that suits the sums of products of type t. For a whole warp
// of a class that [ptx.Class.HasFloat64MMA], it is an [MMAFragment] in double precision, also for a t
// of single: tensor cores are as fast at that as the multiprocessor is at float32. Otherwise it is
// [Blocked], and of type t. Sizes that are multiples of 8 suit every group and class.
func (g Group) Accumulator(t ptx.Type, rows, cols int) Registers {
	lanes, _ := constant(g.span)
	if g.class.HasFloat64MMA() && lanes == builder.WarpSize && t.Real().IsFloat() {
		return g.Zeros(t.Double(), MMAFragment(rows, cols))
	}
	return g.Zeros(t, outerProductFragment(t, min(max(lanes, 1), builder.WarpSize), rows, cols))
}

// MulAdd adds the product a·b to r. The factors have r's type, or are real where
// it is complex, or of single precision where it has double.
//
// It takes tensor cores if the class has them for float64, r is an [MMAFragment] in double precision or
// the transpose of one, and the inner dimension is a multiple of 4. Otherwise it takes fused multiply-adds.
//
// A factor in registers may have any fragment, but must not overlap r. It is used where it is if it
// came from [Registers.Left] or [Registers.Right], and otherwise the lanes may have to exchange its elements.
func (r Registers) MulAdd(a, b Factor) { r.accumulate(a, b, false) }

// MulSub is [Registers.MulAdd], but subtracts the product.
func (r Registers) MulSub(a, b Factor) { r.accumulate(a, b, true) }

// Left loads a left factor of r into registers, to serve many products, or to be read ahead of its use.
// A view must have a constant number of columns, as [View.Tile] gives one that has no shape.
func (r Registers) Left(a Memory) Registers {
	_, depth := shapeOf(a)
	left, _ := r.loadedFragments(depth)
	return r.loadFactor(a, left)
}

// Right is [Registers.Left] for a right factor, whose number of rows must be constant.
func (r Registers) Right(b Memory) Registers {
	depth, _ := shapeOf(b)
	_, right := r.loadedFragments(depth)
	return r.loadFactor(b, right)
}

// shapeOf returns 0 for a size that is no constant.
func shapeOf(m Memory) (rows, cols int) {
	switch m := m.(type) {
	case Shared:
		return m.Shape()
	case View:
		rows, _ = constant(m.Rows)
		cols, _ = constant(m.Cols)
	}
	return rows, cols
}

func (r Registers) loadedFragments(depth int) (left, right Fragment) {
	if r.isTransposedMMA() {
		right, left = r.T().loadedFragments(depth)
		return left.T(), right.T()
	}
	return r.factorFragments(r.innerAxis(depth))
}

func (r Registers) loadFactor(m Memory, f Fragment) Registers {
	if s, ok := m.(Shared); ok && !s.fits(r.group.k, f) {
		return r
	} else if min(f.rows.size, f.cols.size) < 1 {
		r.group.kernel().Fail("the inner dimension of a factor must be a positive constant")
		return r
	}
	return r.group.Load(m, f)
}

// innerAxis returns how the lanes share the inner dimension. Tensor cores take its terms in any order
// that the factors agree on, so that of a factor which is in registers already is kept if it can be.
func (r Registers) innerAxis(depth int, held ...axis) axis {
	if !r.takesMMA() || depth%mmaDepth != 0 {
		return inOneLane(depth)
	}
	for _, a := range held {
		if a.lanes() == mmaInnerLanes {
			return a
		}
	}
	if run := r.fragment.cols.run; run > mmaRun && depth%(mmaDepth*run) == 0 {
		return Spread{depth, mmaDepth, run}.axis(0)
	}
	return Spread{depth, mmaDepth, 1}.axis(0)
}

// factorFragments returns the fragments in which r's lanes multiply.
func (r Registers) factorFragments(inner axis) (left, right Fragment) {
	left, right = Fragment{rows: r.fragment.rows, cols: inner}, Fragment{rows: inner, cols: r.fragment.cols}
	if inner.lanes() != 0 {
		right.cols = mmaRightCols(right.cols)
	}
	return left, right
}

// accumulate goes along the inner dimension a step at a time, so that few elements of the factors are live at once.
func (r Registers) accumulate(a, b Factor, subtract bool) {
	if !r.checkFactors(a, b) {
		return
	}
	if r.isTransposedMMA() {
		r.T().accumulate(b.transposed(), a.transposed(), subtract)
		return
	}
	var held []axis
	if a, ok := a.(Registers); ok {
		held = append(held, a.fragment.cols)
	}
	if b, ok := b.(Registers); ok {
		held = append(held, b.fragment.rows)
	}
	_, depth := a.Shape()
	inner, add := r.innerAxis(depth, held...), r.addByFMA
	if inner.lanes() == 0 {
		inner.size = fmaStep(a.Type(), depth)
	} else {
		inner.size, add = r.mmaStep(inner, len(held) == 2), r.addByMMA
	}
	leftFragment, rightFragment := r.factorFragments(inner)
	for at := 0; at < depth; at += inner.size {
		left, right := r.terms(a.read(r.group, leftFragment, 0, at)), r.terms(b.read(r.group, rightFragment, at, 0))
		if subtract && r.fragment.rows.size <= r.fragment.cols.size {
			left = negated(left)
		} else if subtract {
			right = negated(right)
		}
		add(left, transposed(right))
	}
}

// terms returns a factor's elements in the precision of the sums.
func (r Registers) terms(factor [][]builder.Value) [][]builder.Value {
	t := r.Type()
	return tabulate(len(factor), len(factor[0]), func(i, j int) builder.Value { return widened(factor[i][j], t) })
}

func negated(factor [][]builder.Value) [][]builder.Value {
	return tabulate(len(factor), len(factor[0]), func(i, j int) builder.Value { return factor[i][j].Neg() })
}

func (r Registers) checkFactors(a, b Factor) bool {
	k := r.group.kernel()
	if a == nil || b == nil {
		k.Fail("a factor is nil")
		return false
	}
	rows, cols := r.Shape()
	m, depth := a.Shape()
	inner, n := b.Shape()
	if m != rows || n != cols || inner != depth || min(rows, depth) == 0 {
		k.Fail("the product of %d×%d and %d×%d cannot be added to a tile of %d×%d", m, depth, inner, n, rows, cols)
		return false
	}
	if r.overlaps(a) || r.overlaps(b) {
		k.Fail("a factor shares its variables with the sums: copy it first, as Convert does")
		return false
	}
	for _, t := range []ptx.Type{a.Type(), b.Type()} {
		sums := r.Type()
		if sums.IsDouble() && t.Real().IsFloat() {
			t = t.Double()
		}
		if t != sums && t != sums.Real() {
			k.Fail("mixed types: the product of %v and %v cannot be added to %v", a.Type(), b.Type(), sums)
			return false
		}
	}
	return true
}

// overlaps reports whether a variable is in both tiles.
func (r Registers) overlaps(f Factor) bool {
	other, _ := f.(Registers)
	own := map[builder.Var]bool{}
	for _, v := range slices.Concat(other.vars...) {
		own[v] = true
	}
	return slices.ContainsFunc(slices.Concat(r.vars...), func(v builder.Var) bool { return own[v] })
}
