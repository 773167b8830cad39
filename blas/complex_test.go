package blas_test

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestComplexCopyFillAndScal(t *testing.T) {
	dt.Both(t, testComplexCopyFillAndScal[complex64], testComplexCopyFillAndScal[complex128])
}

func testComplexCopyFillAndScal[T device.Complex](t *testing.T) {
	const batch, rows, cols, alpha = 2, 33, 30, 0.5 - 2i
	s, shape := dt.Stream(t), dt.Shape{batch, rows, cols}
	a := dt.Host[T]{Shape: shape, Data: dt.Random[T](1, shape.Len())}
	for i, layout := range dt.Layouts {
		src := dt.Place(t, s, layout, a.Data, batch, rows, cols)
		dst := dt.Place(t, s, dt.Layouts[(i+1)%len(dt.Layouts)], dt.Unset[T](shape).Data, batch, cols, rows)
		dt.Check(t, blas.Copy(s, src.T(), dst.Matrix))
		dt.WantClose(t, dst.Result(t), a.T().Data, 0)
		dt.Check(t, blas.Scal(s, alpha, src.Matrix))
		dt.WantClose(t, src.Result(t), dt.Tabulate(shape, func(m, i, j int) T { return alpha * a.At(m, i, j) }).Data, 2*dt.Epsilon[T]())
		dt.Check(t, blas.Fill(s, alpha, dst.Matrix))
		dt.WantClose(t, dst.Result(t), dt.Tabulate(shape, func(_, _, _ int) T { return alpha }).Data, 0)
	}
}
