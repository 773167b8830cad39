package stress

import (
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

var kronCalls = []call{
	{"KronMul through two buffers", "kron_multiply", func(o *operands) func() error {
		factors, x := []matrix{o.random(17, 2), o.random(2, 65), o.random(2, 3)}, o.random(390, size(1, 300))
		return func() error { return o.keep(linalg.KronMul(o.s, factors, x)) }
	}},
	{"KronMul that merges factors", "kron_merge", func(o *operands) func() error {
		factors, x := slices.Repeat([]matrix{o.random(2, 2)}, 6), o.random(64, 64*o.s.Device().Info().Multiprocessors)
		return func() error { return o.keep(linalg.KronMul(o.s, factors, x)) }
	}},
	{"KronSolve", "kron_substitute", func(o *operands) func() error {
		factors, b := []matrix{o.nearIdentity(3), o.nearIdentity(9)}, o.random(27, size(2, 3000))
		return func() error { return o.keep(linalg.KronSolve(o.s, factors, b)) }
	}},
	{"MTTKRP in parts", "gemm_sum", func(o *operands) func() error {
		n := size(4, 100)
		tensor, factors := o.random(2*n, 33), []matrix{o.random(2, 3), o.random(n, 3), o.random(33, 3)}
		return func() error { return o.keep(linalg.MTTKRP(o.s, tensor, factors, 0)) }
	}},
	{"MTTKRP of a view with many modes", "mttkrp_stack", func(o *operands) func() error {
		tensor, factors := o.random(192, 2).T(), append([]matrix{o.random(3, 3)}, slices.Repeat([]matrix{o.random(2, 3)}, 7)...)
		return func() error { return o.keep(linalg.MTTKRP(o.s, tensor, factors, 3)) }
	}},
}

// kronRoutines have a matrix in the place of each list, for [denseRoutines].
var kronRoutines = []any{
	func(s *device.Stream, a, b, x, y matrix) error { return blas.KronMul(s, []matrix{a, b}, x, y) },
	func(s *device.Stream, x, a, b, m matrix) error { return blas.MTTKRP(s, x, []matrix{a, b}, 1, m) },
	func(s *device.Stream, lu matrix, piv device.Matrix[int32], b, x matrix) error {
		return lapack.KronGetrs(s, []matrix{lu}, []device.Matrix[int32]{piv}, b, x)
	},
	func(s *device.Stream, a, b, x matrix) (matrix, error) { return linalg.KronMul(s, []matrix{a, b}, x) },
	func(s *device.Stream, a, b, x matrix) (matrix, error) { return linalg.KronSolve(s, []matrix{a, b}, x) },
	func(s *device.Stream, x, a, b matrix) (matrix, error) { return linalg.MTTKRP(s, x, []matrix{a, b}, 1) },
}

// callKronProducts takes the swept shape as that of a factor, and as two modes of a tensor.
func callKronProducts[T blas.Number](c sweptShape[T]) {
	a, small := c.matrix(c.m, c.n), c.matrix(3, 2)
	c.want("KronMul", blas.KronMul(c.s, []device.Matrix[T]{a, small}, c.matrix(2*c.n, 4), c.matrix(3*c.m, 4)))
	factors := []device.Matrix[T]{c.matrix(c.m, 20), c.matrix(c.n, 20)}
	for mode, f := range factors {
		c.want("MTTKRP", blas.MTTKRP(c.s, a, factors, mode, f))
	}
}

func callKronSolve[T blas.Number](c sweptShape[T]) {
	if c.fitsSquares() {
		b := c.matrix(3*c.m, c.n)
		c.want("KronGetrs", lapack.KronGetrs(c.s, []device.Matrix[T]{c.matrix(c.m, c.m), c.matrix(3, 3)}, []device.Matrix[int32]{c.ints(c.m), c.ints(3)}, b, b))
	}
}
