package tile

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Product is a sum of matrix products in the registers of a warp. It is cut into
// 8×8 patches, and each lane owns the same pair of neighbours in all of them.
//
// Where there are tensor cores it is summed in float64, whatever its factors'
// type: they are as fast at that as the multiprocessor is at float32.
type Product struct {
	// Sums[i][j] is the element at (Row + 8·i, Col + ColumnOf(j)).
	Sums     [][]builder.Var
	Row, Col builder.Value
	// Depth is how many columns of the left factor one call of Add takes.
	Depth int

	k       *builder.Kernel
	t       ptx.Type // of the sums
	mmaRows int      // patches down one tensor instruction; 0 without them
}

// ColumnOf returns how far to the right of a lane's first column its jth is.
func ColumnOf(j int) int { return j/2*8 + j%2 }

// Store stores the lane's sums a pair at a time, as the type that at points to.
// at gives the place of the element so far from the lane's first.
func (p *Product) Store(at func(row, col int) builder.Ptr) {
	for i, sums := range p.Sums {
		for j := 0; j < len(sums); j += 2 {
			to := at(8*i, ColumnOf(j))
			to.StoreVec(0, sums[j].Get().Convert(to.Elem()), sums[j+1].Get().Convert(to.Elem()))
		}
	}
}

// NewProduct returns a rows×cols product, zero so far, of factors of type t.
// rows is a multiple of 16, and cols of 8.
func NewProduct(k *builder.Kernel, class ptx.Class, t ptx.Type, rows, cols int) *Product {
	p := &Product{Row: k.Lane().Shr(2), Col: k.Lane().And(3).Mul(2), Depth: 2, k: k, t: t}
	if class.HasFloat64MMA() {
		p.t, p.Depth, p.mmaRows = ptx.F64, 4, 1
		if class.Target >= ptx.SM90 {
			p.mmaRows = 2
		}
		if class.Target >= ptx.SM90 && rows*cols <= 32*32 { // larger sums leave too few registers for the factors
			p.Depth = 8
		}
	}
	p.Sums = kernels.Unroll(rows/8, func(int) []builder.Var {
		return kernels.Filled(k, p.t, cols/4, 0)
	})
	return p
}

// Factors are what a lane needs for one [Product.Add]: some lines of each
// factor, and of each line some elements along the inner dimension.
type Factors struct{ left, right [][]builder.Value }

// Read reads the Depth columns of a, and rows of b, from the given one on.
func (p *Product) Read(a, b Tile, at int) Factors {
	return Factors{p.readLeft(a, at), p.readRight(b, at)}
}

func (p *Product) readLeft(a Tile, at int) [][]builder.Value {
	if p.mmaRows == 0 {
		return readPairs(a.From(p.Row, 0), at, len(p.Sums), func(i int) int { return 8 * i })
	}
	return p.readFragments(a, at, len(p.Sums))
}

func (p *Product) readRight(b Tile, at int) [][]builder.Value {
	if p.mmaRows == 0 {
		return readPairs(b.T().From(p.Col, 0), at, len(p.Sums[0]), ColumnOf)
	}
	return p.readFragments(b.T(), at, len(p.Sums[0])/2)
}

// readFragments reads columns of so many times 8 rows of v, as the tensor cores take them.
func (p *Product) readFragments(v Tile, at, patches int) [][]builder.Value {
	v = v.From(p.Row, p.k.Lane().And(3))
	return kernels.Unroll(patches, func(i int) []builder.Value {
		return kernels.Unroll(p.Depth/4, func(d int) builder.Value { return v.At(8*i, at+4*d).Load(0) })
	})
}

// readPairs reads two columns of count rows of v, two elements at once where they adjoin.
func readPairs(v Tile, at, count int, rowOf func(int) int) (lines [][]builder.Value) {
	for i := 0; i < count; i += 2 {
		upper, lower := v.At(rowOf(i), at), v.At(rowOf(i+1), at)
		switch {
		case v.layout.Col == 1:
			lines = append(lines, upper.LoadVec(0, 2), lower.LoadVec(0, 2))
		case v.layout.Row == 1 && rowOf(1) == 1:
			first, second := upper.LoadVec(0, 2), upper.LoadVec(v.layout.Col, 2)
			lines = append(lines, []builder.Value{first[0], second[0]}, []builder.Value{first[1], second[1]})
		default:
			lines = append(lines, []builder.Value{upper.Load(0), upper.Load(v.layout.Col)},
				[]builder.Value{lower.Load(0), lower.Load(v.layout.Col)})
		}
	}
	return lines
}

// Add adds the product of f to the sums.
func (p *Product) Add(f Factors) {
	if p.mmaRows > 0 {
		p.addOnTensorCores(f)
		return
	}
	for d := range p.Depth {
		for i, sums := range p.Sums {
			for j, sum := range sums {
				sum.Set(f.left[i][d].MulAdd(f.right[j][d], sum))
			}
		}
	}
}

// widen converts lines of a factor to the type of the sums.
func (p *Product) widen(lines [][]builder.Value) [][]builder.Value {
	return mapLines(lines, func(v builder.Value) builder.Value { return v.Convert(p.t) })
}

func (p *Product) addOnTensorCores(f Factors) {
	f = Factors{p.widen(f.left), p.widen(f.right)}
	for i := 0; i < len(p.Sums); i += p.mmaRows {
		a := kernels.Unroll(p.mmaRows*p.Depth/4, func(e int) builder.Value { return f.left[i+e%p.mmaRows][e/p.mmaRows] })
		for j, b := range f.right {
			sums := kernels.Unroll(2*p.mmaRows, func(e int) builder.Var { return p.Sums[i+e/2][2*j+e%2] })
			kernels.Set(sums, p.k.MMA(a, b, kernels.Get(sums)))
		}
	}
}

// Multiply adds the product of a and b, whose inner dimension is depth.
func (p *Product) Multiply(a, b Tile, depth int) {
	for at := 0; at < depth; at += p.Depth {
		p.Add(p.Read(a, b, at))
	}
}

// Held is a left factor that serves many products.
type Held struct {
	view  Tile
	depth int
	steps [][][]builder.Value // on tensor cores, where it fits in registers
}

// Hold prepares the first depth columns of a, which must not change, for [Product.MultiplyHeld].
func (p *Product) Hold(a Tile, depth int) Held {
	h := Held{view: a, depth: depth}
	if p.mmaRows > 0 {
		h.steps = kernels.Unroll(depth/p.Depth, func(i int) [][]builder.Value { return p.widen(p.readLeft(a, i*p.Depth)) })
	}
	return h
}

// MultiplyHeld is [Product.Multiply] with fewer reads of shared memory.
func (p *Product) MultiplyHeld(a Held, b Tile) {
	if a.steps == nil {
		p.Multiply(a.view, b, a.depth)
	}
	for i, left := range a.steps {
		p.Add(Factors{left, p.readRight(b, i*p.Depth)})
	}
}

// Clear sets the sums to zero.
func (p *Product) Clear() {
	for _, sum := range slices.Concat(p.Sums...) {
		sum.Set(0)
	}
}

// FactorsVar carries [Factors] around a loop, so that they are read a turn ahead.
type FactorsVar struct{ left, right [][]builder.Var }

// Carry declares a variable that starts as f.
func (p *Product) Carry(f Factors) FactorsVar {
	declare := func(v builder.Value) builder.Var { return p.k.Var(v.Type(), v) }
	return FactorsVar{mapLines(f.left, declare), mapLines(f.right, declare)}
}

// Get returns the variable's present value.
func (v FactorsVar) Get() Factors {
	return Factors{mapLines(v.left, builder.Var.Get), mapLines(v.right, builder.Var.Get)}
}

// Set changes the variable to f.
func (v FactorsVar) Set(f Factors) {
	kernels.Set(slices.Concat(v.left...), slices.Concat(f.left...))
	kernels.Set(slices.Concat(v.right...), slices.Concat(f.right...))
}

func mapLines[From, To any](lines [][]From, f func(From) To) [][]To {
	return kernels.Unroll(len(lines), func(i int) []To {
		return kernels.Unroll(len(lines[i]), func(d int) To { return f(lines[i][d]) })
	})
}
