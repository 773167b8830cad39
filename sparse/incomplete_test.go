package sparse

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// factored returns a's factors, its plan for L, and info.
func factored[T Number](t *testing.T, s *device.Stream, a *CSR[T]) (*CSR[T], *Plan[T], int32) {
	t.Helper()
	lu, info := dt.Must(a.Clone(s))(t), dt.Must(device.Upload(s, []int32{-5}))(t)
	lower := planFor(t, s, flags{Lower, NoTrans, Unit}, a)
	dt.Check(t, errors.Join(ILU0(s, lower, lu, info), lower.Update(s, lu)))
	return lu, lower, dt.Must(device.Download(s, info))(t)[0]
}

func TestILU0(t *testing.T) {
	dt.Four(t, testILU0[float32], testILU0[float64], testILU0[complex64], testILU0[complex128])
}

// patternsToFactor have light entries with few terms and many, heavy ones, and chains.
func patternsToFactor() []host {
	random := func(n, length int) host { return scattered(n, func(int) int { return length }) }
	halfFull := func(n int) host {
		return scattered(n, func(i int) int { return max(1, i/(n-3)*n) })
	}
	patterns := []host{
		grid(12, 9).withUpper(grid(12, 9)), random(70, 9).withUpper(offsets(70, 1, 2, 9)), random(30, 90).withUpper(random(30, 80)),
		arrow(300).withUpper(arrow(300)), halfFull(500).withUpper(halfFull(501)[:500]),
		offsets(1100, 1).withUpper(offsets(1100, 1)), offsets(40, 1).withUpper(offsets(40, 3)),
		offsets(70, 1, 69).withUpper(offsets(70, 1, 60)), offsets(70, 1, 50).withUpper(offsets(70, 1, 49, 50)), // a chain, and then more
	}
	if dt.Large() {
		patterns = append(patterns, grid(300, 200).withUpper(grid(300, 200)), random(1500, 60).withUpper(random(1500, 50)), random(600, 3000).withUpper(random(600, 2000)),
			arrow(5000).withUpper(offsets(5000, 1)), halfFull(20_000).withUpper(halfFull(20_001)[:20_000]), offsets(300_000, 1).withUpper(offsets(300_000, 1)))
	}
	return patterns
}

func testILU0[T Number](t *testing.T) {
	s := stream(t)
	for _, h := range patternsToFactor() {
		a := put[T](t, s, dominant(h), len(h))
		lu, _, info := factored(t, s, a)
		if info != 0 {
			t.Fatalf("info is %d", info)
		}
		wantIncompleteFactors[T](t, fetch(t, s, a), fetch(t, s, lu))
	}
}

func TestIC0(t *testing.T) {
	dt.Four(t, testIC0[float32], testIC0[float64], testIC0[complex64], testIC0[complex128])
}

func testIC0[T Number](t *testing.T) {
	s := stream(t)
	for i, h := range patternsToFactor() {
		a, shift := put[T](t, s, dominant(h), len(h)), float64(i%2)/8
		l, info := choleskyOf(t, s, a, shift)
		if info != 0 {
			t.Fatalf("info is %d", info)
		}
		wantIncompleteCholesky[T](t, fetch(t, s, a), shift, fetch(t, s, l))
	}
}

func choleskyOf[T Number](t *testing.T, s *device.Stream, a *CSR[T], shift float64) (*CSR[T], int32) {
	t.Helper()
	l, info := dt.Must(a.Clone(s))(t), dt.Must(device.Upload(s, []int32{-5}))(t)
	dt.Check(t, IC0(s, planFor(t, s, flags{Lower, NoTrans, Unit}, a), shift, l, info))
	return l, dt.Must(device.Download(s, info))(t)[0]
}

// dominant adds to h's diagonal, so that the Hermitian matrix of its lower triangle is diagonally dominant.
func dominant(h host) host {
	sums := make([]float64, len(h))
	for i, row := range h {
		for _, e := range row {
			if e.col < i {
				sums[i], sums[e.col] = sums[i]+cmplx.Abs(e.value), sums[e.col]+cmplx.Abs(e.value)
			}
		}
	}
	for i := range h {
		h[i] = append(h[i], entry{i, complex(sums[i], 0)})
	}
	return h
}

// wantIncompleteFactors checks that L·U is A wherever A has an entry.
func wantIncompleteFactors[T Number](t testing.TB, a, factors host) {
	t.Helper()
	l, _ := factors.operator(flags{Lower, NoTrans, Unit})
	u, _ := factors.operator(flags{Upper, NoTrans, NonUnit})
	wantProductAtEntries[T](t, l, u, a)
}

// wantIncompleteCholesky checks L·Lᴴ in the same way, and that L's diagonal is positive and the upper triangle is as it was.
func wantIncompleteCholesky[T Number](t testing.TB, a host, shift float64, factor host) {
	t.Helper()
	want, _ := a.operator(plainLower)
	l, _ := factor.operator(plainLower)
	for i, row := range want {
		diagonal, pivot := &row[len(row)-1].value, l[i][len(row)-1].value
		*diagonal = complex(real(*diagonal)*(1+shift), 0)
		if imag(pivot) != 0 || real(pivot) <= 0 {
			t.Fatalf("pivot %d is %v", i, pivot)
		}
	}
	wantProductAtEntries[T](t, l, l.op(ConjTrans, len(l)), want)
	before, _ := a.operator(flags{Upper, NoTrans, Unit})
	after, _ := factor.operator(flags{Upper, NoTrans, Unit})
	wantEntries(t, after, before)
}

func wantProductAtEntries[T Number](t testing.TB, l, u, want host) {
	t.Helper()
	worst, sum, size := 0.0, make([]complex128, len(want)), make([]float64, len(want))
	for i, row := range want {
		for _, e := range row {
			sum[e.col], size[e.col] = 0, 0
		}
		for _, left := range l[i] {
			for _, right := range u[left.col] {
				term := left.value * right.value
				sum[right.col] += term
				size[right.col] += math.Abs(real(term)) + math.Abs(imag(term))
			}
		}
		for _, e := range row {
			worst = max(worst, cmplx.Abs(sum[e.col]-e.value)/size[e.col]/dt.Epsilon[T]())
		}
	}
	dt.WantSmall(t, "L·U - A", worst)
}

// Each term is less than half a unit in the last place of the diagonal that it is taken from.
func TestILU0KeepsManySmallTerms(t *testing.T) {
	t.Parallel()
	const n = 200
	s, h := stream(t), arrow(n).withUpper(arrow(n)).mapped(func(complex128) complex128 { return 0x1p-12 })
	for i, row := range h {
		h[i] = append(row, entry{i, 1.5})
	}
	a := put[float32](t, s, h, n)
	lu, _, _ := factored(t, s, a)
	wantIncompleteFactors[float32](t, fetch(t, s, a), fetch(t, s, lu))
}

func TestIC0NamesTheRowWhereItBreaksDown(t *testing.T) {
	dt.Four(t, testIC0Breakdown[float32], testIC0Breakdown[float64], testIC0Breakdown[complex64], testIC0Breakdown[complex128])
}

func testIC0Breakdown[T Number](t *testing.T) {
	s, nan := stream(t), cmplx.NaN()
	definite := host{{{0, 3}, {1, -2}, {3, 2}}, {{0, -2}, {1, 3}, {2, -2}}, {{1, -2}, {2, 3}, {3, -2}}, {{0, 2}, {2, -2}, {3, 3}}}
	for _, c := range []struct {
		h    host
		want int32
	}{
		{definite, 4},
		{host{{{0, -1}}, {{1, -2}}}, 1},
		{host{{{0, 1}}, {{0, 2}, {1, 4}}, {{1, 1}, {2, -1}}}, 2},
		{host{{{0, 1}}, {{1, 1}}, {{0, 1}, {2, nan}}}, 3},
		{host{{{0, 1}}, {{0, 1}}, {{0, 1}, {1, 1}, {2, 9}}}, 2},
		{host{{{0, 1}}, {{0, 1}}, {{1, 1}, {2, 9}}}, 2},
		{host{{{0, 1}}, {{1, 1}}, {{0, 1}, {2, 2}}, {{1, 2}, {3, 4}}}, 4},
		{host{{{0, 1}, {2, nan}}, {{1, 1}}, {{0, 1}, {2, 2}}}, 0},
	} {
		if _, info := choleskyOf(t, s, put[T](t, s, c.h, len(c.h)), 0); info != c.want {
			t.Errorf("%v: info is %d, want %d", c.h, info, c.want)
		}
	}
	l, info := choleskyOf(t, s, put[T](t, s, definite, 4), 0.25)
	if info != 0 {
		t.Errorf("with a shift, info is %d", info)
	}
	wantIncompleteCholesky[T](t, definite, 0.25, fetch(t, s, l))
}

// tridiagonal has row i's three values from a function.
func tridiagonal(n int, values func(i int) [3]complex128) host {
	h := make(host, n)
	for i := range h {
		for k, v := range values(i) {
			if col := i + k - 1; col >= 0 && col < n {
				h[i] = append(h[i], entry{col, v})
			}
		}
	}
	return h
}

func TestILU0OfHardChains(t *testing.T) {
	dt.Four(t, testHardChains[float32], testHardChains[float64], testHardChains[complex64], testHardChains[complex128])
}

func testHardChains[T Number](t *testing.T) {
	s, r := stream(t), dt.Random[complex128](1, 300)
	for _, n := range dt.Sizes([]int{100}, 100_000) {
		for _, values := range []func(i int) [3]complex128{
			func(int) [3]complex128 { return [3]complex128{-1, 2, -1} },
			func(i int) [3]complex128 { return [3]complex128(r[i%99*3:]) }, // pivots of every size and sign
			func(i int) [3]complex128 {
				scale := complex(math.Ldexp(1, i*i%101-50), 0)
				return [3]complex128{-scale, 3 * scale, scale * r[i%300]}
			},
			func(int) [3]complex128 { return [3]complex128{1e-9, 1e-20, 1e-9} }, // minors that leave the range
		} {
			a := put[T](t, s, tridiagonal(n, values), n)
			lu, _, info := factored(t, s, a)
			if info != 0 {
				t.Fatalf("info is %d", info)
			}
			wantIncompleteFactors[T](t, fetch(t, s, a), fetch(t, s, lu))
		}
	}

	// A rod with free ends is singular, which must show however long it is. What follows it needs nothing of it.
	const end = 1060
	h := tridiagonal(end+9, func(int) [3]complex128 { return [3]complex128{-30, 60, -30} })
	h[0][0].value, h[end][1].value, h[end], h[end+1] = 30, 30, h[end][:2], h[end+1][1:]
	lu, _, info := factored(t, s, put[T](t, s, h, len(h)))
	if pivot := fetch(t, s, lu)[end+2][1].value; info != end+1 || pivot != 45 {
		t.Errorf("info is %d and a later pivot %v, want %d and 45", info, pivot, end+1)
	}
}

func TestILU0SolvesWhenThereIsNoFill(t *testing.T) {
	t.Parallel()
	s, h := stream(t), offsets(100, 1, 2).withUpper(offsets(100, 1))
	lu, lower, _ := factored(t, s, put[float64](t, s, h, 100))
	b := dt.Random[float64](1, 100)
	wantProduct(t, h, solved(t, s, planFor(t, s, flags{Upper, NoTrans, NonUnit}, lu), solved(t, s, lower, b)), b, 1, 1)
}

// The dense row's diagonal has a term for every other row, and the last row waits for it.
func TestILU0OfADenseRowAndColumn(t *testing.T) {
	t.Parallel()
	s, n := stream(t), 4200
	if dt.Large() {
		n = 30_000_000
	}
	dense := int32(n - 2)
	rowPtr, colIdx, values, want := make([]int32, 1, n+1), make([]int32, 0, 3*n), make([]float64, 0, 3*n), make([]float64, 0, 3*n)
	add := func(col int32, value, factor float64) {
		colIdx, values, want = append(colIdx, col), append(values, value), append(want, factor)
	}
	endRow := func() { rowPtr = append(rowPtr, int32(len(colIdx))) }
	for i := range dense {
		add(i, 2, 2)
		add(dense, 1, 1)
		endRow()
	}
	for j := range dense {
		add(j, 1, 0.5)
	}
	add(dense, float64(dense)/2+4, 4)
	add(dense+1, 1, 1)
	endRow()
	add(dense, 1, 0.25)
	add(dense+1, 2, 1.75)
	endRow()

	lu, _, info := factored(t, s, dt.Must(UploadCSR(s, n, n, rowPtr, colIdx, values))(t))
	if info != 0 {
		t.Errorf("info is %d", info)
	}
	if got := dt.Must(device.Download(s, lu.Values()))(t); !slices.Equal(got, want) { // which is quick
		dt.WantClose(t, got, want, 0)
	}
}

func TestILU0BadPivots(t *testing.T) {
	t.Parallel()
	s := stream(t)
	for want, h := range map[int32]host{
		1: {{{1, 1}}, {{0, 1}, {1, 1}}, {{2, 0}}},
		2: {{{0, 1}, {1, 2}}, {{0, 2}, {1, 4}}, {{2, 0}}},
		3: {{{0, 1}}, {{1, 1}}, nil},
	} {
		for _, h := range []host{h, append(h, []entry{{0, 1}, {3, 1}}), append(h[:3:3], slices.Repeat(host{{{0, 1}, {3, 1}}}, 3)...)} { // all, most and half of it is a chain
			if _, _, info := factored(t, s, put[float32](t, s, h, len(h))); info != want {
				t.Errorf("%v: info is %d, want %d", h, info, want)
			}
		}
	}
}

// The rows below an empty first row do not need it, and get the factors that they would have below a 1.
func TestIncompleteFactorsBelowAnEmptyRow(t *testing.T) {
	t.Parallel()
	s := stream(t)
	for name, factor := range map[string]func(*CSR[float64]) (*CSR[float64], int32){
		"IC0": func(a *CSR[float64]) (*CSR[float64], int32) { return choleskyOf(t, s, a, 0) },
		"ILU0": func(a *CSR[float64]) (*CSR[float64], int32) {
			lu, _, info := factored(t, s, a)
			return lu, info
		},
	} {
		// Many empty rows go to the general kernel, and the others to that for chains.
		for _, rest := range []host{nil, make(host, 2), make(host, 100), {{{1, 4}, {2, 2}}, {{1, 2}, {2, 5}}}} {
			got, info := factor(put[float64](t, s, append(host{nil}, rest...), 1+len(rest)))
			want, _ := factor(put[float64](t, s, append(host{{{0, 1}}}, rest...), 1+len(rest)))
			if info != 1 {
				t.Errorf("%s of order %d: info is %d, want 1", name, 1+len(rest), info)
			}
			wantEntries(t, fetch(t, s, got)[1:], fetch(t, s, want)[1:])
		}
	}
}

func TestILU0Errors(t *testing.T) {
	t.Parallel()
	s, h := stream(t), offsets(4, 1)
	a, info := put[float64](t, s, h, 4), dt.Must(device.New[int32](s, 2))(t)
	lower, one := planFor(t, s, plainLower, a), info.Row(0)
	dt.WantError(t, ILU0(s, lower, a, info), "sparse.ILU0", "info (2×1) must be 1×1")
	dt.WantError(t, ILU0(s, planFor(t, s, flags{Upper, Trans, Unit}, a), a, one), "Lower and NoTrans")
	dt.WantError(t, ILU0(s, lower, put[float64](t, s, offsets(4, 2), 4), one), "another pattern")
	dt.WantError(t, ILU0(s, nil, a, one), "plan is nil")
	dt.WantError(t, IC0(s, lower, 0, a, info), "sparse.IC0", "info (2×1) must be 1×1")
	for _, shift := range []float64{-1, math.NaN(), math.Inf(1)} {
		dt.WantError(t, IC0(s, lower, shift, a, one), "sparse.IC0", "the shift is")
	}
	wantEntries(t, fetch(t, s, a), h)
}
