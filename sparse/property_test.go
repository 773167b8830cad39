package sparse

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/internal/seeded"
	"github.com/ptxla/ptxla/mtx"
)

func TestMain(m *testing.M) { seeded.Main(m, 60) }

func TestProperties(t *testing.T) {
	dt.Four(t, properties[float32]().Check, properties[float64]().Check, properties[complex64]().Check, properties[complex128]().Check)
}

func properties[T Number]() dt.Properties {
	return dt.Properties{"CSR": anyCSR[T], "SpMV": anySpMV[T], "Plan": anyPlan[T], "ILU0": anyILU0[T], "IC0": anyIC0[T], "DiagonalBlocks": anyBlocks[T]}
}

// drawLengths draws how many entries each row gets: a number that varies, but for a few long rows.
func drawLengths(c *dt.Case, rows int) func(i int) int {
	usual, long := min(c.Size("usual length", 1500, rows), 40), c.Size("long length", 200)
	period := c.Int("rows to a long one", rows/3+1, 2*rows+1)
	return func(i int) int {
		if i%period == period-1 {
			return long
		}
		return usual - i*i%(usual+1)
	}
}

type (
	triplets = mtx.MatrixOf[complex128]
	triplet  = mtx.EntryOf[complex128]
)

// drawTriplets draws small integers in any order and with duplicates, whose sums are exact.
func drawTriplets[T Number](c *dt.Case) *triplets {
	m, random := &triplets{Rows: c.Size("rows", 300), Cols: c.Size("columns", 300)}, rand.New(rand.NewPCG(c.Seed("entries"), 0))
	length, digit := drawLengths(c, m.Rows), func() float64 { return float64(random.IntN(19) - 9) }
	for i := range m.Rows {
		for range length(i) * min(m.Cols, 1) {
			m.Entries = append(m.Entries, triplet{Row: i, Col: random.IntN(m.Cols), Value: wide(dt.As[T](complex(digit(), digit())))})
		}
	}
	random.Shuffle(len(m.Entries), func(i, j int) { m.Entries[i], m.Entries[j] = m.Entries[j], m.Entries[i] })
	return m
}

// assembled returns m with ascending columns and no duplicates.
func assembled(m *triplets) host {
	h, sums := make(host, m.Rows), map[int]complex128{}
	for _, e := range m.Entries {
		sums[e.Row*m.Cols+e.Col] += e.Value
	}
	for _, at := range slices.Sorted(maps.Keys(sums)) {
		h[at/m.Cols] = append(h[at/m.Cols], entry{at % m.Cols, sums[at]})
	}
	return h
}

func (h host) scaled(exponent int) host {
	return h.mapped(func(v complex128) complex128 { return v * complex(math.Ldexp(1, exponent), 0) })
}

// owned returns a function that unwraps a result, which lasts as long as the case.
func owned[V interface{ Free() error }](c *dt.Case) func(V, error) V {
	return func(v V, err error) V {
		c.Helper()
		dt.Check(c, err)
		c.Own(v)
		return v
	}
}

// uploadAs uploads m in a drawn way, and leaves its entries in the order of the upload.
func uploadAs[T Number, I Index](c *dt.Case, m *triplets) (*CSR[T], error) {
	form := dt.OneOf(c, "form", "triplets", "csr", "sorted csr", "file")
	switch form {
	case "file":
		return UploadMatrixMarketOf[T](c.Stream, m)
	case "csr":
		slices.SortStableFunc(m.Entries, func(a, b triplet) int { return a.Row - b.Row })
	case "sorted csr":
		slices.SortFunc(m.Entries, func(a, b triplet) int { return cmp.Or(a.Row-b.Row, a.Col-b.Col) })
	}
	rowPtr, rowIdx, colIdx, values := make([]I, m.Rows+1), []I{}, []I{}, []T{}
	for _, e := range m.Entries {
		rowIdx, colIdx, values = append(rowIdx, I(e.Row)), append(colIdx, I(e.Col)), append(values, dt.As[T](e.Value))
		rowPtr[e.Row+1]++
	}
	if form == "triplets" {
		return UploadTriplets(c.Stream, m.Rows, m.Cols, rowIdx, colIdx, values)
	}
	for i := range m.Rows {
		rowPtr[i+1] += rowPtr[i]
	}
	return UploadCSR(c.Stream, m.Rows, m.Cols, rowPtr, colIdx, values)
}

func anyCSR[T Number](c *dt.Case) {
	s, m, own := c.Stream, drawTriplets[T](c), owned[*CSR[T]](c)
	a := own([]func(*dt.Case, *triplets) (*CSR[T], error){uploadAs[T, int32], uploadAs[T, int64], uploadAs[T, int]}[c.Int("type of index", 0, 2)](c, m))
	clone, transpose, first := own(a.Clone(s)), own(a.Transpose(s)), assembled(m)
	if a.Cols() != m.Cols || transpose.Cols() != m.Rows {
		c.Fatalf("a is %v and its transpose %v, want %d×%d", a, transpose, m.Rows, m.Cols)
	}
	wantEntries(c, fetch(c, s, a), first)

	values := dt.Integers[T](c, "values", dt.Shape{1, len(m.Entries), 1}, -9, 9).Scaled(dt.DrawScale[T](c, "scale", 1))
	for k, v := range values.Data {
		m.Entries[k].Value = wide(v)
	}
	dt.Check(c, a.SetValues(s, dt.Input(c, "values", values)))
	wantEntries(c, fetch(c, s, a), assembled(m))
	wantEntries(c, fetch(c, s, clone), first)
	wantEntries(c, fetch(c, s, transpose), first.transposed(m.Cols))

	dt.Check(c, clone.SetValues(s, a.Values()))
	wantEntries(c, fetch(c, s, clone), assembled(m))
}

func drawColumns(c *dt.Case, rows int) (batch, cols int) {
	return dt.OneOf(c, "batch", 1, 1, 1, 1, 2, 2, 3, 0), dt.OneOf(c, "columns", 1, min(c.Size("several columns", 600, rows), 40))
}

func anySpMV[T Number](c *dt.Case) {
	m, trans := drawTriplets[T](c), lutest.DrawTranspose(c, "trans")
	h, aScale, xScale := assembled(m), dt.DrawScale[T](c, "scale of a", 2)[0], dt.DrawScale[T](c, "scale of x", 2)
	a, op, inner := put[T](c, c.Stream, h.scaled(aScale), m.Cols), h.op(trans, m.Cols), m.Cols
	c.Own(a)
	if trans != NoTrans {
		inner = m.Rows
	}
	batch, cols := drawColumns(c, len(op))
	alpha, beta, yScale := dt.OneOf(c, "alpha", 1, dt.As[T](-2+1i), 0.5, 0), dt.OneOf(c, "beta", 0, 1, dt.As[T](-3+2i)), xScale.Times(dt.Scale{aScale, aScale})
	x, before := dt.Integers[T](c, "x", dt.Shape{batch, inner, cols}, -9, 9), dt.Integers[T](c, "y", dt.Shape{batch, len(op), cols}, -9, 9)
	want := dt.Tabulate(before.Shape, func(member, i, j int) T {
		sum := beta * before.At(member, i, j)
		for _, e := range op[i] {
			sum += alpha * dt.As[T](e.value) * x.At(member, e.col, j)
		}
		return sum
	})
	y := dt.InOut(c, "y", dt.ReadUnlessZero(beta, before.Scaled(yScale)))
	dt.Check(c, SpMV(c.Stream, trans, alpha, a, dt.Input(c, "x", dt.ReadUnlessZero(alpha, x.Scaled(xScale))), beta, y.Matrix))
	dt.WantClose(c, y.Result(c), want.Scaled(yScale).Data, 0)
}

// drawSquare draws a well-conditioned matrix with one scattered triangle, and one that is banded.
func drawSquare(c *dt.Case, rows int) host {
	n, back := c.Size("n", rows), make([]int, c.Int("bands", 0, 4))
	for i := range back {
		back[i] = c.Size("offset", 40)
	}
	lower, upper := scattered(n, drawLengths(c, n)), offsets(n, back...)
	if c.Bool("the bands are below") {
		lower, upper = upper, lower
	}
	return lower.withUpper(upper)
}

func anyPlan[T Number](c *dt.Case) {
	s, h, f := c.Stream, drawSquare(c, 200), dt.OneOf(c, "flags", allFlags()...)
	a := put[T](c, s, h, len(h))
	c.Own(a)
	p := owned[*Plan[T]](c)(Analyze(s, f.uplo, f.trans, f.diag, a))
	if c.Bool("update") {
		exponent := -1 // a unit triangle must not outgrow its diagonal
		if f.diag == NonUnit {
			exponent = dt.DrawScale[T](c, "scale of a", 2)[0]
		}
		a = put[T](c, s, h.scaled(exponent), len(h))
		c.Own(a)
		dt.Check(c, p.Update(s, a))
	}
	dt.Check(c, p.Check(s))
	op, lower := fetch(c, s, a).operator(f)
	if want := op.levels(lower); p.Levels() != want {
		c.Fatalf("%d levels, want %d", p.Levels(), want)
	}
	batch, cols := drawColumns(c, len(h))
	b := dt.Values[T](c, "b", dt.Shape{batch, len(h), cols}).Scaled(dt.DrawScale[T](c, "scale of b", 2))
	x := dt.InOut(c, "b", b)
	dt.Check(c, p.Solve(s, x.Matrix))
	wantProduct(c, op, x.Result(c), b.Data, batch, cols)
}

func anyILU0[T Number](c *dt.Case) {
	s, h := c.Stream, drawSquare(c, 100).scaled(dt.DrawScale[T](c, "scale", 1)[0])
	a, info := put[T](c, s, h, len(h)), dt.Output[int32](c, "info", dt.Shape{1, 1, 1})
	c.Own(a)
	before, lower := fetch(c, s, a), owned[*Plan[T]](c)(Analyze(s, Lower, NoTrans, dt.OneOf(c, "diag", Unit, NonUnit), a))
	dt.Check(c, ILU0(s, lower, a, info.Matrix))
	dt.WantClose(c, info.Result(c), []int32{0}, 0)
	wantIncompleteFactors[T](c, before, fetch(c, s, a))
}

func anyIC0[T Number](c *dt.Case) {
	s, h, shift := c.Stream, dominant(drawSquare(c, 100)).scaled(dt.DrawScale[T](c, "scale", 1)[0]), dt.OneOf(c, "shift", 0, 0.25)
	a, info := put[T](c, s, h, len(h)), dt.Output[int32](c, "info", dt.Shape{1, 1, 1})
	c.Own(a)
	before, lower := fetch(c, s, a), owned[*Plan[T]](c)(Analyze(s, Lower, NoTrans, dt.OneOf(c, "diag", Unit, NonUnit), a))
	dt.Check(c, IC0(s, lower, shift, a, info.Matrix))
	dt.WantClose(c, info.Result(c), []int32{0}, 0)
	wantIncompleteCholesky[T](c, before, shift, fetch(c, s, a))
}

func anyBlocks[T Number](c *dt.Case) {
	s, m := c.Stream, drawTriplets[T](c)
	at := func(h host, i, j int) T {
		if k := slices.IndexFunc(h[i], func(e entry) bool { return e.col == j }); k >= 0 {
			return dt.As[T](h[i][k].value)
		}
		return 0
	}
	h, n := assembled(m), min(m.Rows, m.Cols)
	diagonal := dt.Output[T](c, "d", dt.Shape{1, n, 1})
	dt.Check(c, owned[*CSR[T]](c)(UploadMatrixMarketOf[T](s, m)).Diagonal(s, diagonal.Matrix))
	dt.WantClose(c, diagonal.Result(c), dt.Tabulate(dt.Shape{1, n, 1}, func(_, i, _ int) T { return at(h, i, i) }).Data, 0)

	m.Rows, m.Cols = max(m.Rows, m.Cols), max(m.Rows, m.Cols)
	h, size := assembled(m), c.Int("size", 1, 9)
	shape := dt.Shape{(m.Rows + size - 1) / size, size, size}
	blocks := dt.Output[T](c, "blocks", shape)
	dt.Check(c, owned[*CSR[T]](c)(UploadMatrixMarketOf[T](s, m)).DiagonalBlocks(s, blocks.Matrix))
	dt.WantClose(c, blocks.Result(c), dt.Tabulate(shape, func(member, i, j int) T {
		if row := member*size + i; row < m.Rows {
			return at(h, row, member*size+j)
		} else if i == j {
			return 1
		}
		return 0
	}).Data, 0)
}
