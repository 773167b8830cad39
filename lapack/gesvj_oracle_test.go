package lapack

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
)

// svdCall is a way to call Gesvj.
type svdCall struct {
	m, n          int
	jobU, jobVT   Vectors
	layout        dt.Layout
	large         bool // takes the path of members that are too large for a team
	recoversU     bool // takes the path of the largest members, if QR comes first
	preconditions bool // likewise
	sweeps        int  // if not 0, replaces the limit
}

func thinSVD(m, n int) svdCall {
	return svdCall{m: m, n: n, jobU: ThinVectors, jobVT: ThinVectors, layout: dt.Packed}
}

func (c svdCall) asLarge() svdCall {
	c.large = true
	return c
}

func (c svdCall) recoveringU() svdCall {
	c.recoversU = true
	return c
}

func (c svdCall) preconditioned() svdCall {
	c.preconditions = true
	return c
}

func (c svdCall) String() string {
	return fmt.Sprintf("%d×%d, jobs %d and %d, %s, large %t, recovers U %t, preconditions %t", c.m, c.n, c.jobU, c.jobVT, c.layout, c.large, c.recoversU, c.preconditions)
}

// svdCallPerPath returns a call for each path, and for a wide matrix.
func svdCallPerPath() []svdCall {
	return []svdCall{thinSVD(4, 3), thinSVD(7, 7), thinSVD(6, 20), thinSVD(21, 18), thinSVD(70, 17), thinSVD(68, 17).recoveringU(), thinSVD(20, 18).preconditioned(), thinSVD(5, 4).asLarge()}
}

// svdResult is a batch with what Gesvj made of it.
type svdResult[T dt.Number] struct {
	svdCall
	a, sigma, u, vt []T // sigma has no imaginary parts
	info            []int32
}

func callSVD[R Float, T dt.Number](s *device.Stream, c svdCall, a device.Matrix[T], sigma device.Matrix[R], u, vt device.Matrix[T], info device.Matrix[int32]) error {
	p := newSVD(launch.Card(s), c.jobU, c.jobVT, a, sigma, u, vt, info)
	p.sweeps, p.recoversU = cmp.Or(c.sweeps, p.sweeps), p.recoversU || c.recoversU
	p.preconditions = p.preconditions || c.preconditions
	switch {
	case c.large:
		return p.solveLarge(s, false)
	case c.sweeps > 0, c.recoversU, c.preconditions:
		return p.solve(s)
	}
	return GesvjOf(s, c.jobU, c.jobVT, a, sigma, u, vt, info)
}

func runSVD[T dt.Number](t *testing.T, s *device.Stream, c svdCall, data []T) svdResult[T] {
	t.Helper()
	if device.TypeOf[T]().IsDouble() {
		return runSVDOf[float64](t, s, c, data)
	}
	return runSVDOf[float32](t, s, c, data)
}

func runSVDOf[R Float, T dt.Number](t *testing.T, s *device.Stream, c svdCall, data []T) svdResult[T] {
	t.Helper()
	batch := len(data) / (c.m * c.n)
	output := func(rows, cols int) dt.Placed[T] {
		return dt.Place(t, s, c.layout, slices.Repeat([]T{7}, batch*rows*cols), batch, rows, cols)
	}
	k := min(c.m, c.n)
	a, sigma := dt.Place(t, s, c.layout, data, batch, c.m, c.n), dt.Place(t, s, c.layout, slices.Repeat([]R{7}, batch*k), batch, k, 1)
	u, vt := output(c.m, dt.Must(c.jobU.count("", c.m, c.n))(t)), output(dt.Must(c.jobVT.count("", c.n, c.m))(t), c.n)
	info := dt.Place(t, s, c.layout, slices.Repeat([]int32{7}, batch), batch, 1, 1)

	dt.Check(t, callSVD(s, c, a.Matrix, sigma.Matrix, u.Matrix, vt.Matrix, info.Matrix))
	dt.WantClose(t, a.Result(t), data, 0)
	return svdResult[T]{c, data, dt.Convert[T](sigma.Result(t)), u.Result(t), vt.Result(t), info.Result(t)}
}

// checkedSVD is runSVD with every member checked.
func checkedSVD[T dt.Number](t *testing.T, s *device.Stream, c svdCall, data []T) svdResult[T] {
	t.Helper()
	r := runSVD(t, s, c, data)
	for i := range r.info {
		r.member(i).check(t)
	}
	return r
}

func (r svdResult[T]) member(i int) svdResult[T] {
	part := func(all []T) []T { return all[i*len(all)/len(r.info) : (i+1)*len(all)/len(r.info)] }
	return svdResult[T]{r.svdCall, part(r.a), part(r.sigma), part(r.u), part(r.vt), r.info[i : i+1]}
}

func (r svdResult[T]) wantSameBits(t *testing.T, other svdResult[T]) {
	t.Helper()
	dt.WantClose(t, slices.Concat(r.sigma, r.u, r.vt), slices.Concat(other.sigma, other.u, other.vt), 0)
	dt.WantClose(t, r.info, other.info, 0)
}

// wantRepeated checks that every member of the batches has the bits of r's only one.
func (r svdResult[T]) wantRepeated(t *testing.T, s *device.Stream, sigma, u, vt device.Matrix[T]) {
	t.Helper()
	for i, got := range []device.Matrix[T]{sigma, u, vt} {
		dt.WantClose(t, dt.Must(device.Download(s, got))(t), slices.Repeat([][]T{r.sigma, r.u, r.vt}[i], got.Batch()), 0)
	}
}

// check holds one member to the contract, with the ratios of LAPACK's tests.
func (r svdResult[T]) check(t testing.TB) {
	t.Helper()
	k, unit := min(r.m, r.n), float64(max(r.m, r.n))*dt.Epsilon[T]()
	sigma := dt.Convert[float64](r.sigma)
	if r.info[0] != 0 || floats.HasNaN(sigma) || sigma[k-1] < 0 || !slices.IsSortedFunc(sigma, func(a, b float64) int { return cmp.Compare(b, a) }) {
		t.Fatalf("%v: info %d and values %v", r.svdCall, r.info[0], sigma)
	}
	var u, v mat.Matrix
	if r.jobU != NoVectors {
		u = dt.Dense(r.m, len(r.u)/r.m, r.u)
		r.checkVectors(t, "U", u, r.m < r.n)
	}
	if r.jobVT != NoVectors {
		v = dt.Dense(len(r.vt)/r.n, r.n, r.vt).T()
		r.checkVectors(t, "V", v, r.m >= r.n)
	}

	a, largest := dt.Dense(r.m, r.n, r.a), sigma[0]
	if largest == 0 {
		dt.WantClose(t, r.a, make([]T, len(r.a)), 0)
		return
	}
	a.Apply(func(_, _ int, x float64) float64 { return x / largest }, a)
	for i := range sigma {
		sigma[i] /= largest
	}
	if u == nil || v == nil {
		var reference mat.SVD
		reference.Factorize(a, mat.SVDNone)
		for i, want := range reference.Values(nil) {
			dt.WantSmall(t, fmt.Sprint(r.svdCall, ": values"), math.Abs(sigma[i/dt.Parts[T]()]-want)/unit)
		}
		return
	}
	var residual mat.Dense
	residual.Product(u, dt.DenseDiagonal[T](len(r.u)/r.m, len(r.vt)/r.n, sigma), v.T())
	residual.Sub(&residual, a)
	dt.WantSmall(t, fmt.Sprint(r.svdCall, ": residual"), mat.Norm(&residual, 1)/mat.Norm(a, 1)/unit)
}

func (r svdResult[T]) checkVectors(t testing.TB, name string, q mat.Matrix, signed bool) {
	t.Helper()
	rows, cols := q.Dims()
	var gram mat.Dense
	gram.Mul(q.T(), q)
	for j := range cols {
		gram.Set(j, j, gram.At(j, j)-1)
		column := mat.Col(nil, j, q)
		if floats.HasNaN(column) || signed && j%dt.Parts[T]() == 0 && !hasPositiveLeader(dt.FromDense[T](mat.NewVecDense(rows, column))) {
			t.Fatalf("%v: column %d of %s is %v", r.svdCall, j, name, column)
		}
	}
	dt.WantSmall(t, fmt.Sprint(r.svdCall, ": orthogonality of ", name), mat.Norm(&gram, 1)/float64(rows/dt.Parts[T]())/dt.Epsilon[T]())
}

// hasPositiveLeader reports whether an element of largest modulus is real and positive. Complex moduli are rounded.
func hasPositiveLeader[T dt.Number](column []T) bool {
	var largest, positive float64
	for _, z := range dt.Convert[complex128](column) {
		if largest = max(largest, dt.Abs(z)); imag(z) == 0 {
			positive = max(positive, real(z))
		}
	}
	return positive >= largest*(1-4*float64(dt.Parts[T]()-1)*dt.Epsilon[T]())
}

// tabulate returns the row-major matrix whose elements f gives, as [dt.Twisted] makes it complex.
func tabulate[T dt.Number](m, n int, f func(i, j int) float64) []T {
	a := make([]float64, m*n)
	for e := range a {
		a[e] = f(e/n, e%n)
	}
	return dt.Twisted[T](m, n, a)
}

// withSpectrum returns a matrix with random singular vectors whose value number i is value(i).
func withSpectrum[T dt.Number](m, n int, value func(i int) float64) []T {
	k := min(m, n)
	var a mat.Dense
	a.Product(dt.Orthonormal[T](1, m, k), dt.DenseDiagonal[T](k, k, kernels.Unroll(k, value)), dt.Orthonormal[T](2, n, k).T())
	return dt.FromDense[T](&a)
}

// byPrecision returns the first argument in single precision, and the second in double.
func byPrecision[T dt.Number](f32, f64 float64) float64 {
	if !device.TypeOf[T]().IsDouble() {
		return f32
	}
	return f64
}
