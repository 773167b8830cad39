package krylov_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/seeded"
	"github.com/ptxla/ptxla/krylov"
	"github.com/ptxla/ptxla/sparse"
)

func TestMain(m *testing.M) { seeded.Main(m, 12) }

type solver[T blas.Number] func(*device.Stream, krylov.Operator[T], device.Matrix[T], device.Matrix[T], ...krylov.Option) (krylov.Result, error)

type method[T blas.Number] struct {
	name  string
	solve solver[T]
}

func methods[T blas.Number]() []method[T] {
	return []method[T]{{"CG", krylov.CG[T]}, {"BiCGSTAB", krylov.BiCGSTAB[T]}, {"GMRES", krylov.GMRES[T]}}
}

func eachMethod[T blas.Number](t *testing.T, test func(t *testing.T, m method[T])) {
	for _, m := range methods[T]() {
		t.Run(m.name, func(t *testing.T) { test(t, m) })
	}
}

// triplets is a sparse matrix on the host.
type triplets[T blas.Number] struct {
	n          int
	rows, cols []int
	values     []T
}

func (a *triplets[T]) add(i, j int, v complex128) {
	a.rows, a.cols, a.values = append(a.rows, i), append(a.cols, j), append(a.values, dt.As[T](v))
}

func fromRows[T blas.Number](rows ...[]float64) triplets[T] {
	a := triplets[T]{n: len(rows)}
	for i, row := range rows {
		for j, v := range row {
			if v != 0 {
				a.add(i, j, complex(v, 0))
			}
		}
	}
	return a
}

// mesh returns a diagonally dominant matrix on a grid of that width, times size. Without wind it is Hermitian and positive definite.
func mesh[T blas.Number](n, width int, wind, size float64) triplets[T] {
	a, random := triplets[T]{n: n}, dt.Random[complex128](uint64(n), 3*n)
	for i := range n {
		a.add(i, i, complex(size, 0)*complex(6+math.Abs(real(random[3*i]))*4, wind))
		for axis, j := range []int{i - 1, i - width} {
			if link := random[3*i+1+axis] * complex(size, 0); j >= 0 {
				a.add(i, j, link*complex(1+wind, 0))
				a.add(j, i, cmplx.Conj(link)*complex(1-wind, 0))
			}
		}
	}
	return a
}

// meshFor returns a mesh that the method can solve, and that needs all of its generality.
func meshFor[T blas.Number](m method[T], n, width int, size float64) triplets[T] {
	if m.name == "CG" {
		return mesh[T](n, width, 0, size)
	}
	return mesh[T](n, width, 0.5, size)
}

func (a triplets[T]) csr(t testing.TB, s *device.Stream) *sparse.CSR[T] {
	return dt.Must(sparse.UploadTriplets(s, a.n, a.n, a.rows, a.cols, a.values))(t)
}

func (a triplets[T]) dense(t testing.TB, s *device.Stream) krylov.Operator[T] {
	data := make([]T, a.n*a.n)
	for e, v := range a.values {
		data[a.rows[e]*a.n+a.cols[e]] += v
	}
	return krylov.Dense(dt.Place(t, s, dt.ColumnMajor, data, 1, a.n, a.n).Matrix)
}

// residuals returns ‖b - A·x‖ / ‖b‖ for each system, in double precision.
func (a triplets[T]) residuals(b, x dt.Host[T]) (all []float64) {
	for system := range x.Shape[0] * x.Shape[2] {
		member, col, r := system/x.Shape[2], system%x.Shape[2], make([]complex128, a.n)
		var normR, normB float64
		for e, v := range a.values {
			r[a.rows[e]] += dt.As[complex128](v) * dt.As[complex128](x.At(member, a.cols[e], col))
		}
		for i := range r {
			normR, normB = math.Hypot(normR, cmplx.Abs(dt.As[complex128](b.At(member, i, col))-r[i])), math.Hypot(normB, dt.Abs(b.At(member, i, col)))
		}
		all = append(all, normR/normB)
	}
	return all
}

// run solves from a first guess, and checks that b and all padding are left alone.
func (m method[T]) run(t testing.TB, s *device.Stream, layout dt.Layout, a krylov.Operator[T], b, guess dt.Host[T], options ...krylov.Option) (dt.Host[T], krylov.Result, error) {
	t.Helper()
	right, left := dt.Place(t, s, layout, b.Data, b.Shape[0], b.Shape[1], b.Shape[2]), dt.Place(t, s, layout, guess.Data, guess.Shape[0], guess.Shape[1], guess.Shape[2])
	result, err := m.solve(s, a, right.Matrix, left.Matrix, options...)
	dt.WantClose(t, right.Result(t), b.Data, 0)
	return dt.Host[T]{Shape: guess.Shape, Data: left.Result(t)}, result, err
}

func zerosLike[T blas.Number](b dt.Host[T]) dt.Host[T] {
	return dt.Host[T]{Shape: b.Shape, Data: make([]T, len(b.Data))}
}

func column[T blas.Number](values ...T) dt.Host[T] {
	return dt.Host[T]{Shape: dt.Shape{1, len(values), 1}, Data: values}
}

func defaultTolerance[T blas.Number]() float64 {
	if device.TypeOf[T]().IsDouble() {
		return 1e-8
	}
	return 1e-5
}

// wantHonest checks that the result has the true residuals of x.
func wantHonest[T blas.Number](t testing.TB, a triplets[T], b, x dt.Host[T], result krylov.Result) {
	t.Helper()
	want := a.residuals(b, x)
	if len(result.Residuals) != len(want) || result.Residual != slices.Max(result.Residuals) {
		t.Fatalf("the result is %+v, for %d systems", result, len(want))
	}
	for i, residual := range want {
		dt.WantSmall(t, fmt.Sprintf("the error of residual %d, which is %g", i, residual), math.Abs(result.Residuals[i]-residual)/(1e-4*residual+dt.Epsilon[T]()/4))
	}
}

func wantSolved[T blas.Number](t testing.TB, s *device.Stream, m method[T], layout dt.Layout, a triplets[T], op krylov.Operator[T], b, guess dt.Host[T], options ...krylov.Option) krylov.Result {
	t.Helper()
	x, result, err := m.run(t, s, layout, op, b, guess, options...)
	dt.Check(t, err)
	wantHonest(t, a, b, x, result)
	if result.Residual > defaultTolerance[T]() {
		t.Fatalf("the residual is %g", result.Residual)
	}
	return result
}

func TestEveryOperatorAndPreconditioner(t *testing.T) {
	dt.Four(t, testOperators[float32], testOperators[float64], testOperators[complex64], testOperators[complex128])
}

// testOperators also checks that it does not matter who applies an operator, and that each preconditioner helps.
func testOperators[T blas.Number](t *testing.T) {
	const n = 45
	s := dt.Stream(t)
	eachMethod(t, func(t *testing.T, m method[T]) {
		a, b := meshFor(m, n, 5, 1), dt.RandomHost[T](1, dt.Shape{1, n, 1})
		csr, dense := a.csr(t, s), a.dense(t, s)
		iterations := func(op krylov.Operator[T], options ...krylov.Option) int {
			return wantSolved(t, s, m, dt.Scattered, a, op, b, zerosLike(b), append(options, krylov.Restart(7))...).Iterations
		}
		jacobi, factors := dt.Must(krylov.Jacobi(s, dense))(t), dt.Must(krylov.ILU0(s, csr))(t)
		if m.name == "CG" {
			factors = dt.Must(krylov.IC0(s, csr, 0))(t)
		}
		plain, diagonal := iterations(csr), iterations(csr, krylov.PreconditionedBy(jacobi))
		for _, c := range []struct{ got, want int }{
			{iterations(dense), plain},
			{iterations(krylov.Func[T](csr.Apply), krylov.PreconditionedBy(jacobi)), diagonal},
			{iterations(csr, krylov.PreconditionedBy(krylov.Func[T](jacobi.Apply))), diagonal},
		} {
			if c.got < c.want-1 || c.got > c.want+1 {
				t.Errorf("%d iterations with an operator of the host's, and %d with the kernel's own", c.got, c.want)
			}
		}
		blocks := iterations(dense, krylov.PreconditionedBy(dt.Must(krylov.BlockJacobi(s, csr, 25))(t)))
		if incomplete := iterations(csr, krylov.PreconditionedBy(factors)); diagonal > plain || blocks >= diagonal || incomplete >= diagonal {
			t.Errorf("the iterations are %d, with Jacobi %d, with blocks %d and with incomplete factors %d", plain, diagonal, blocks, incomplete)
		}
	})
}

func TestKrylovSpaceIsExhausted(t *testing.T) {
	dt.Four(t, testExhausted[float32], testExhausted[float64], testExhausted[complex64], testExhausted[complex128])
}

// In exact arithmetic each method ends within n iterations. One with a wrong coefficient, such as by a dropped conjugate, may still converge, but not so soon.
func testExhausted[T blas.Number](t *testing.T) {
	const n = 3
	s := dt.Stream(t)
	eachMethod(t, func(t *testing.T, m method[T]) {
		a, b := meshFor(m, n, 2, 1), dt.RandomHost[T](2, dt.Shape{1, n, 1})
		wantSolved(t, s, m, dt.Packed, a, a.csr(t, s), b, zerosLike(b), krylov.MaxIterations(n), krylov.Tolerance(20*dt.Epsilon[T]()))
	})
}

// The first iterate of BiCGSTAB has the least residual along A·s, so that residual is orthogonal to it.
func TestBiCGSTABMinimises(t *testing.T) {
	const n = 6
	s, a, b := dt.Stream(t), mesh[complex128](n, 2, 0.9, 1), dt.RandomHost[complex128](2, dt.Shape{1, n, 1})
	times := func(x []complex128) []complex128 {
		y := make([]complex128, n)
		for e, v := range a.values {
			y[a.rows[e]] += v * x[a.cols[e]]
		}
		return y
	}
	dot := func(x, y []complex128) (sum complex128) {
		for i := range x {
			sum += cmplx.Conj(x[i]) * y[i]
		}
		return sum
	}
	v, half, want := times(b.Data), make([]complex128, n), make([]complex128, n)
	alpha := dot(b.Data, b.Data) / dot(b.Data, v)
	for i := range half {
		half[i] = b.Data[i] - alpha*v[i]
	}
	omega := dot(times(half), half) / dot(times(half), times(half))
	for i := range want {
		want[i] = alpha*b.Data[i] + omega*half[i]
	}
	x, _, _ := methods[complex128]()[1].run(t, s, dt.Packed, a.csr(t, s), b, zerosLike(b), krylov.MaxIterations(1))
	dt.WantClose(t, x.Data, want, 1e-13)
}

func TestManyBlocksAndSystems(t *testing.T) {
	s := dt.SmallStream(t)
	eachMethod(t, func(t *testing.T, m method[float32]) {
		for i, shape := range dt.Sizes([]dt.Shape{{1, 1100, 2}, {5, 4, 2}}, dt.Shape{7, 300, 5}, dt.Shape{1, 700_001, 1}, dt.Shape{1, 100_000, 3}) {
			a, b := meshFor(m, shape[1], 3, 1), dt.RandomHost[float32](1, shape)
			csr, guess := a.csr(t, s), dt.RandomHost[float32](2, shape)
			wantSolved(t, s, m, dt.Layouts[i], a, csr, b, guess, krylov.Restart(9))
			if dt.Large() {
				wantSolved(t, s, m, dt.Layouts[i], a, krylov.Func[float32](csr.Apply), b, guess, krylov.Restart(9))
			}
		}
	})
}

// The last row is too long for one tile.
func TestArrow(t *testing.T) {
	const n = 2200
	s, a := dt.SmallStream(t), triplets[float32]{n: n}
	for i := range n - 1 {
		a.add(i, i, 2)
		a.add(i, n-1, 0.01)
		a.add(n-1, i, 0.01)
	}
	a.add(n-1, n-1, 3)
	b := dt.RandomHost[float32](1, dt.Shape{1, n, 2})
	wantSolved(t, s, methods[float32]()[0], dt.Packed, a, a.csr(t, s), b, zerosLike(b))
}

func TestAnyScale(t *testing.T) {
	dt.Both(t, testScales[float32](1e30), testScales[complex128](1e300))
}

func testScales[T blas.Number](huge float64) func(*testing.T) {
	return func(t *testing.T) {
		const n = 12
		s := dt.Stream(t)
		eachMethod(t, func(t *testing.T, m method[T]) {
			for i, sizes := range [][2]float64{{1, 1e-10}, {huge, huge}, {1 / huge, 1}, {huge, 1}, {1 / huge, 1 / huge}} {
				a, b := meshFor(m, n, 3, sizes[0]), dt.RandomHost[T](1, dt.Shape{1, n, 1})
				for j := range b.Data {
					b.Data[j] *= dt.As[T](sizes[1])
				}
				csr := a.csr(t, s)
				var options []krylov.Option
				if i > 2 {
					options = append(options, krylov.PreconditionedBy(dt.Must(krylov.Jacobi(s, csr))(t)))
				}
				wantSolved(t, s, m, dt.Packed, a, csr, b, zerosLike(b), append(options, krylov.MaxIterations(n+2))...)
			}
		})
	}
}

func TestProperties(t *testing.T) {
	dt.Properties{"f64": anySystem[float64], "c64": anySystem[complex64]}.Check(t)
}

// anySystem stops after any number of iterations, and wants the result to tell the truth.
func anySystem[T blas.Number](c *dt.Case) {
	m, n := dt.OneOf(c, "method", methods[T]()...), c.Int("order", 1, 70)
	shape := dt.Shape{c.Int("batch", 1, 2), n, c.Int("columns", 1, 2)}
	a, b := meshFor(m, n, c.Int("width", 2, 9), 1), dt.Values[T](c, "b", shape)
	csr := a.csr(c, c.Stream)
	c.Own(csr)
	options := []krylov.Option{krylov.MaxIterations(c.Int("limit", 0, 12)), krylov.Restart(c.Int("restart", 1, 9))}
	if size := c.Int("size of the blocks", 0, 3); size > 0 {
		blocks := dt.Must(krylov.BlockJacobi(c.Stream, csr, size))(c)
		c.Own(blocks)
		options = append(options, krylov.PreconditionedBy(blocks))
	}
	x := dt.InOut(c, "x", dt.Values[T](c, "first guess", shape))
	result, err := m.solve(c.Stream, dt.OneOf[krylov.Operator[T]](c, "operator", csr, krylov.Func[T](csr.Apply)), dt.Input(c, "b", b), x.Matrix, options...)
	wantHonest(c, a, b, x.Host(), result)
	if (err == nil) != (result.Residual <= defaultTolerance[T]()) {
		c.Fatalf("the residual is %g, and the error %v", result.Residual, err)
	}
}
