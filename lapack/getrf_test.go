package lapack_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels/lu/panel"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

// luShape is a batch of m×n matrices.
type luShape struct{ batch, m, n int }

func (z luShape) len() int   { return z.batch * z.m * z.n }
func (z luShape) steps() int { return min(z.m, z.n) }

// luResult is what Getrf gave, on the host.
type luResult[T dt.Number] struct {
	lu        []T
	piv, info []int32
}

func runGetrf[T dt.Number](t *testing.T, s *device.Stream, layout dt.Layout, z luShape, data []T) luResult[T] {
	t.Helper()
	a := dt.Place(t, s, layout, data, z.batch, z.m, z.n)
	piv := dt.Place(t, s, layout, slices.Repeat([]int32{-7}, z.batch*z.steps()), z.batch, z.steps(), 1)
	info := dt.Place(t, s, layout, slices.Repeat([]int32{-7}, z.batch), 1, z.batch, 1)
	dt.Check(t, lapack.Getrf(s, a.Matrix, piv.Matrix, info.Matrix))
	result := luResult[T]{a.Result(t), piv.Result(t), info.Result(t)}
	dt.Check(t, a.Free())
	return result
}

func checkGetrfOf[T dt.Number](t *testing.T, s *device.Stream, layout dt.Layout, z luShape, data []T) luResult[T] {
	t.Helper()
	r := runGetrf(t, s, layout, z, data)
	dt.WantSmall(t, fmt.Sprint(z, " ", layout), lutest.FactorError(z.m, z.n, data, r.lu, r.piv))
	return r
}

func checkRandomGetrf[T dt.Number](t *testing.T, s *device.Stream, layout dt.Layout, z luShape) {
	t.Helper()
	data := dt.Random[T](uint64(z.len()), z.len())
	r := checkGetrfOf(t, s, layout, z, data)
	dt.WantClose(t, r.info, make([]int32, z.batch), 0)
	if roundingRarelyDecides := dt.Epsilon[T]() < 1e-10; roundingRarelyDecides && z.len()*z.steps() < 1e8 {
		dt.WantClose(t, r.piv, lutest.Pivots(z.m, z.n, data), 0)
	}
}

// panelShapes reach each kind of panel cheaply: strips, and bands.
func panelShapes[T dt.Number]() []luShape {
	return []luShape{{1, 390, 19}, {1, panel.MaxStripHeight(device.TypeOf[T]()) + 8, 11}}
}

func TestGetrfShapes(t *testing.T) {
	dt.Four(t, testGetrfShapes[float32], testGetrfShapes[float64], testGetrfShapes[complex64], testGetrfShapes[complex128])
}

func testGetrfShapes[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, z := range dt.Sizes(
		lutest.ByType[T](
			[]luShape{{1, 229, 229}, {8, 386, 20}, {1, 385, 1}, {1, 1, 385}, {2, 33, 400}, {2, 70, 400}, {5, 12, 400}, {2, 387, 67}, {1, 513, 9}, {1, 1025, 17}, {1, 2049, 10}, {1, 4097, 6}, {9, 8193, 2}},
			[]luShape{{1, 163, 163}, {8, 386, 10}, {1, 1, 385}, {2, 33, 400}, {1, 387, 67}, {1, 513, 9}, {1, 1025, 9}, {1, 2049, 6}, {2, 4097, 5}}),
		luShape{1, 1000, 1000}, luShape{1, 1283, 1283}, luShape{1, 2500, 1100}, luShape{1, 700, 3001}, luShape{5, 600, 600},
		luShape{300, 260, 260}, luShape{140, 330, 300}, luShape{3, 9000, 300}, luShape{1, 60000, 100}, luShape{1, 1000003, 19}, luShape{1, 4200, 4200},
	) {
		checkRandomGetrf[T](t, s, dt.Layouts[i%len(dt.Layouts)], z)
	}
}

// The tall shapes take bands of several widths and, where shared memory is small, bands in a workspace.
func TestGetrfOnEachTarget(t *testing.T) {
	t.Parallel()
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		checkRandomGetrf[float64](t, s, dt.Packed, luShape{1, 390, 12})
		checkRandomGetrf[float64](t, s, dt.Padded, luShape{1, 4100, 18})
	})
	checkRandomGetrf[float64](t, dt.Stream(t), dt.Packed, luShape{1, 4100, 35})
	checkRandomGetrf[float32](t, dt.StreamFor(t, ptx.SM75), dt.Packed, luShape{1, 8300, 16})
	checkRandomGetrf[complex64](t, dt.StreamFor(t, ptx.SM75), dt.Packed, luShape{1, 4100, 16})
	checkRandomGetrf[complex128](t, dt.StreamFor(t, ptx.SM75), dt.Packed, luShape{1, 2050, 17})
}

func TestGetrfBreaksTiesAsLAPACK(t *testing.T) {
	dt.Four(t, testGetrfBreaksTies[float32], testGetrfBreaksTies[float64], testGetrfBreaksTies[complex64], testGetrfBreaksTies[complex128])
}

// Column j has ±1 in a few rows that are otherwise zero, so no arithmetic rounds,
// and earlier interchanges have moved some of the rows that tie.
func testGetrfBreaksTies[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, z := range panelShapes[T]() {
		signs := make([]float64, z.len())
		for i, random := range dt.Random[float64](1, z.m) {
			if j := int((random + 1) * float64(z.n) / 2); i < z.n || i%7 == 0 {
				signs[i*z.n+j] = float64(1 - i%2*2)
			}
		}
		data := lutest.Rotated[T](z.m, z.n, signs)
		dt.WantClose(t, checkGetrfOf(t, s, dt.Packed, z, data).piv, lutest.Pivots(z.m, z.n, data), 0)
	}
}

func TestGetrfBadMembers(t *testing.T) {
	dt.Four(t, testGetrfBadMembers[float32], testGetrfBadMembers[float64], testGetrfBadMembers[complex64], testGetrfBadMembers[complex128])
}

func testGetrfBadMembers[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, z := range append(panelShapes[T](), luShape{1, 19, 390}) {
		size := z.len()
		good := dt.Random[T](2, size)
		zeroColumns, infinite := slices.Clone(good), slices.Clone(good)
		for i := range z.m {
			zeroColumns[i*z.n+3], zeroColumns[i*z.n+9] = 0, 0
		}
		infinite[5*z.n+1] = dt.As[T](math.Inf(1))
		// This NaN has the bits of an empty slot of the mailbox.
		blank := math.Float64frombits(math.MaxUint64)
		members := [][]T{slices.Repeat([]T{dt.As[T](complex(blank, blank))}, size), infinite, good, zeroColumns, make([]T, size)}
		z.batch = len(members)
		data := slices.Concat(members...)

		r := runGetrf(t, s, dt.Packed, z, data)
		dt.WantClose(t, r.info[2:], []int32{0, 4, 1}, 0)
		dt.WantSmall(t, "the finite members", lutest.FactorError(z.m, z.n, data[2*size:], r.lu[2*size:], r.piv[2*z.steps():]))
		dt.WantClose(t, r.lu[:size], members[0], 0)
		for i, p := range r.piv {
			if int(p) < i%z.steps() || int(p) >= z.m {
				t.Fatalf("%v: pivot %d is %d", z, i, p)
			}
		}
	}
}

func TestGetrfSubnormalPivots(t *testing.T) {
	dt.Four(t, testGetrfSubnormalPivots[float32], testGetrfSubnormalPivots[float64], testGetrfSubnormalPivots[complex64], testGetrfSubnormalPivots[complex128])
}

// The reciprocal of such a pivot overflows.
func testGetrfSubnormalPivots[T dt.Number](t *testing.T) {
	s, tiny := dt.Stream(t), math.Ldexp(1, -140)
	if device.TypeOf[T]().IsDouble() {
		tiny = math.Ldexp(1, -1060)
	}
	for _, z := range panelShapes[T]() {
		z.n = 1
		small := dt.As[T](complex(tiny, -tiny))
		column, want := slices.Repeat([]T{small}, z.m), slices.Repeat([]T{-0.25}, z.m)
		column[100], want[0] = -4*small, -4*small
		r := runGetrf(t, s, dt.Packed, z, column)
		dt.WantClose(t, r.lu, want, 0)
		dt.WantClose(t, r.info, []int32{0}, 0)
	}
}

// The shape has enough panels for a second stream, which a graph has to follow.
func TestGetrfLooksAheadInAGraph(t *testing.T) {
	t.Parallel()
	s, z := dt.Stream(t), luShape{1, 520, 131}
	if dt.Large() {
		z = luShape{1, 4500, 800}
	}
	data := dt.Random[float64](5, z.len())
	want := checkGetrfOf(t, s, dt.Packed, z, data)

	a := dt.Must(device.Upload(s, data, z.m, z.n))(t)
	piv, info := dt.Must(device.New[int32](s, z.n))(t), dt.Must(device.New[int32](s, 1))(t)
	graph := dt.Must(s.Device().Capture(func(s *device.Stream) error { return lapack.Getrf(s, a, piv, info) }))(t)
	dt.Check(t, s.Replay(graph))
	dt.WantClose(t, dt.Must(device.Download(s, a))(t), want.lu, 0)
	dt.WantClose(t, dt.Must(device.Download(s, piv))(t), want.piv, 0)
}

func TestGetrfRepeats(t *testing.T) {
	t.Parallel()
	s, runs, shapes := dt.Stream(t), 2, panelShapes[float64]()
	if dt.Large() {
		runs, shapes = 100, []luShape{{1, 1100, 530}, {1, 8200, 70}}
	}
	for _, z := range shapes {
		original, a := dt.Must(device.Upload(s, dt.Random[float64](3, z.len()), z.m, z.n))(t), dt.Must(device.New[float64](s, z.m, z.n))(t)
		piv, info := dt.Must(device.New[int32](s, z.n))(t), dt.Must(device.New[int32](s, 1))(t)
		inUse := s.Device().Stats().BytesInUse
		var first []float64
		for run := range runs {
			dt.Check(t, blas.Copy(s, original, a))
			dt.Check(t, lapack.Getrf(s, a, piv, info))
			if lu := dt.Must(device.Download(s, a))(t); run == 0 {
				first = lu
			} else if !slices.Equal(lu, first) {
				t.Fatalf("%v: run %d differs from the first", z, run)
			}
		}
		if now := s.Device().Stats().BytesInUse; now != inUse {
			t.Errorf("%v: %d bytes in use, and %d before", z, now, inUse)
		}
	}
}

// A is the identity upside down, with ½ in the last column.
func TestGetrfBeyond2To31Elements(t *testing.T) {
	dt.NeedLarge(t)
	const m, n = 1<<26 + 1, 33
	s := dt.Stream(t)
	a, piv, info := dt.Must(device.Zeros[float32](s, m, n))(t), dt.Must(device.New[int32](s, n))(t), dt.Must(device.New[int32](s, 1))(t)
	dt.Check(t, blas.Fill(s, 0.5, a.Col(n-1)))
	dt.Check(t, blas.Fill(s, 1, a.ReverseRows().Diag(0)))
	dt.Check(t, lapack.Getrf(s, a, piv, info))
	for i, p := range dt.Must(device.Download(s, piv))(t) {
		if int(p) != m-1-i {
			t.Fatalf("pivot %d is %d, want %d", i, p, m-1-i)
		}
	}
	dt.WantClose(t, dt.Must(device.Download(s, a.Row(m-1)))(t), append(make([]float32, n-1), 0.5), 0)
}

func TestGetrfEmpty(t *testing.T) {
	s := dt.Stream(t)
	for _, z := range []luShape{{0, 300, 300}, {2, 0, 300}, {2, 3, 0}} {
		dt.WantClose(t, runGetrf[float32](t, s, dt.Padded, z, nil).info, make([]int32, z.batch), 0)
	}
}

func TestGetrfRejects(t *testing.T) {
	s, data := dt.Stream(t), dt.Random[float64](4, 24)
	a := dt.Must(device.Upload(s, data, 2, 4, 3))(t)
	piv, info := dt.Must(device.New[int32](s, 2, 4, 1))(t), dt.Must(device.New[int32](s, 2))(t)
	fitting := piv.Slice(0, 3, 0, 1)
	dt.WantError(t, lapack.Getrf(s, a, piv, info), "lapack.Getrf", "piv (2×4×1) must be 3×1", "a (2×4×3)")
	dt.WantError(t, lapack.Getrf(s, a, fitting.Member(0), info), "batch sizes")
	dt.WantError(t, lapack.Getrf(s, a, fitting, info.Slice(0, 1, 0, 1)), "info", "batch sizes")
	dt.WantError(t, lapack.Getrf(s, a, fitting, piv.Slice(0, 1, 0, 1)), "overlaps")
	dt.WantError(t, lapack.Getrf(s, a.Member(0).Broadcast(2, 4, 3), fitting, info), "overlap")
	dt.WantError(t, lapack.Getrf(nil, a, fitting, info), "stream")
	dt.WantClose(t, dt.Must(device.Download(s, a))(t), data, 0)
}
