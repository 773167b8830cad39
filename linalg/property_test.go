package linalg_test

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/seeded"
	"github.com/ptxla/ptxla/linalg"
)

func TestMain(m *testing.M) { seeded.Main(m, 40) }

func TestProperties(t *testing.T) {
	dt.Four(t, properties[float32]().Check, properties[float64]().Check, properties[complex64]().Check, properties[complex128]().Check)
}

// Sizes are small, because blas and lapack try the kernels' edges.
func properties[T dt.Number]() dt.Properties {
	return dt.Properties{
		"Eye": anyEye[T], "DiagAndTrace": anyDiag[T], "DiagFlat": anyDiagFlat[T], "TriuAndTril": anyTriangles[T],
		"MatMul": anyMatMul[T], "Kron": anyKron[T], "KhatriRao": anyKhatriRao[T],
	}
}

// result returns a function that downloads a result, and checks its shape.
func result[T device.Scalar](c *dt.Case, shape dt.Shape) func(device.Matrix[T], error) dt.Host[T] {
	return func(m device.Matrix[T], err error) dt.Host[T] {
		c.Helper()
		c.Own(m)
		dt.Check(c, err)
		if got := (dt.Shape{m.Batch(), m.Rows(), m.Cols()}); got != shape {
			c.Fatalf("the shape is %v, want %v", got, shape)
		}
		return dt.Host[T]{Shape: shape, Data: dt.Must(device.Download(c.Stream, m))(c)}
	}
}

// exactly returns a function that checks a result against f.
func exactly[T dt.Number](c *dt.Case, shape dt.Shape, f func(member, i, j int) T) func(device.Matrix[T], error) {
	return func(m device.Matrix[T], err error) {
		c.Helper()
		dt.WantClose(c, result[T](c, shape)(m, err).Data, dt.Tabulate(shape, f).Data, 0)
	}
}

// inputPair places two inputs, of which one keeps its whole batch, and with it the result's.
func inputPair[T dt.Number](c *dt.Case, a, b dt.Host[T]) (device.Matrix[T], device.Matrix[T]) {
	if c.Bool("b may be shared") {
		return dt.WholeInput(c, "a", a), dt.Input(c, "b", b)
	}
	return dt.Input(c, "a", a), dt.WholeInput(c, "b", b)
}

// drawIntegers draws a matrix whose products with another, and their sums, are exact.
func drawIntegers[T dt.Number](c *dt.Case, name string, batch, rows, cols int) dt.Host[T] {
	return dt.Integers[T](c, name, dt.Shape{batch, rows, cols}, -40, 40).Scaled(dt.DrawScale[T](c, "scale of "+name, 2))
}

func onlyIf[T dt.Number](kept bool, v T) T {
	if kept {
		return v
	}
	return 0
}

func anyEye[T dt.Number](c *dt.Case) {
	_, n := c.Square("eye", 2000)
	exactly(c, dt.Shape{1, n, n}, func(_, i, j int) T { return onlyIf[T](i == j, 1) })(linalg.Eye[T](c.Stream, n))
}

func anyDiag[T dt.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", 2000)
	h, offset := drawIntegers[T](c, "a", batch, m, n), c.Int("offset", -m-1, n+1)
	a, row, col := dt.WholeInput(c, "a", h), max(0, -offset), max(0, offset)
	exactly(c, dt.Shape{batch, max(0, min(m-row, n-col)), 1}, func(member, i, _ int) T { return h.At(member, row+i, col+i) })(linalg.Diag(c.Stream, a, offset))
	traces := make([]T, batch)
	for member := range traces {
		for i := range min(m, n) {
			traces[member] += h.At(member, i, i)
		}
	}
	dt.WantClose(c, dt.Must(linalg.Trace(c.Stream, a))(c), traces, 0)
}

func anyDiagFlat[T dt.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", 30)
	a, offset := drawIntegers[T](c, "a", batch, m, n), c.Int("offset", -5, 5)
	order := m*n + max(offset, -offset)
	exactly(c, dt.Shape{batch, order, order}, func(member, i, j int) T {
		if j-i != offset {
			return 0
		}
		return a.Member(member)[min(i, j)]
	})(linalg.DiagFlat(c.Stream, dt.WholeInput(c, "a", a), offset))
}

func anyTriangles[T dt.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", 2000)
	h, offset := drawIntegers[T](c, "a", batch, m, n), c.Int("offset", -m-1, n+1)
	a := dt.WholeInput(c, "a", h)
	exactly(c, h.Shape, func(member, i, j int) T { return onlyIf(j-i >= offset, h.At(member, i, j)) })(linalg.Triu(c.Stream, a, offset))
	exactly(c, h.Shape, func(member, i, j int) T { return onlyIf(j-i <= offset, h.At(member, i, j)) })(linalg.Tril(c.Stream, a, offset))
}

// anyProduct checks a function of two matrices against f.
func anyProduct[T dt.Number](c *dt.Case, product func(s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error), a, b dt.Host[T], rows, cols int, f func(member, i, j int) T) {
	left, right := inputPair(c, a, b)
	exactly(c, dt.Shape{a.Shape[0], rows, cols}, f)(product(c.Stream, left, right))
}

func anyMatMul[T dt.Number](c *dt.Case) {
	batch, m, k := c.Shape("a", 1000)
	n := c.Size("n", 20_000, batch, max(m, 8), max(k, 8))
	a, b := drawIntegers[T](c, "a", batch, m, k), drawIntegers[T](c, "b", batch, k, n)
	anyProduct(c, linalg.MatMul[T], a, b, m, n, func(member, i, j int) (sum T) {
		for l := range k {
			sum += a.At(member, i, l) * b.At(member, l, j)
		}
		return sum
	})
}

func anyKron[T dt.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", 60)
	_, p, q := c.Shape("b", 30)
	a, b := drawIntegers[T](c, "a", batch, m, n), drawIntegers[T](c, "b", batch, p, q)
	anyProduct(c, linalg.Kron[T], a, b, m*p, n*q, func(member, i, j int) T { return a.At(member, i/p, j/q) * b.At(member, i, j) })
}

func anyKhatriRao[T dt.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", 300)
	p := c.Size("rows of b", 3000, batch, m, n)
	a, b := drawIntegers[T](c, "a", batch, m, n), drawIntegers[T](c, "b", batch, p, n)
	anyProduct(c, linalg.KhatriRao[T], a, b, m*p, n, func(member, i, j int) T { return a.At(member, i/p, j) * b.At(member, i, j) })
}
