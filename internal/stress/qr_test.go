package stress

import (
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

var complexQRCalls = []call{
	{"QR and Lstsq of a complex matrix", "geqrf_panel_c128", func(o *operands) func() error {
		a := o.complexOf(o.random(33, 3))
		return func() error {
			q, r, err := linalg.QR(o.s, a)
			if err != nil {
				return err
			}
			return errors.Join(o.keepComplex(q, nil), o.keepComplex(r, nil), o.keepComplex(linalg.Lstsq(o.s, a.T(), r)))
		}
	}},
}

func complexTrsm(n sizes, cols int) preparer {
	return func(o *operands) func() error {
		a, b := o.complexOf(o.nearIdentity(n.get())), o.complexOf(o.random(n.get(), cols))
		return func() error { return blas.Trsm(o.s, blas.Left, blas.Upper, blas.ConjTrans, blas.NonUnit, 1, a, b) }
	}
}

func complexGeqrf(m, n sizes) preparer {
	return func(o *operands) func() error {
		a, tau := o.complexOf(o.random(m.get(), n.get())), o.complexOf(o.zeros(n.get()))
		return func() error { return lapack.Geqrf(o.s, a, tau) }
	}
}

// callQR takes the paths on which no member fails, since every download gives zeros.
func callQR[T blas.Number](c sweptShape[T]) {
	s, m, k := c.s, c.m, min(c.m, c.n)
	a, tau := c.matrix(m, c.n), c.matrix(k, 1)
	c.want("Geqrf", lapack.Geqrf(s, a, tau))
	c.want("Ormqr", lapack.Ormqr(s, blas.Left, blas.ConjTrans, a, tau, c.matrix(m, c.n)))
	c.want("Orgqr", lapack.Orgqr(s, a, tau, c.matrix(m, k)))
	_, _, err := linalg.QR(s, a)
	c.want("QR", err)
	_, err = linalg.Lstsq(s, a, c.matrix(m, 2))
	c.want("Lstsq", err)
	if c.fitsSquares() {
		c.want("Trsm", blas.Trsm(s, blas.Left, blas.Upper, blas.NoTrans, blas.NonUnit, 2, c.matrix(m, m), a))
	}
}
