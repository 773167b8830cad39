package stress

import (
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// damp declares x, rate and the output y = exp(-rate·x), which it returns.
func damp(e *fuse.Element) builder.Value {
	y := e.In("x", ptx.F64).Mul(e.Scalar("rate", ptx.F64)).Neg().Exp()
	e.Out("y", y)
	return y
}

var (
	damping         = fuse.NewMap("damping", func(e *fuse.Element) { damp(e) })
	dampingWithSum  = fuse.NewMap("dampingWithSum", func(e *fuse.Element) { e.Sum("sum", damp(e)) })
	dampingWithPeak = fuse.NewMap("dampingWithPeak", func(e *fuse.Element) { e.ArgMax("peak", damp(e)) })
)

func mapWithSum(o *operands) func() error {
	n := size(17_000, 1<<20)
	x, y, sum := o.random(n, 1), o.zeros(n), o.zeros(1)
	return func() error { return dampingWithSum.Run(o.s, x, 0.5, y, sum) }
}

var elementwiseCalls = []call{
	{"Map that searches a whole batch", "parts", func(o *operands) func() error {
		x, peak := o.random(12, 5).Reshape(3, 4, 5).Slice(0, 4, 0, 3), o.ints(1)
		return func() error { return dampingWithPeak.Run(o.s, x, 2, x, peak) }
	}},
	{"Dotc of complex vectors", "dotc_c128", func(o *operands) func() error {
		z, dst := o.complexOf(o.random(size(17_000, 200_000), 1)), o.complexOf(o.zeros(1))
		return func() error { return blas.Dotc(o.s, z, z.ReverseRows(), dst) }
	}},
	{"Nrm2 of a complex view", "norm_c128", func(o *operands) func() error {
		z, dst := o.complexOf(o.random(4, 5)).Slice(0, 4, 0, 3), o.complexOf(o.zeros(1))
		return func() error { return blas.Nrm2(o.s, z, dst) }
	}},
	{"Iamax", "maxabs1_c128", func(o *operands) func() error {
		z, dst := o.complexOf(o.random(4, 5)).T(), o.ints(1)
		return func() error { return blas.Iamax(o.s, z, dst) }
	}},
	{"Conj, Convert, MaxAbsOf and the functions of fuse", "conj", func(o *operands) func() error {
		a := o.square()
		z := o.complexOf(a)
		return func() error {
			return errors.Join(o.keepComplex(linalg.Conj(o.s, z.T())), o.keepComplex(linalg.Convert[complex128](o.s, a)),
				o.keep(linalg.MaxAbsOf[float64](o.s, z, linalg.PerRow)), o.keepComplex(fuse.Sqrt(o.s, z)), o.keep(fuse.AbsOf[float64](o.s, z)))
		}
	}},
}

var elementwiseRoutines = []any{
	blas.Conj[float64], blas.Dotc[float64], blas.Iamax[float64], blas.Nrm2Of[float64, float64], blas.SumAbsOf[float64, float64], blas.MaxAbsOf[float64, float64],
	linalg.Conj[float64], linalg.Convert[complex64, float64], linalg.Dotc[float64], linalg.Nrm2Of[float64, float64],
	fuse.Exp[float64], fuse.Pow[float64], fuse.AbsOf[float64, float64],
	func(s *device.Stream, x, y matrix) error { return damping.Run(s, x, 1, y) },
	func(s *device.Stream, x, sum matrix) error { return dampingWithSum.Run(s, x, 1, x, sum) },
}

func callElementwise[T blas.Number](c sweptShape[T]) {
	s, m, n, a := c.s, c.m, c.n, c.matrix(c.m, c.n)
	c.want("Conj", blas.Conj(s, a.T(), c.matrix(n, m)))
	c.want("Div", blas.Div(s, a, c.matrix(1, n), a))
	c.want("Nrm2", blas.Nrm2(s, a, c.matrix(m, 1)))
	c.want("Dotc", blas.Dotc(s, a, a, c.matrix(1, n)))
	c.want("Iamax", blas.Iamax(s, a, c.ints(1)))
	c.want("Kron", blas.Kron(s, a, c.matrix(3, 1), c.matrix(3*m, n)))
	c.want("KhatriRao", blas.KhatriRao(s, a, c.matrix(2, n), c.matrix(2*m, n)))
	_, err := fuse.Exp(s, a)
	c.want("fuse.Exp", err)
}
