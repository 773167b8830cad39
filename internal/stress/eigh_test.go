package stress

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

var eighCalls = []call{
	{"Eigh", "heev", func(o *operands) func() error {
		n := size(9, 100)
		a := o.random(n, n)
		return func() error {
			w, v, err := linalg.Eigh(o.s, a, linalg.IndexRange(0, 2))
			return o.keepAll(err, w, v)
		}
	}},
	{"GeneralizedEigh", "hermitian_mirror", func(o *operands) func() error {
		n := size(5, 100)
		a, b := o.random(n, n), o.nearIdentity(n)
		return func() error {
			w, v, err := linalg.GeneralizedEigh(o.s, a, b)
			return o.keepAll(err, w, v)
		}
	}},
}

func heevx(order, count sizes) preparer {
	return func(o *operands) func() error {
		n, k := order.get(), count.get()
		a, w, v, info := o.random(n, n), o.zeros(k), o.zeros(n, k), o.ints(1)
		return func() error { return lapack.Heevx(o.s, blas.Upper, 0, k, a, w, v, info) }
	}
}

var eighRoutines = []any{
	lapack.Syev[float64], lapack.Heev[float64, float64], linalg.Eigh[float64], linalg.EighOf[float64, float64],
	linalg.GeneralizedEigh[float64], linalg.GeneralizedEighOf[float64, float64],
	func(s *device.Stream, a, w, v matrix, info device.Matrix[int32]) error {
		return lapack.Heevx(s, blas.Lower, 1, 2, a, w, v, info)
	},
}

// callEigh takes the swept shape as that of the vectors.
func callEigh[T blas.Number](c sweptShape[T]) {
	if !c.fitsSquares() || c.n > 1 && c.n != c.m {
		return
	}
	var err error
	if a := c.matrix(c.m, c.m); device.TypeOf[T]().IsDouble() {
		_, _, err = linalg.EighOf[float64](c.s, a, linalg.IndexRange(0, c.n))
	} else {
		_, _, err = linalg.EighOf[float32](c.s, a, linalg.IndexRange(0, c.n))
	}
	c.want("EighOf", err)
}
