package tile

import (
	"cmp"
	"slices"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Memory is a [View] or a [Shared]. A tile lies at its first element. A Shared has the tile's
// shape, and a View has any: what lies outside it is neither read nor written.
type Memory interface {
	load(g Group, f Fragment, outside builder.Operand) Registers
	store(r Registers)
}

// Load reads a tile into registers, with zeros for what is outside src.
func (g Group) Load(src Memory, f Fragment) Registers { return g.LoadOr(src, f, 0) }

// LoadOr is [Group.Load] with another value for what is outside src.
func (g Group) LoadOr(src Memory, f Fragment, outside builder.Operand) Registers {
	if src == nil {
		src = Shared{}
	}
	return src.load(g, g.checkFragment(f), outside)
}

// Store writes the tile, converted to the type of dst.
func (r Registers) Store(dst Memory) {
	if dst == nil {
		dst = Shared{}
	}
	dst.store(r)
}

// places is where a lane's elements lie: by its rows, and along those n at a time.
type places struct {
	rows int
	row  func(i int) []access // called for each row in turn
	n    int
}

func placesOf(accesses [][]access, n int) places {
	return places{len(accesses), func(i int) []access { return accesses[i] }, n}
}

func (p places) load(outside builder.Operand) [][]builder.Value {
	return unroll(p.rows, func(i int) (row []builder.Value) {
		for _, a := range p.row(i) {
			run := a.guarded().LoadVec(0, p.n)
			if c, ok := constant(outside); (!ok || c != 0) && len(a.inside) > 0 {
				inside := fold(a.inside, builder.Pred.And)
				run = unroll(p.n, func(e int) builder.Value { return inside.Select(run[e], outside) })
			}
			row = append(row, run...)
		}
		return row
	})
}

// store leaves the writing to the first of the lanes that hold copies.
func (p places) store(r Registers) {
	lanes, _ := constant(r.group.span)
	var isFirst []builder.Pred
	if copies := (lanes - 1) &^ r.fragment.lanes(); copies != 0 {
		isFirst = append(isFirst, r.group.kernel().Lane().And(copies).Eq(0))
	}
	for i := range p.rows {
		for j, a := range p.row(i) {
			a.inside = slices.Concat(a.inside, isFirst)
			a.guarded().StoreVec(0, unroll(p.n, func(e int) builder.Value { return r.vars[i][j*p.n+e].Get().Convert(a.at.Elem()) })...)
		}
	}
}

func (v View) places(k *builder.Kernel, f Fragment) places {
	n, _ := v.vector(f.cols.vector())
	own := v.around(f.Shape()).From(f.rows.weights.sum(k), f.cols.weights.sum(k))
	rows, cols := f.rows.offsets(1), f.cols.offsets(n)
	if f.cols.count() == 1 {
		// A column has an address and a guard for every element. Computed ahead of the accesses, they would all be live at once.
		return places{len(rows), own.walk(k, rows, cols), n}
	}
	return placesOf(own.accesses(k, rows, cols), n)
}

func (v View) exists(k *builder.Kernel) bool {
	if v.First.Elem() == 0 {
		k.Fail("a zero View is used")
	}
	return v.First.Elem() != 0
}

// isColMajor reports whether v is known to have contiguous columns, and not rows.
func (v View) isColMajor() bool { return isOne(v.RowStride) && !isOne(v.ColStride) }

// byAlignment writes move twice: for a view that allows n elements at a time in a tile of cols columns, and for any other.
func (v View) byAlignment(k *builder.Kernel, n, cols int, move func(View)) {
	fits := v.Aligned(k, n)
	if v.Cols != nil {
		fits = fits.And(k.Const(ptx.S32, least(v.Cols, cols)).And(n - 1).Eq(0))
	}
	k.IfElse(fits, func() { move(v.AssumeAligned(n)) }, func() { move(v.AssumeAligned(1)) })
}

func (v View) load(g Group, f Fragment, outside builder.Operand) Registers {
	if !v.exists(g.kernel()) {
		return g.Zeros(ptx.F32, f)
	} else if v.isColMajor() {
		return v.T().load(g, f.T(), outside).T()
	}
	if n, test := v.vector(f.cols.vector()); test {
		r := g.Zeros(v.First.Elem(), f)
		v.byAlignment(g.kernel(), n, f.cols.size, func(v View) { r.Set(v.load(g, f, outside)) })
		return r
	}
	values := v.places(g.kernel(), f).load(outside)
	return g.hold(f, func(i, j int) builder.Value { return values[i][j] })
}

func (v View) store(r Registers) {
	k := r.group.kernel()
	switch n, test := v.vector(r.fragment.cols.vector()); {
	case len(r.vars) == 0 || !v.exists(k):
	case v.isColMajor():
		v.T().store(r.T())
	case test:
		v.byAlignment(k, n, r.fragment.cols.size, func(v View) { v.store(r) })
	default:
		v.places(k, r.fragment).store(r)
	}
}

func (s Shared) places(k *builder.Kernel, f Fragment) places {
	n := s.vector(f.cols.vector())
	s.row, s.col = s.row.plus(f.rows.weights.sum(k), f.rows.weights.bits()), s.col.plus(f.cols.weights.sum(k), f.cols.weights.bits())
	rows, cols, element := f.rows.offsets(1), f.cols.offsets(n), s.elements()
	return placesOf(tabulate(len(rows), len(cols), func(i, j int) access { return access{at: element(rows[i], cols[j])} }), n)
}

func (s Shared) fits(k *builder.Kernel, f Fragment) bool {
	fits := s.rows == f.rows.size && s.cols == f.cols.size && s.rows > 0
	if !fits {
		kernelOr(k).Fail("a tile of %d×%d in shared memory does not match one of %d×%d in registers", s.rows, s.cols, f.rows.size, f.cols.size)
	}
	return fits
}

// read returns the lane's elements of the part of s from (row, col) on, as fragment f has them.
func (s Shared) read(g Group, f Fragment, row, col int) [][]builder.Value {
	if s.layout.colMajor {
		return transposed(s.T().read(g, f.T(), col, row))
	}
	s.row.constant, s.col.constant = s.row.constant+row, s.col.constant+col
	values := s.places(g.kernel(), f).load(0)
	if !s.conjugated {
		return values
	}
	return tabulate(len(values), len(values[0]), func(i, j int) builder.Value { return values[i][j].Conj() })
}

func (s Shared) load(g Group, f Fragment, _ builder.Operand) Registers {
	if !s.fits(g.k, f) {
		return g.Zeros(cmp.Or(s.Type(), ptx.F32), f)
	}
	values := s.read(g, f, 0, 0)
	return g.hold(f, func(i, j int) builder.Value { return values[i][j] })
}

func (s Shared) store(r Registers) {
	switch {
	case !s.fits(r.group.k, r.fragment):
	case s.layout.colMajor:
		s.T().store(r.T())
	case s.conjugated:
		s.Conj().store(r.Map(builder.Value.Conj))
	default:
		s.places(r.group.kernel(), r.fragment).store(r)
	}
}
