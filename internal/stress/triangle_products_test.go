package stress

import "github.com/ptxla/ptxla/blas"

var triangleProductCalls = []call{
	{"Syrk in parts", "gemm_triangle_sum", func(o *operands) func() error {
		a, c := o.random(size(2048, 16384), 33), o.zeros(33, 33)
		return func() error { return blas.Syrk(o.s, blas.Upper, blas.Trans, 1, a, 0, c) }
	}},
	{"Herk of a few rows", "gemm_dots", func(o *operands) func() error {
		a, c := o.random(3, 50), o.random(3, 3)
		return func() error { return blas.Herk(o.s, blas.Lower, blas.NoTrans, 1, a, 2, c) }
	}},
	{"Trmm through a copy", "gemm_triangle", func(o *operands) func() error {
		n := size(100, 600)
		a, b := o.random(n, n), o.random(5, n)
		return func() error { return blas.Trmm(o.s, blas.Right, blas.Lower, blas.NoTrans, blas.Unit, 1, a, b) }
	}},
}

func callTriangleProducts[T blas.Number](c sweptShape[T]) {
	s, k := c.s, min(c.m, c.n)
	a, square := c.matrix(k, c.m+c.n-k), c.matrix(k, k)
	c.want("Herk", blas.Herk(s, blas.Lower, blas.NoTrans, 1, a, 0, square))
	c.want("Trmm", blas.Trmm(s, blas.Left, blas.Upper, blas.ConjTrans, blas.NonUnit, 1, square, a))
}
