package blas_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// elementwiseRoom is several blocks' share of elements.
const elementwiseRoom = 6000

func drawShape(c *dt.Case) dt.Shape {
	batch, rows, cols := c.Shape("dst", elementwiseRoom)
	return dt.Shape{batch, rows, cols}
}

// inputOrDst places an input, which may be dst itself if it has dst's shape.
func inputOrDst[T device.Scalar](c *dt.Case, name string, h dt.Host[T], shape dt.Shape, dst *dt.Operand[T]) device.Matrix[T] {
	if h.Shape == shape && dt.OneOf(c, name+" is dst", false, false, false, true) {
		*dst = dt.InOut(c, name, h)
		return dst.Matrix
	}
	return dt.Input(c, name, h)
}

func TestArithmeticProperties(t *testing.T) {
	dt.Four(t, arithmeticProperties[float32]().Check, arithmeticProperties[float64]().Check, arithmeticProperties[complex64]().Check, arithmeticProperties[complex128]().Check)
}

func arithmeticProperties[T blas.Number]() dt.Properties {
	type matrix = device.Matrix[T]
	ofTwo := func(f func(s *device.Stream, a, b, dst matrix) error, want func(a, b T) T) func(*dt.Case) {
		return anyArithmetic(func(s *device.Stream, a, b, _, dst matrix) error { return f(s, a, b, dst) }, func(a, b, _ T) T { return want(a, b) }, productError[T]())
	}
	return inTurns[T](dt.Properties{
		"Conj": ofTwo(func(s *device.Stream, a, _, dst matrix) error {
			return blas.Conj(s, a.Broadcast(dst.Batch(), dst.Rows(), dst.Cols()), dst)
		}, func(a, _ T) T { return dt.Conj(a) }),
		"Add":       ofTwo(blas.Add, func(a, b T) T { return a + b }),
		"Sub":       ofTwo(blas.Sub, func(a, b T) T { return a - b }),
		"Mul":       ofTwo(blas.Mul, func(a, b T) T { return a * b }),
		"Div":       ofTwo(blas.Div, func(a, b T) T { return a / b }),
		"AddMul":    anyArithmetic(blas.AddMul, addMul[T], addMulError[T]()),
		"SubMul":    anyArithmetic(blas.SubMul, func(a, b, c T) T { return addMul(a, -b, c) }, addMulError[T]()),
		"Scal":      anyScal[T],
		"Axpy":      anyAxpy[T],
		"AddScalar": anyWithScalar(blas.AddScalar, func(a, alpha T) T { return a + alpha }),
		"MulScalar": anyWithScalar(blas.MulScalar, func(a, alpha T) T { return a * alpha }),
		"DivScalar": anyWithScalar(blas.DivScalar, func(a, alpha T) T { return a / alpha }),
	})
}

// addMul may be one unit off in float32, where it rounds twice.
func addMul[T blas.Number](a, b, c T) T {
	x, y, z := dt.As[complex128](a), dt.As[complex128](b), dt.As[complex128](c)
	if !dt.IsComplex[T]() {
		return dt.As[T](math.FMA(real(y), real(z), real(x)))
	}
	return a + b*c
}

func addMulError[T blas.Number]() float64 { return max(dt.Epsilon[T](), productError[T]()) }

// operandOf draws real elements at any scale. Complex ones are odd integers, whose sums and
// products are exact whatever is fused, and which can divide. TestComplexRange has their scales.
func operandOf[T blas.Number](c *dt.Case, name string, shape dt.Shape) dt.Host[T] {
	if !dt.IsComplex[T]() {
		return anyScale[T](c, name, shape)
	}
	halves := dt.Integers[T](c, name, shape, -500, 500)
	return dt.Tabulate(shape, func(member, i, j int) T { return 2*halves.At(member, i, j) + 1 })
}

func anyArithmetic[T blas.Number](run func(s *device.Stream, a, b, c, dst device.Matrix[T]) error, want func(a, b, c T) T, tolerance float64) func(*dt.Case) {
	return func(c *dt.Case) {
		shape := drawShape(c)
		dst := dt.Output[T](c, "dst", shape)
		var hosts [3]dt.Host[T]
		var inputs [3]device.Matrix[T]
		for n, name := range []string{"a", "b", "c"} {
			own := shape
			for axis, size := range shape {
				own[axis] = dt.OneOf(c, "size of "+name, size, size, size, 1)
			}
			if hosts[n] = operandOf[T](c, name, own); !dt.IsComplex[T]() {
				dt.Plant(c, name, hosts[n], 0, dt.As[T](math.NaN()), dt.As[T](math.Inf(1)))
			}
			inputs[n] = inputOrDst(c, name, hosts[n], shape, &dst)
		}
		dt.Check(c, run(c.Stream, inputs[0], inputs[1], inputs[2], dst.Matrix))
		dt.WantClose(c, dst.Result(c), dt.Tabulate(shape, func(member, i, j int) T {
			return want(hosts[0].At(member, i, j), hosts[1].At(member, i, j), hosts[2].At(member, i, j))
		}).Data, tolerance)
	}
}

func drawScalar[T blas.Number](c *dt.Case, name string) T {
	return operandOf[T](c, name, dt.Shape{1, 1, 1}).Data[0]
}

func anyScal[T blas.Number](c *dt.Case) {
	alpha, before := drawScalar[T](c, "alpha"), operandOf[T](c, "x", drawShape(c))
	x := dt.InOut(c, "x", before)
	dt.Check(c, blas.Scal(c.Stream, alpha, x.Matrix))
	dt.WantClose(c, x.Result(c), dt.Tabulate(before.Shape, func(member, i, j int) T { return alpha * before.At(member, i, j) }).Data, 0)
}

func anyWithScalar[T blas.Number](run func(*device.Stream, device.Matrix[T], T, device.Matrix[T]) error, want func(a, alpha T) T) func(*dt.Case) {
	return func(c *dt.Case) {
		alpha, shape := drawScalar[T](c, "alpha"), drawShape(c)
		a, dst := operandOf[T](c, "a", shape), dt.Output[T](c, "dst", shape)
		input := inputOrDst(c, "a", a, shape, &dst)
		dt.Check(c, run(c.Stream, input, alpha, dst.Matrix))
		dt.WantClose(c, dst.Result(c), dt.Tabulate(shape, func(member, i, j int) T { return want(a.At(member, i, j), alpha) }).Data, productError[T]())
	}
}

func anyAxpy[T blas.Number](c *dt.Case) {
	alpha, shape := drawScalar[T](c, "alpha"), drawShape(c)
	x, before := operandOf[T](c, "x", shape), operandOf[T](c, "y", shape)
	y := dt.InOut(c, "y", before)
	dt.Check(c, blas.Axpy(c.Stream, alpha, dt.Input(c, "x", x), y.Matrix))
	dt.WantClose(c, y.Result(c), dt.Tabulate(shape, func(member, i, j int) T {
		return addMul(before.At(member, i, j), alpha, x.At(member, i, j))
	}).Data, addMulError[T]())
}

func TestStructureProperties(t *testing.T) {
	dt.Four(t, structureProperties[float32]().Check, structureProperties[float64]().Check, structureProperties[complex64]().Check, structureProperties[complex128]().Check)
	t.Run("s32", structureProperties[int32]().Check)
}

func structureProperties[T device.Scalar]() dt.Properties {
	conversions := []func(*dt.Case){anyConvert[T, complex64], anyConvert[T, complex128]}
	if !dt.IsComplex[T]() {
		conversions = append(conversions, anyConvert[T, float32], anyConvert[T, float64], anyConvert[T, int64])
	}
	return inTurns[T](dt.Properties{
		"Copy": anyCopy[T], "Fill": anyFill[T], "Identity": anyIdentity[T],
		"Triu":    anyTriangleCopy(blas.Triu[T], 1),
		"Tril":    anyTriangleCopy(blas.Tril[T], -1),
		"Gather":  anyIndexing(blas.Gather[T], false),
		"Scatter": anyIndexing(blas.Scatter[T], true),
		"Convert": func(c *dt.Case) {
			conversions[c.Int("type", 0, len(conversions)-1)](c)
		},
	})
}

// distinct draws elements that seldom repeat, and are exact in every type.
func distinct[T device.Scalar](c *dt.Case, name string, shape dt.Shape) dt.Host[T] {
	return dt.Integers[T](c, name, shape, -1<<24, 1<<24)
}

func anyCopy[T device.Scalar](c *dt.Case) {
	src := distinct[T](c, "src", drawShape(c))
	dst := dt.Output[T](c, "dst", src.Shape)
	dt.Check(c, blas.Copy(c.Stream, dt.Input(c, "src", src), dst.Matrix))
	dt.WantClose(c, dst.Result(c), src.Data, 0)
}

// anyConvert keeps within the range of every type, where Go's conversions are defined.
func anyConvert[From, To device.Scalar](c *dt.Case) {
	random := dt.Values[complex128](c, "src", drawShape(c)).Scaled(dt.Scale{c.Int("exponent", 0, 30), 30})
	src := dt.Host[From]{Shape: random.Shape, Data: dt.Convert[From](random.Data)}
	dst := dt.Output[To](c, "dst", src.Shape)
	dt.Check(c, blas.Convert(c.Stream, dt.Input(c, "src", src), dst.Matrix))
	dt.WantClose(c, dst.Result(c), dt.Convert[To](src.Data), 0)
}

func anyFill[T device.Scalar](c *dt.Case) {
	value, dst := distinct[T](c, "value", dt.Shape{1, 1, 1}).Data[0], dt.Output[T](c, "dst", drawShape(c))
	dt.Check(c, blas.Fill(c.Stream, value, dst.Matrix))
	dt.WantClose(c, dst.Result(c), slices.Repeat([]T{value}, dst.Len()), 0)
}

func anyIdentity[T device.Scalar](c *dt.Case) {
	shape := drawShape(c)
	dst := dt.Output[T](c, "dst", shape)
	dt.Check(c, blas.Identity(c.Stream, dst.Matrix))
	dt.WantClose(c, dst.Result(c), dt.Tabulate(shape, func(_, i, j int) T { return dt.As[T](int64(1 - min(1, max(i-j, j-i)))) }).Data, 0)
}

// anyTriangleCopy checks a routine that keeps the elements where sign·(j-i-offset) ≥ 0.
func anyTriangleCopy[T device.Scalar](run func(s *device.Stream, offset int, src, dst device.Matrix[T]) error, sign int) func(*dt.Case) {
	return func(c *dt.Case) {
		shape := drawShape(c)
		offset, all, dst := c.Int("offset", -shape[1]-1, shape[2]+1), distinct[T](c, "src", shape), dt.Output[T](c, "dst", shape)
		src := inputOrDst(c, "src", all, shape, &dst)
		dt.Check(c, run(c.Stream, offset, src, dst.Matrix))
		dt.WantClose(c, dst.Result(c), dt.Tabulate(shape, func(member, i, j int) T {
			if sign*(j-i-offset) >= 0 {
				return all.At(member, i, j)
			}
			return 0
		}).Data, 0)
	}
}

func anyIndexing[T device.Scalar](run func(s *device.Stream, index device.Matrix[int32], src, dst device.Matrix[T], info device.Matrix[int32]) error, scatters bool) func(*dt.Case) {
	return func(c *dt.Case) {
		listed := drawShape(c)
		batch, count, cols := listed[0], listed[1], listed[2]
		limit, beyond := c.Size("rows to choose from", elementwiseRoom, batch, cols), c.Int("reach beyond them", 0, 1)
		index := dt.Integers[int32](c, "index", dt.Shape{batch, count, 1}, -beyond, limit-1+beyond)
		if beyond > 0 {
			dt.Plant(c, "index", index, math.MaxInt32, math.MinInt32)
		}
		from, to := dt.Shape{batch, limit, cols}, listed
		if scatters {
			from, to = to, from
		}
		src, want, wantInfo := distinct[T](c, "src", from), distinct[T](c, "dst", to), make([]int32, batch)
		dst, info := dt.InOut(c, "dst", want), dt.PerMember[int32](c, "info", batch)
		for n, chosen := range index.Data {
			member, source, target := n/count, int(chosen), n%count
			if source < 0 || source >= limit {
				wantInfo[member] = cmp.Or(wantInfo[member], int32(1+target))
				continue
			}
			if scatters {
				source, target = target, source
			}
			copy(want.Member(member)[target*cols:], src.Member(member)[source*cols:][:cols])
		}
		dt.Check(c, run(c.Stream, dt.Input(c, "index", index), dt.Input(c, "src", src), dst.Matrix, info.Matrix))
		dt.WantClose(c, dst.Result(c), want.Data, 0)
		dt.WantClose(c, info.Result(c), wantInfo, 0)
	}
}
