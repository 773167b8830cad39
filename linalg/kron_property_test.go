package linalg_test

import (
	"fmt"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

func TestKroneckerProperties(t *testing.T) {
	dt.Extremes(t, kroneckerProperties[float32]().Check, kroneckerProperties[float64]().Check, kroneckerProperties[complex64]().Check, kroneckerProperties[complex128]().Check)
}

func kroneckerProperties[T dt.Number]() dt.Properties {
	return dt.Properties{"KronMulAndKronSolve": anyKronSystem[T], "MTTKRP": anyMTTKRP[T]}
}

// drawExtents draws one to four sizes, and returns their product too.
func drawExtents(c *dt.Case, elements int) (extents []int, product int) {
	product = 1
	for range c.Int("modes", 1, 4) {
		extent := c.Size("extent", min(20, elements/max(product, 1)))
		extents, product = append(extents, extent), product*extent
	}
	return extents, product
}

// anyKronSystem has factors whose diagonals dominate once their rows are swapped, so that they are regular and need pivoting.
func anyKronSystem[T dt.Number](c *dt.Case) {
	batch := c.Int("batch", 1, 3)
	orders, rows := drawExtents(c, 100)
	var hosts []dt.Host[T]
	var factors []device.Matrix[T]
	for f, n := range orders {
		name := fmt.Sprint("factor ", f)
		random := dt.Values[T](c, name, dt.Shape{batch, n, n})
		host := dt.Tabulate(random.Shape, func(member, i, j int) T { return random.At(member, i, j) + onlyIf(i+j == n-1, dt.As[T](int64(2*n))) })
		hosts = append(hosts, host.Scaled(dt.DrawScale[T](c, "scale of "+name, 8)))
		factors = append(factors, dt.Input(c, name, hosts[f]))
	}
	b := dt.Values[T](c, "b", dt.Shape{batch, rows, c.Size("columns of b", 5)})
	rhs := dt.WholeInput(c, "b", b)
	dt.WantSmall(c, "product", dt.KronError(result[T](c, b.Shape)(linalg.KronMul(c.Stream, factors, rhs)), hosts, b))
	dt.WantSmall(c, "solution", dt.KronError(b, hosts, result[T](c, b.Shape)(linalg.KronSolve(c.Stream, factors, rhs))))
}

// anyMTTKRP has small integers, whose sums of products are exact.
func anyMTTKRP[T dt.Number](c *dt.Case) {
	batch, rank := c.Int("batch", 1, 2), c.Size("rank", 18)
	extents, length := drawExtents(c, 300)
	mode, tensor := c.Int("mode", 0, len(extents)-1), dt.Integers[T](c, "tensor", dt.Shape{batch, length, 1}, -3, 3)
	var hosts []dt.Host[T]
	var factors []device.Matrix[T]
	for f, n := range extents {
		hosts = append(hosts, dt.Integers[T](c, fmt.Sprint("factor ", f), dt.Shape{batch, n, rank}, -3, 3))
		factors = append(factors, dt.Input(c, fmt.Sprint("factor ", f), hosts[f]))
	}
	want := dt.Tabulate(hosts[mode].Shape, func(_, _, _ int) T { return 0 })
	for n, element := range tensor.Data {
		for r := range rank {
			member, rest, term, row := n/length, n%length, element, 0
			for f := len(extents) - 1; f >= 0; f-- {
				if f == mode {
					row = rest % extents[f]
				} else {
					term *= hosts[f].At(member, rest%extents[f], r)
				}
				rest /= extents[f]
			}
			want.Data[want.Shape.Index(member, row, r)] += term
		}
	}
	got := result[T](c, want.Shape)(linalg.MTTKRP(c.Stream, dt.WholeInput(c, "tensor", tensor), factors, mode))
	dt.WantClose(c, got.Data, want.Data, 0)
}
