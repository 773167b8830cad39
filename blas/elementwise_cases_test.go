package blas_test

import (
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// These cases concern the elementwise routines, the reductions and the Kronecker products alike.

func TestElementwiseRefusesBadOperands(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	zeros := func(shape ...int) device.Matrix[float64] { return dt.Must(device.Zeros[float64](s, shape...))(t) }
	ints := func(shape ...int) device.Matrix[int32] { return dt.Must(device.Zeros[int32](s, shape...))(t) }
	a, dst, freed := zeros(2, 3), zeros(4, 4), zeros(4, 4)
	z := dt.Must(device.Zeros[complex128](s, 4, 4))(t)
	dt.Check(t, freed.Free())
	for _, c := range []struct {
		err  error
		want string
	}{
		{blas.Copy(s, a, dst), "blas.Copy: src (2×3) must be 4×4 to go with dst (4×4)"},
		{blas.Copy(s, dst.T(), dst), "dst (4×4) is written, and overlaps src"},
		{blas.Copy(s, zeros(2, 4, 4), dst), "different batch sizes"},
		{blas.Copy(s, freed, dst), "src: the matrix has been freed"},
		{blas.Convert(s, ints(4), dst), "src (4×1) must be 4×4"},
		{blas.Convert(s, z, dst), "converting c128 to f64 would drop the imaginary parts"},
		{blas.Conj(s, z.T(), z), "overlaps src"},
		{blas.Convert(s, device.Imag[float64](z), z), "overlaps src"},
		{blas.Nrm2Of(s, z, dt.Must(device.New[float32](s, 1))(t)), "dst is f32, and must be f64"},
		{blas.MaxAbsOf(s, z, device.Imag[float64](z).Col(0)), "overlaps x"},
		{blas.SumAbs(s, z, z.Col(0)), "overlaps x"},
		{blas.Iamax(s, z.Slice(0, 0, 0, 4), ints(1)), "x (0×4) has no elements"},
		{blas.Fill(s, 1, dst.Row(0).Broadcast(4, 4)), "make elements overlap"},
		{blas.Fill(nil, 1, dst), "the stream is nil"},
		{blas.Identity(s, dst.Row(4)), "out of range"},
		{blas.Scal(s, 2, device.Matrix[float64]{}), "x: the Matrix is the zero value"},
		{blas.Triu(s, 0, dst.ReverseRows(), dst), "overlaps src"},
		{blas.Axpy(s, 2, zeros(4), dst), "x (4×1) must be 4×4 to go with y (4×4)"},
		{blas.Add(s, dst, a, dst), "b (2×3) does not broadcast to dst (4×4)"},
		{blas.Div(s, dst, dst.Row(0), dst), "overlaps b (1×4)"},
		{blas.SubMul(s, a, a, zeros(1, 2), a), "c (1×2) does not broadcast"},
		{blas.Sum(s, a, dst), "dst (4×4) must be 1×1, 2×1 or 1×3 to go with x (2×3)"},
		{blas.Max(s, zeros(2, 4, 4), zeros(1)), "different batch sizes"},
		{blas.Nrm2(s, dst, dst.Col(0)), "overlaps x"},
		{blas.Dot(s, zeros(3), zeros(1, 3), zeros(1)), "y (1×3) must be 3×1 to go with x (3×1)"},
		{blas.Gather(s, ints(3), zeros(9, 4), dst, ints(1)), "index (3×1) must be 4×1 to go with dst (4×4)"},
		{blas.Gather(s, ints(4), a, dst, ints(1)), "dst (4×4) must be 4×3 to go with src (2×3)"},
		{blas.Gather(s, ints(4), dst, dst, ints(1)), "overlaps src"},
		{blas.Scatter(s, ints(2), a, dst, ints(1)), "src (2×3) must be 2×4 to go with dst (4×4)"},
		{blas.Scatter(s, ints(2), zeros(2, 4), dst, ints(2)), "different batch sizes"},
		{blas.Kron(s, a, a, dst), "dst (4×4) must be 4×9 to go with a (2×3) and b (2×3)"},
		{blas.Kron(s, zeros(1), dst, dst), "overlaps b"},
		{blas.KhatriRao(s, a, zeros(2, 4), dst), "a (2×3) and b (2×4) have different numbers of columns"},
	} {
		dt.WantError(t, c.err, c.want)
	}
	if n := s.Device().Stats().Launches; n != 0 {
		t.Errorf("%d kernels were launched", n)
	}
}

func TestElementwiseOnLargeBatches(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, batch := range dt.Sizes([]int{1025}, 65535, 65536, 65537, 1_000_000) {
		fresh := func(rows, cols int) device.Matrix[float32] {
			return dt.Must(device.New[float32](s, batch, rows, cols))(t)
		}
		e := dt.Shape{batch, 2, 2}
		values := smallIntegers[float32](5, e)
		a, x, y, product, sums := placeAs(t, s, dt.Packed, e, values).Matrix, fresh(2, 2), fresh(2, 2), fresh(4, 2), fresh(1, 1)
		swap, info := dt.Must(device.Upload(s, []int32{1, 0}))(t), dt.Must(device.New[int32](s, batch))(t)
		dt.Check(t, blas.Triu(s, 0, a, x))
		dt.Check(t, blas.Scatter(s, swap, x, y, info))
		dt.Check(t, blas.Copy(s, y.T(), x))
		dt.Check(t, blas.KhatriRao(s, x, a, product))
		dt.Check(t, blas.Sum(s, product, sums))
		dt.WantClose(t, fetch(t, s, sums), dt.Tabulate(dt.Shape{batch, 1, 1}, func(m, _, _ int) float32 {
			v := values[4*m:]
			return v[3]*(v[0]+v[2]) + (v[0]+v[1])*(v[1]+v[3])
		}).Data, 0)

		dt.Check(t, blas.Gather(s, swap, a, x, info))
		dt.Check(t, blas.Kron(s, x.Col(0), a, product))
		dt.WantClose(t, fetch(t, s, product), dt.Tabulate(dt.Shape{batch, 4, 2}, func(m, i, j int) float32 {
			return values[e.Index(m, 1-i/2, 0)] * values[e.Index(m, i%2, j)]
		}).Data, 0)
	}
}

func TestElementwiseBeyond2To31(t *testing.T) {
	dt.NeedLarge(t)
	const n = 216
	s, e := dt.Stream(t), dt.Shape{1, n, n}
	values := smallIntegers[float32](6, e)
	a, big, result := placeAs(t, s, dt.Packed, e, values).Matrix, dt.Must(device.New[float32](s, n*n, n*n))(t), dt.Must(device.New[float32](s, 1))(t)
	defer func() { dt.Check(t, big.Free()) }()
	lastRow := dt.Tabulate(e, func(_, j, l int) float32 { return values[e.Index(0, n-1, j)] * values[e.Index(0, n-1, l)] }).Data

	dt.Check(t, blas.Kron(s, a, a, big))
	dt.WantClose(t, fetch(t, s, big.Row(n*n-1)), lastRow, 0)
	dt.Check(t, blas.Tril(s, -5, big, big))
	dt.WantClose(t, fetch(t, s, big.Row(n*n-1)), slices.Concat(lastRow[:n*n-5], make([]float32, 5)), 0)
	dt.Check(t, blas.Identity(s, big))
	dt.Check(t, blas.Scal(s, 3, big))
	dt.Check(t, blas.Nrm2(s, big, result))
	dt.WantClose(t, fetch(t, s, result), []float32{3 * n}, 1e-6)

	half := n * n / 2 // the lower left quarter receives the transpose of the upper right
	dt.Check(t, blas.Fill(s, 1, big.Slice(0, half, n*n-1, n*n)))
	dt.Check(t, blas.Copy(s, big.Slice(0, half, half, n*n).T(), big.Slice(half, n*n, 0, half)))
	dt.Check(t, blas.Sum(s, big.Row(n*n-1), result))
	dt.WantClose(t, fetch(t, s, result), []float32{float32(half) + 3}, 0)

	const batch = 1<<21 + 1
	members, sums := big.Strided(0, [3]int{batch, 32, 32}, [3]int{1024, 32, 1}), dt.Must(device.New[float32](s, batch))(t)
	dt.Check(t, blas.Copy(s, a.Slice(0, 32, 0, 32).T(), members))
	dt.WantClose(t, fetch(t, s, members.Member(batch-1).Col(0)), values[:32], 0)
	dt.Check(t, blas.Sum(s, a.Slice(0, 32, 0, 32), result))
	dt.Check(t, blas.Sum(s, members, sums))
	dt.WantClose(t, fetch(t, s, sums), slices.Repeat(fetch(t, s, result), batch), 0)
}
