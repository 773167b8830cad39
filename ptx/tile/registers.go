package tile

import (
	"cmp"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Registers is a tile that a group of [Lanes] holds in variables, as a [Fragment] says. Like a
// [builder.Var] it lives until the end of the block that made it, and copies of it are the same tile.
// Set, MulAdd and MulSub change it. The other verbs that return a tile make a new one, unless they say otherwise.
type Registers struct {
	group    Group
	fragment Fragment
	vars     [][]builder.Var // by the lane's rows and columns
}

// Zeros returns a tile of zeros.
func (g Group) Zeros(t ptx.Type, f Fragment) Registers {
	f = g.checkFragment(f)
	return Registers{g, f, tabulate(f.rows.count(), f.cols.count(), func(_, _ int) builder.Var { return g.kernel().Var(t, 0) })}
}

// checkFragment reports why the group cannot hold f, and then returns a fragment that it can.
func (g Group) checkFragment(f Fragment) Fragment {
	const mostHeld = 1024
	switch lanes, stride, known := g.constants(); {
	case f.mistake != "" || f.rows.size == 0:
		g.kernel().Fail("%s", cmp.Or(f.mistake, "a zero Fragment is used"))
	case !known || stride != 1 || g.firstWarp != nil:
		g.kernel().Fail("a tile in registers needs a constant number of neighbouring lanes: use Lanes, or a group's Warp")
	case f.lanes() >= lanes:
		g.kernel().Fail("a fragment of %d lanes does not fit a group of %d", 1<<log2(f.lanes()+1), lanes)
	case f.rows.count() > mostHeld/f.cols.count():
		g.kernel().Fail("a tile of %d×%d gives each lane more than %d elements, far beyond its registers", f.rows.size, f.cols.size, mostHeld)
	default:
		return f
	}
	return Fragment{rows: inOneLane(1), cols: inOneLane(1)}
}

// hold returns a tile that starts as the given values.
func (g Group) hold(f Fragment, value func(i, j int) builder.Value) Registers {
	return Registers{g, f, tabulate(f.rows.count(), f.cols.count(), func(i, j int) builder.Var {
		v := value(i, j)
		return g.kernel().Var(v.Type(), v)
	})}
}

// Shape returns the numbers of rows and columns.
func (r Registers) Shape() (rows, cols int) { return r.fragment.Shape() }

// Type returns the type of the elements.
func (r Registers) Type() ptx.Type {
	if len(r.vars) == 0 {
		return 0
	}
	return r.vars[0][0].Get().Type()
}

// Fragment returns the tile's fragment.
func (r Registers) Fragment() Fragment { return r.fragment }

// Vars returns the lane's own elements. Element [i][j] lies at [Registers.Origin], plus the ith
// of the rows and the jth of the columns of [Fragment.Offsets].
func (r Registers) Vars() [][]builder.Var { return r.vars }

// Origin returns the place in the tile of the lane's first element.
func (r Registers) Origin() (row, col builder.Value) {
	return r.fragment.rows.origin(r.group.kernel()), r.fragment.cols.origin(r.group.kernel())
}

// Each visits the lane's own elements, each with its place in the tile.
func (r Registers) Each(visit func(row, col builder.Value, element builder.Var)) {
	if !r.group.given(visit == nil) {
		return
	}
	row, col := r.Origin()
	for i, line := range r.vars {
		for j, element := range line {
			visit(row.Add(r.fragment.rows.offset(i)), col.Add(r.fragment.cols.offset(j)), element)
		}
	}
}

// T returns the transpose, in the same variables.
func (r Registers) T() Registers { return Registers{r.group, r.fragment.T(), transposed(r.vars)} }

// Tile cuts r into tiles of rows×cols, and returns the jth of the ith row of them, in the same
// variables. Each size is a multiple of that after which the fragment repeats.
func (r Registers) Tile(i, j, rows, cols int) Registers {
	if !hasTile(r.group.kernel(), r.fragment.rows.size, r.fragment.cols.size, i, j, rows, cols) {
		return r
	}
	return r.part(i*rows, j*cols, rows, cols)
}

// From returns the part of r from element (row, col) on, in the same variables: what is left to update in
// a factorization. Each index is a multiple of the size after which the fragment repeats.
func (r Registers) From(row, col int) Registers {
	rows, cols := r.Shape()
	if !hasTile(r.group.kernel(), rows, cols, row, col, 1, 1) {
		return r
	}
	return r.part(row, col, rows-row, cols-col)
}

// part returns rows×cols of r from (row, col) on. If the sizes are multiples of the fragment's periods, so are those indices.
func (r Registers) part(row, col, rows, cols int) Registers {
	k, f := r.group.kernel(), r.fragment
	if rows%f.rows.period != 0 || cols%f.cols.period != 0 {
		k.Fail("a fragment that repeats after %d×%d cannot be cut into tiles of %d×%d", f.rows.period, f.cols.period, rows, cols)
		return r
	}
	f.rows.size, f.cols.size = rows, cols
	_, top := f.rows.locate(row)
	_, left := f.cols.locate(col)
	return Registers{r.group, f, tabulate(f.rows.count(), f.cols.count(), func(i, j int) builder.Var { return r.vars[top+i][left+j] })}
}

// Set copies a tile of the same shape into r, and converts it to r's type. Lanes exchange what the fragments disagree on.
func (r Registers) Set(from Registers) {
	if !r.checkShape("be set to", from, from.fragment.rows.size == r.fragment.rows.size && from.fragment.cols.size == r.fragment.cols.size) {
		return
	}
	t := r.Type()
	for i, line := range from.read(r.group, r.fragment, 0, 0) {
		for j, v := range line {
			r.vars[i][j].Set(v.Convert(t))
		}
	}
}

// checkShape fails unless r and other fit, which a zero Registers never does.
func (r Registers) checkShape(verb string, other Registers, fit bool) bool {
	if fit = fit && len(r.vars) > 0 && len(other.vars) > 0; !fit {
		r.group.kernel().Fail("a tile of %d×%d cannot %s one of %d×%d",
			r.fragment.rows.size, r.fragment.cols.size, verb, other.fragment.rows.size, other.fragment.cols.size)
	}
	return fit
}

// Map returns f of each element.
func (r Registers) Map(f func(builder.Value) builder.Value) Registers {
	if !r.group.given(f == nil) {
		return r
	}
	return r.group.hold(r.fragment, func(i, j int) builder.Value { return f(r.vars[i][j].Get()) })
}

// Convert returns the elements in another type.
func (r Registers) Convert(t ptx.Type) Registers {
	return r.Map(func(x builder.Value) builder.Value { return x.Convert(t) })
}

// Scale returns the elements times alpha. A float32 alpha also serves for sums that are held in float64.
func (r Registers) Scale(alpha builder.Operand) Registers {
	if v, ok := valueOf(alpha); ok {
		alpha = widened(v, r.Type())
	}
	return r.Map(func(x builder.Value) builder.Value { return x.Mul(alpha) })
}

// widened returns a float of single precision in double, if t has that.
func widened(v builder.Value, t ptx.Type) builder.Value {
	if t.IsDouble() && v.Type().Real().IsFloat() {
		return v.Convert(v.Type().Double())
	}
	return v
}

// Zip returns f of each element and of the one at its place in other. That has r's
// shape, or is one column or one row, which then serves for all.
func (r Registers) Zip(other Registers, f func(x, y builder.Value) builder.Value) Registers {
	wanted := r.fragment
	rows, cols := other.Shape()
	if rows == 1 {
		wanted.rows = inOneLane(1)
	}
	if cols == 1 {
		wanted.cols = inOneLane(1)
	}
	if !r.group.given(f == nil) || !r.checkShape("be zipped with", other, rows == wanted.rows.size && cols == wanted.cols.size) {
		return r
	}
	y := other.read(r.group, wanted, 0, 0)
	return r.group.hold(r.fragment, func(i, j int) builder.Value { return f(r.vars[i][j].Get(), y[i%len(y)][j%len(y[0])]) })
}

// ReduceRows reduces each row to one number, as [Group.Reduce] does, and returns the column of
// those. Every lane that has a part of a row gets its result.
func (r Registers) ReduceRows(combine func(a, b builder.Value) builder.Value) Registers {
	if !r.group.given(combine == nil) || r.group.k == nil {
		return r
	}
	lanes, column := r.alongRows()
	return r.group.hold(column, func(i, _ int) builder.Value { return lanes.Reduce(fold(r.row(i), combine), combine) })
}

// ReduceCols is [Registers.ReduceRows] for each column, and returns a row.
func (r Registers) ReduceCols(combine func(a, b builder.Value) builder.Value) Registers {
	return r.T().ReduceRows(combine).T()
}

// ArgMaxRows returns the column of each row's greatest element, and that of the columns
// in which those are, by the rules of [Group.ArgMax].
func (r Registers) ArgMaxRows() (greatest, cols Registers) {
	lanes, column := r.alongRows()
	_, first := r.Origin()
	indices := unroll(r.fragment.cols.count(), func(j int) builder.Value { return first.Add(r.fragment.cols.offset(j)) })
	winners := make([]builder.Value, len(r.vars))
	greatest = r.group.hold(column, func(i, _ int) (v builder.Value) {
		v, winners[i] = lanes.ArgMax(r.row(i), indices)
		return v
	})
	return greatest, r.group.hold(column, func(i, _ int) builder.Value { return winners[i] })
}

func (r Registers) row(i int) []builder.Value {
	return unroll(len(r.vars[i]), func(j int) builder.Value { return r.vars[i][j].Get() })
}

// alongRows returns the lanes that share a row, as a group that can only reduce, and the fragment of a number for each row.
func (r Registers) alongRows() (Group, Fragment) {
	lanes := r.group
	lanes.masks = nil
	for mask := builder.WarpSize / 2; mask > 0; mask /= 2 {
		if r.fragment.cols.lanes()&mask != 0 {
			lanes.masks = append(lanes.masks, mask)
		}
	}
	return lanes, Fragment{rows: r.fragment.rows, cols: inOneLane(1)}
}
