package stress

import (
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

var complexLUCalls = []call{
	{"Solve and Inv of a complex matrix", "lu_tiled_checked_c128", func(o *operands) func() error {
		a := o.complexOf(o.nearIdentity(37))
		return func() error {
			return errors.Join(o.keepComplex(linalg.Solve(o.s, a, a.Col(0))), o.keepComplex(linalg.Inv(o.s, a)))
		}
	}},
	{"NewLU and its methods, complex and badly scaled", "lu_scale_c128", func(o *operands) func() error {
		a := o.complexOf(o.badlyScaled())
		return func() error {
			f, err := linalg.NewLU(o.s, a)
			if err != nil {
				return err
			}
			_, logAbs, err := linalg.SlogDetOf[float64](o.s, a)
			return errors.Join(o.keepScalars(logAbs, err), o.keepScalars(linalg.RcondOf[float64](o.s, f)), o.keepComplex(f.SolveConjTransposed(o.s, a)), f.Free())
		}
	}},
}

// complexOf returns the matrix whose real parts are m, and whose imaginary parts are m with each row reversed.
func (o *operands) complexOf(m matrix) device.Matrix[complex128] {
	z := dt.Must(device.New[complex128](o.s, m.Batch(), m.Rows(), m.Cols()))(o.t)
	dt.Check(o.t, errors.Join(blas.Copy(o.s, m, own(o, device.Real[float64](z))), blas.Copy(o.s, m.ReverseCols(), own(o, device.Imag[float64](z)))))
	return z
}

func (o *operands) keepComplex(z device.Matrix[complex128], err error) error {
	return o.keepAll(err, device.Real[float64](z), device.Imag[float64](z))
}

func complexGetrf(m, n sizes) preparer {
	return func(o *operands) func() error {
		a, piv, info := o.complexOf(o.random(m.get(), n.get())), o.ints(n.get()), o.ints(1)
		return func() error { return lapack.Getrf(o.s, a, piv, info) }
	}
}

// callLU takes the paths on which no member fails, since every download gives zeros.
func callLU[T blas.Number](c sweptShape[T]) {
	s, m, a, info := c.s, c.m, c.matrix(c.m, c.n), c.ints(1)
	c.want("Getrf", lapack.Getrf(s, a, c.ints(min(m, c.n)), info))
	if !c.fitsSquares() {
		return
	}
	callKronSolve(c)
	square, piv := c.matrix(m, m), c.ints(m)
	c.want("Gesv", lapack.Gesv(s, square, piv, a, info))
	c.want("Trtrs", lapack.Trtrs(s, blas.Lower, blas.ConjTrans, blas.NonUnit, square, a, info))
	_, err := linalg.Solve(s, square, a)
	c.want("Solve", err)
	if c.n > 3 { // the rest do not depend on n
		return
	}
	c.want("Inv", lapack.Inv(s, square, c.matrix(m, m), info))
	c.want("Getri", lapack.Getri(s, square, piv, c.matrix(m, m)))
	_, err = linalg.Inv(s, square)
	c.want("linalg.Inv", err)
	f, err := linalg.NewLU(s, square)
	c.want("NewLU", err)
	_, err = f.Rcond(s)
	c.want("Rcond", err)
	_, _, err = f.SlogDet(s)
	c.want("SlogDet", err)
}
