package sparse

import (
	"fmt"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/scalar"
)

var shared struct {
	once   sync.Once
	device *device.Device
}

// keepOpen hides a test's clean-up from [dt.Stream].
type keepOpen struct{ testing.TB }

func (keepOpen) Cleanup(func()) {}

// stream returns a new stream of a device that tests share, since an analysis loads a dozen kernels.
func stream(t testing.TB) *device.Stream {
	t.Helper()
	shared.once.Do(func() { shared.device = dt.Stream(keepOpen{t}).Device() })
	if shared.device == nil {
		t.Fatal("the shared device did not open")
	}
	return dt.Must(shared.device.NewStream())(t)
}

// host is a matrix as the tests see it: each row's entries, in any order.
type host [][]entry

type entry struct {
	col   int
	value complex128
}

// lowerWith returns a well-conditioned lower triangle whose row i has the columns that needs gives.
// The values are exact in complex64.
func lowerWith(n int, needs func(i int, random *rand.Rand) []int) host {
	h, random := make(host, n), rand.New(rand.NewPCG(uint64(n), 1))
	part := func() float32 { return 2*random.Float32() - 1 }
	for i := range h {
		cols := slices.DeleteFunc(needs(i, random), func(j int) bool { return j < 0 || j >= i })
		slices.Sort(cols)
		cols = slices.Compact(cols)
		h[i] = make([]entry, 0, len(cols)+1)
		for _, j := range cols {
			h[i] = append(h[i], entry{j, complex128(complex(part()/float32(len(cols)), part()/float32(2*len(cols))))})
		}
		h[i] = append(h[i], entry{i, complex128(complex(1+random.Float32(), part()))})
	}
	return h
}

func offsets(n int, back ...int) host {
	return lowerWith(n, func(i int, _ *rand.Rand) (cols []int) {
		for _, d := range back {
			cols = append(cols, i-d)
		}
		return cols
	})
}

func grid(width, height int) host {
	return lowerWith(width*height, func(i int, _ *rand.Rand) []int {
		if i%width == 0 {
			return []int{i - width}
		}
		return []int{i - width, i - 1}
	})
}

// scattered gives row i up to length(i) random columns.
func scattered(n int, length func(i int) int) host {
	return lowerWith(n, func(i int, random *rand.Rand) []int {
		cols := make([]int, length(i))
		for k := range cols {
			cols[k] = random.IntN(i + 1)
		}
		return cols
	})
}

// arrow is diagonal but for a full first column and two full rows at the end.
func arrow(n int) host {
	return lowerWith(n, func(i int, random *rand.Rand) []int {
		if i >= n-2 {
			return random.Perm(i)
		}
		return []int{0}
	})
}

func (h host) transposed(cols int) host {
	t := make(host, cols)
	for i, row := range h {
		for _, e := range row {
			t[e.col] = append(t[e.col], entry{i, e.value})
		}
	}
	return t
}

// mapped returns h with f of each value.
func (h host) mapped(f func(complex128) complex128) host {
	mapped := make(host, len(h))
	for i, row := range h {
		for _, e := range row {
			mapped[i] = append(mapped[i], entry{e.col, f(e.value)})
		}
	}
	return mapped
}

// op returns h, its transpose or its adjoint.
func (h host) op(trans Transpose, cols int) host {
	switch trans {
	case Trans:
		return h.transposed(cols)
	case ConjTrans:
		return h.transposed(cols).mapped(cmplx.Conj)
	}
	return h
}

// withUpper returns the sum of the lower triangle h and the transpose of other.
func (h host) withUpper(other host) host {
	sum := other.transposed(len(h))
	for i := range sum {
		sum[i] = append(sum[i], h[i]...)
	}
	return sum
}

// operator returns what a plan with these flags solves with, as a lower triangle or an upper one.
func (h host) operator(f flags) (op host, lower bool) {
	op = make(host, len(h))
	for i, row := range h {
		for _, e := range row {
			if e.col == i && f.diag == NonUnit || e.col != i && (e.col < i) == (f.uplo == Lower) {
				op[i] = append(op[i], e)
			}
		}
		if f.diag == Unit {
			op[i] = append(op[i], entry{i, 1})
		}
	}
	return op.op(f.trans, len(h)), (f.uplo == Lower) == (f.trans == NoTrans)
}

// inOrder yields the rows in the order of substitution.
func (h host) inOrder(lower bool) func(func(int, []entry) bool) {
	if lower {
		return slices.All(h)
	}
	return slices.Backward(h)
}

func (h host) levels(lower bool) (count int) {
	depth := make([]int, len(h))
	for i, row := range h.inOrder(lower) {
		deepest := 0
		for _, e := range row {
			deepest = max(deepest, depth[e.col])
		}
		depth[i] = deepest + 1
		count = max(count, depth[i])
	}
	return count
}

type flags struct {
	uplo  Uplo
	trans Transpose
	diag  Diag
}

var plainLower = flags{Lower, NoTrans, NonUnit}

func (f flags) String() string { return fmt.Sprintf("%c%c%c", f.uplo, f.trans, f.diag) }

func allFlags() (all []flags) {
	for _, uplo := range []Uplo{Lower, Upper} {
		for _, trans := range []Transpose{NoTrans, Trans, ConjTrans} {
			all = append(all, flags{uplo, trans, NonUnit}, flags{uplo, trans, Unit})
		}
	}
	return all
}

func wide[T Number](v T) complex128 { return scalar.Wide(v) }

// put uploads h, and rounds it in place to what the device has: for a real T, its real part.
func put[T Number](t testing.TB, s *device.Stream, h host, cols int) *CSR[T] {
	t.Helper()
	rowPtr, colIdx, values := []int32{0}, []int32(nil), []T(nil)
	for _, row := range h {
		for k, e := range row {
			colIdx, values = append(colIdx, int32(e.col)), append(values, scalar.From[T](e.value))
			row[k].value = wide(values[len(values)-1])
		}
		rowPtr = append(rowPtr, int32(len(colIdx)))
	}
	return dt.Must(UploadCSR(s, len(h), cols, rowPtr, colIdx, values))(t)
}

func fetch[T Number](t testing.TB, s *device.Stream, a *CSR[T]) host {
	t.Helper()
	rowPtr, colIdx, values, err := DownloadCSR(s, a)
	dt.Check(t, err)
	h := make(host, a.Rows())
	for i := range h {
		for k := rowPtr[i]; k < rowPtr[i+1]; k++ {
			h[i] = append(h[i], entry{int(colIdx[k]), wide(values[k])})
		}
	}
	return h
}

func planFor[T Number](t testing.TB, s *device.Stream, f flags, a *CSR[T]) *Plan[T] {
	t.Helper()
	return dt.Must(Analyze(s, f.uplo, f.trans, f.diag, a))(t)
}

// solved returns the solution for the row-major b of the given shape.
func solved[T Number](t testing.TB, s *device.Stream, p *Plan[T], b []T, shape ...int) []T {
	t.Helper()
	x := dt.Must(device.Upload(s, b, shape...))(t)
	dt.Check(t, p.Solve(s, x))
	solution := dt.Must(device.Download(s, x))(t)
	dt.Check(t, x.Free())
	return solution
}

// wantProduct checks that h·x = b, for a batch of row-major x and b, to within
// rounding in each row's own terms.
func wantProduct[T Number](t testing.TB, h host, x, b []T, batch, cols int) {
	t.Helper()
	worst := 0.0
	for member := range batch {
		x, b := x[member*len(x)/batch:], b[member*len(b)/batch:]
		for i, row := range h {
			for c := range cols {
				rest, lost := wide(b[i*cols+c]), 0i
				size := cmplx.Abs(rest)
				for _, e := range row {
					term := e.value * wide(x[e.col*cols+c])
					next := rest - (term + lost) // Kahan's sum: a long row's plain one is worse than the device's
					rest, lost, size = next, (next-rest)+(term+lost), size+cmplx.Abs(term)
				}
				if rest != 0 {
					worst = max(worst, cmplx.Abs(rest)/size/dt.Epsilon[T]())
				}
			}
		}
	}
	dt.WantSmall(t, "residual", worst)
}

// wantSolves checks a plan's levels, and its solution of a random system.
func wantSolves[T Number](t testing.TB, s *device.Stream, p *Plan[T], h host, f flags, cols int) {
	t.Helper()
	op, lower := h.operator(f)
	if want := op.levels(lower); p.Levels() != want {
		t.Errorf("%v: %d levels, want %d", f, p.Levels(), want)
	}
	b := dt.Random[T](7, len(h)*cols)
	wantProduct(t, op, solved(t, s, p, b, len(h), cols), b, 1, cols)
}
