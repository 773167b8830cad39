package blas_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// mttkrpError compares got with the unfolded tensor times the formed Khatri-Rao product.
func mttkrpError[T blas.Number](got, tensor dt.Host[T], factors []dt.Host[T], mode int) float64 {
	batch, rows, rank := got.Shape[0], got.Shape[1], got.Shape[2]
	others, depth, after := slices.Delete(slices.Clone(factors), mode, mode+1), 1, 1
	for i, f := range others {
		if depth *= f.Shape[1]; i >= mode {
			after *= f.Shape[1]
		}
	}
	unfolded := dt.Tabulate(dt.Shape{batch, rows, depth}, func(member, i, j int) T {
		return tensor.Member(member % tensor.Shape[0])[(j/after*rows+i)*after+j%after]
	})
	khatriRao := dt.Tabulate(dt.Shape{batch, depth, rank}, func(member, j, r int) T {
		product := complex128(1)
		for _, f := range slices.Backward(others) {
			product, j = product*dt.As[complex128](f.At(member, j%f.Shape[1], r)), j/f.Shape[1]
		}
		return dt.As[T](product)
	})
	return dt.ProductError(got, 1, unfolded, khatriRao, 0, got)
}

type mttkrpCase struct {
	extents     []int
	batch, rank int
}

func hostsOf[T blas.Number](c mttkrpCase) (tensor dt.Host[T], factors []dt.Host[T]) {
	shapes, size := make([]dt.Shape, len(c.extents)), 1
	for i, n := range c.extents {
		if shapes[i], size = (dt.Shape{1, n, c.rank}), size*n; i%2 == 1 {
			shapes[i][0] = c.batch
		}
	}
	return dt.RandomHost[T](1, dt.Shape{c.batch, c.extents[0], size / max(1, c.extents[0])}), randomHosts[T](shapes)
}

func mttkrp[T blas.Number](t *testing.T, s *device.Stream, layout dt.Layout, tensor dt.Host[T], factors []dt.Host[T], mode int) dt.Host[T] {
	t.Helper()
	shape := dt.Shape{tensor.Shape[0], factors[mode].Shape[1], factors[mode].Shape[2]}
	dst := dt.Place(t, s, layout, dt.Unset[T](shape).Data, shape[0], shape[1], shape[2])
	dt.Check(t, blas.MTTKRP(s, dt.PlaceAll(t, s, layout, tensor)[0], dt.PlaceAll(t, s, layout, factors...), mode, dst.Matrix))
	return dt.Host[T]{Shape: shape, Data: dst.Result(t)}
}

// checkMTTKRP checks the first, a middle and the last mode, with the layouts in turn.
func checkMTTKRP[T blas.Number](t *testing.T, s *device.Stream, c mttkrpCase, layout int) {
	t.Helper()
	tensor, factors := hostsOf[T](c)
	for i, mode := range slices.Compact([]int{0, len(factors) / 2, len(factors) - 1}) {
		layout := dt.Layouts[(layout+i)%len(dt.Layouts)]
		dt.WantSmall(t, fmt.Sprint(c, " mode ", mode, " ", layout), mttkrpError(mttkrp(t, s, layout, tensor, factors, mode), tensor, factors, mode))
	}
}

func TestMTTKRP(t *testing.T) {
	dt.Four(t, testMTTKRP[float32], testMTTKRP[float64], testMTTKRP[complex64], testMTTKRP[complex128])
}

func testMTTKRP[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, c := range dt.Sizes([]mttkrpCase{
		{[]int{64, 2, 64}, 1, 16},
		{[]int{65, 3, 5}, 2, 17},
		{[]int{5}, 1, 2},
		{[]int{3, 130}, 1, 33},
		{[]int{2, 3, 1, 2, 2, 1, 2, 3, 2}, 2, 3},
		{[]int{3, 0, 2}, 1, 2},
		{[]int{3, 2}, 0, 2},
		{[]int{3, 2}, 1, 0},
	}, mttkrpCase{[]int{128, 128, 128}, 1, 32}, mttkrpCase{[]int{33, 47, 21, 35}, 2, 10}, mttkrpCase{[]int{40000, 70}, 1, 5}, mttkrpCase{[]int{2, 3, 2}, 65537, 2}) {
		checkMTTKRP[T](t, s, c, i)
	}
}

func TestMTTKRPOnEachTarget(t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		checkMTTKRP[float32](t, s, mttkrpCase{[]int{5, 3, 66}, 1, 20}, 0)
		checkMTTKRP[complex128](t, s, mttkrpCase{[]int{18, 3}, 1, 3}, 0)
	})
}

// The sum is so long that each block forms weights more than once.
func TestMTTKRPOfALongSum(t *testing.T) {
	s := dt.Stream(t)
	tensor, factors := hostsOf[float64](mttkrpCase{[]int{2, 3 * 17 * s.Device().Info().Multiprocessors, 30}, 1, 2})
	dt.WantSmall(t, "product", mttkrpError(mttkrp(t, s, dt.Packed, tensor, factors, 0), tensor, factors, 0))
}

func TestMTTKRPKeepsMembersApart(t *testing.T) {
	s := dt.Stream(t)
	tensor, factors := hostsOf[float32](mttkrpCase{[]int{3, 4, 5}, 4, 2})
	for member, scale := range []float32{1e-30, 1, 1e30, float32(math.NaN())} {
		for i := range tensor.Member(member) {
			tensor.Member(member)[i] *= scale
		}
	}
	got := mttkrp(t, s, dt.Packed, tensor, factors, 1)
	finite := dt.Host[float32]{Shape: dt.Shape{3, 4, 2}, Data: got.Data[:24]}
	dt.WantSmall(t, "the finite members", mttkrpError(finite, tensor, factors, 1))
}

func TestMTTKRPOfAWholeBatchIntoItsFactor(t *testing.T) {
	s := dt.Stream(t)
	tensor, hosts := hostsOf[float64](mttkrpCase{[]int{3, 4, 5}, 1, 2})
	factors := dt.PlaceAll(t, s, dt.Packed, hosts...)
	dt.Check(t, blas.MTTKRP(s, dt.Must(device.Upload(s, tensor.Data, 3, 4, 5))(t), factors, 1, factors[1]))
	got := dt.Host[float64]{Shape: hosts[1].Shape, Data: dt.Must(device.Download(s, factors[1]))(t)}
	dt.WantSmall(t, "product", mttkrpError(got, tensor, hosts, 1))
}

func TestMTTKRPOfAWholeBatchWithAnEmptyMode(t *testing.T) {
	s := dt.Stream(t)
	m := func(shape ...int) device.Matrix[float32] { return dt.Must(device.New[float32](s, shape...))(t) }
	factors := []device.Matrix[float32]{m(3, 1), m(0, 1), m(5, 1)}
	dt.Check(t, blas.MTTKRP(s, m(3, 0, 5), factors, 0, factors[0]))
	dt.WantClose(t, dt.Must(device.Download(s, factors[0]))(t), []float32{0, 0, 0}, 0)
}

func TestMTTKRPOfOver2To31Elements(t *testing.T) {
	dt.NeedLarge(t)
	const n = 1300
	s := dt.Stream(t)
	tensor, ones, dst := dt.Must(device.New[float32](s, n, n, n))(t), dt.Must(device.Upload(s, []float32{1}, 1))(t).Broadcast(n, 1), dt.Must(device.New[float32](s, n))(t)
	dt.Check(t, errors.Join(blas.Fill(s, 1, tensor), blas.Fill(s, 2, tensor.Member(n-1))))
	for mode, want := range [][]float32{append(slices.Repeat([]float32{n * n}, n-1), 2*n*n), slices.Repeat([]float32{n*n + n}, n), slices.Repeat([]float32{n*n + n}, n)} {
		dt.Check(t, blas.MTTKRP(s, tensor, []device.Matrix[float32]{ones, ones, ones}, mode, dst))
		dt.WantClose(t, dt.Must(device.Download(s, dst))(t), want, 0)
	}
}

func TestMTTKRPRefuses(t *testing.T) {
	s := dt.Stream(t)
	m := func(shape ...int) device.Matrix[float64] { return dt.Must(device.New[float64](s, shape...))(t) }
	factors, tensor := []device.Matrix[float64]{m(3, 2), m(4, 2), m(5, 2)}, m(3, 4, 5)
	for want, err := range map[string]error{
		"tensor (12×6) must have an element for each choice of rows of the factors (3×2, 4×2, 5×2)": blas.MTTKRP(s, m(12, 6), factors, 0, m(3, 2)),
		"dst (3×2) must be 4×2": blas.MTTKRP(s, tensor, factors, 1, m(3, 2)),
		"factors[2] (5×3)":      blas.MTTKRP(s, tensor, append(factors[:2:2], m(5, 3)), 0, m(3, 2)),
	} {
		if dt.WantError(t, err, "blas.MTTKRP", want); !errors.Is(err, device.ErrShape) {
			t.Errorf("%v is no ErrShape", err)
		}
	}
	dt.WantError(t, blas.MTTKRP(s, tensor, factors, 3, m(3, 2)), "mode is 3, but there are 3 factors")
	dt.WantError(t, blas.MTTKRP(s, tensor, factors, -1, m(3, 2)), "mode is -1")
	dt.WantError(t, blas.MTTKRP(s, tensor, factors, 0, tensor.Member(1).Slice(0, 3, 0, 2)), "overlaps tensor")
	dt.WantError(t, blas.MTTKRP(s, tensor, factors, 0, factors[1].Slice(0, 3, 0, 2)), "overlaps factors[1]")
}

// The axes of the view hold one, one and three modes, so the modes beside the result's make up to four runs.
func TestMTTKRPReadsAViewWhereItLies(t *testing.T) {
	s, c := dt.Stream(t), mttkrpCase{[]int{3, 2, 2, 3, 30}, 1, 2}
	tensor, hosts := hostsOf[float64](c)
	factors := dt.PlaceAll(t, s, dt.Packed, hosts...)
	for _, layout := range append([]dt.Layout{dt.PackedColumns}, dt.Layouts...) {
		view := dt.Place(t, s, layout, tensor.Data, 3, 2, 180)
		for mode, f := range hosts {
			dst, before := dt.Must(device.New[float64](s, f.Shape[1], c.rank))(t), s.Device().Stats().Launches
			dt.Check(t, blas.MTTKRP(s, view.Matrix, factors, mode, dst))
			if launches := s.Device().Stats().Launches - before; launches > 2 {
				t.Errorf("%v, mode %d: %d launches are more than the product and the sum of its parts", layout, mode, launches)
			}
			got := dt.Host[float64]{Shape: f.Shape, Data: dt.Must(device.Download(s, dst))(t)}
			dt.WantSmall(t, fmt.Sprint(layout, " mode ", mode), mttkrpError(got, tensor, hosts, mode))
		}
	}
}

func TestMTTKRPProperties(t *testing.T) {
	dt.Properties{"complex64": anyMTTKRP[complex64]}.Check(t)
}

// The view's rows may be any divisor of the tensor's size, and so may cut through a mode.
func anyMTTKRP[T blas.Number](c *dt.Case) {
	shape, size := mttkrpCase{batch: c.Int("batch", 1, 2), rank: c.Int("rank", 1, 5)}, 1
	for range c.Int("modes", 1, 11) {
		n := c.Int("extent", 1, max(1, min(dt.OneOf(c, "class", 2, 3, 20), 300/size)))
		shape.extents, size = append(shape.extents, n), size*n
	}
	tensor, hosts := hostsOf[T](shape)
	rows := c.Int("rows", 1, size)
	for size%rows != 0 {
		rows--
	}
	tensor.Shape = dt.Shape{shape.batch, rows, size / rows}
	var factors []device.Matrix[T]
	for i, h := range hosts {
		factors = append(factors, dt.Input(c, fmt.Sprint("a", i), h))
	}
	mode := c.Int("mode", 0, len(hosts)-1)
	dst := dt.Output[T](c, "dst", dt.Shape{shape.batch, shape.extents[mode], shape.rank})
	dt.Check(c, blas.MTTKRP(c.Stream, dt.Input(c, "tensor", tensor), factors, mode, dst.Matrix))
	dt.WantSmall(c, "product", mttkrpError(dst.Host(), tensor, hosts, mode))
}
