package stress

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

// otherTypeCalls are like [spreadCalls], in the types that have other mailbox slots and other tiles than float64.
var otherTypeCalls = slices.Concat(callsIn[float32, float32](), callsIn[float32, complex64](), callsIn[float64, complex128]())

// onGPU returns calls that the emulator has time for in only some of the tests.
func onGPU(calls []call) []call {
	if dt.OnGPU() {
		return calls
	}
	return nil
}

// callsIn returns the calls in type T, whose parts have type R.
func callsIn[R blas.Float, T blas.Number]() []call {
	t := device.TypeOf[T]()
	calls := []call{
		{"Potrf", "potrf", func(o *operands) func() error {
			a, info := converted[R, T](o, o.nearIdentity(size(70, 1000))), o.ints(1)
			return func() error { return lapack.Potrf(o.s, blas.Lower, a, info) }
		}},
		{"Heevx", "hetrd", func(o *operands) func() error {
			n := size(35, 400)
			a, w, info := converted[R, T](o, o.random(n, n)), converted[R, R](o, o.zeros(size(1, n))), o.ints(1)
			v := converted[R, T](o, o.zeros(n, w.Rows()))
			return func() error { return lapack.Heevx(o.s, blas.Lower, 0, w.Rows(), a, w, v, info) }
		}},
		{"Herk in parts", "sum", func(o *operands) func() error {
			a, c := converted[R, T](o, o.random(size(2048, 16384), 9)), converted[R, T](o, o.zeros(9, 9))
			return func() error { return blas.Herk(o.s, blas.Lower, blas.ConjTrans, 1, a, 0, c) }
		}},
	}
	if !t.IsDouble() { // spreadCalls has these in complex128
		calls = append(calls, call{"Trsv and Trsm", "trsm", func(o *operands) func() error {
			n := size(130, 1024)
			a, b := converted[R, T](o, o.nearIdentity(n)), converted[R, T](o, o.random(n, 33))
			return func() error {
				return errors.Join(blas.Trsv(o.s, blas.Lower, blas.ConjTrans, blas.NonUnit, a, b.Col(0)), blas.Trsm(o.s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, a, b))
			}
		}}, call{"Getrf", "strips", func(o *operands) func() error {
			n := size(12, 1000)
			a, piv, info := converted[R, T](o, o.random(size(520, 1000), n)), o.ints(n), o.ints(1)
			return func() error { return lapack.Getrf(o.s, a, piv, info) }
		}}, call{"Geqrf", "geqrf_strips", func(o *operands) func() error {
			n := size(40, 600)
			a, tau := converted[R, T](o, o.random(size(260, 600), n)), converted[R, T](o, o.zeros(n))
			return func() error { return lapack.Geqrf(o.s, a, tau) }
		}}, call{"Gesvj", "jacobi_blocks", func(o *operands) func() error {
			n := size(110, 300)
			a, sigma, info := converted[R, T](o, o.graded(n, n)), converted[R, R](o, o.zeros(n)), o.ints(1)
			return func() error { return lapack.GesvjOf(o.s, lapack.NoVectors, lapack.NoVectors, a, sigma, a, a, info) }
		}})
	}
	for i := range calls {
		calls[i].name = fmt.Sprint(calls[i].name, " in ", t)
	}
	return calls
}

// converted returns m in type T. Its imaginary parts are a quarter of m with each row
// reversed, which leaves a matrix near the identity positive definite.
func converted[R blas.Float, T blas.Number](o *operands, m matrix) device.Matrix[T] {
	values, z := dt.Must(device.Download(o.s, m))(o.t), dt.Must(device.New[T](o.s, m.Batch(), m.Rows(), m.Cols()))(o.t)
	set := func(parts device.Matrix[R], factor float64) {
		scaled := make([]R, len(values))
		for i, x := range values {
			if scaled[i] = R(factor * x); math.IsNaN(x) {
				scaled[i] = blank[R]()
			}
		}
		dt.Check(o.t, device.UploadTo(o.s, scaled, own(o, parts)))
	}
	if set(device.Real[R](z), 1); dt.IsComplex[T]() {
		set(device.Imag[R](z).ReverseCols(), 0.25)
	}
	return z
}

// blank returns the NaN whose bits are all ones. A conversion might change them.
func blank[R blas.Float]() R {
	if single, ok := any(math.Float32frombits(math.MaxUint32)).(R); ok {
		return single
	}
	return any(math.Float64frombits(math.MaxUint64)).(R)
}
