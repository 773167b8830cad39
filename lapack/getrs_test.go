package lapack_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/lapack"
)

// factorOnDevice returns the factors of a batch of n×n matrices.
func factorOnDevice[T dt.Number](t *testing.T, s *device.Stream, layout dt.Layout, n int, a []T) (device.Matrix[T], device.Matrix[int32]) {
	t.Helper()
	batch := len(a) / (n * n)
	lu, piv := dt.Place(t, s, layout, a, batch, n, n).Matrix, dt.Must(device.New[int32](s, batch, n, 1))(t)
	dt.Check(t, lapack.Getrf(s, lu, piv, dt.Must(device.New[int32](s, batch))(t)))
	return lu, piv
}

func TestGetrs(t *testing.T) {
	dt.Four(t, testGetrs[float32], testGetrs[float64], testGetrs[complex64], testGetrs[complex128])
}

func testGetrs[T dt.Number](t *testing.T) {
	type problem struct{ matrices, batch, n, cols int }
	s := dt.Stream(t)
	for i, p := range dt.Sizes([]problem{{1, 1, 1, 1}, {70, 70, 5, 2}, {1, 3, 20, 33}, {2, 2, 67, 1}, {1, 1, 40, 5}},
		problem{65537, 65537, 3, 2}, problem{1, 1, 1500, 1}, problem{2, 2, 700, 300}, problem{1, 1, 10, 524281}) {
		a, b := dt.Random[T](1, p.matrices*p.n*p.n), dt.Random[T](2, p.batch*p.n*p.cols)
		lu, piv := factorOnDevice(t, s, dt.Layouts[i%len(dt.Layouts)], p.n, a)
		for _, trans := range []blas.Transpose{blas.NoTrans, blas.Trans, blas.ConjTrans} {
			op := lutest.Op(trans, dt.Host[T]{Shape: dt.Shape{p.matrices, p.n, p.n}, Data: a}).Data
			x := dt.Place(t, s, dt.Layouts[(i+1)%len(dt.Layouts)], b, p.batch, p.n, p.cols)
			dt.Check(t, lapack.Getrs(s, trans, lu, piv, x.Matrix))
			dt.WantSmall(t, fmt.Sprintf("%+v %c", p, trans), lutest.SolveError(p.n, p.cols, op, x.Result(t), b))
		}
	}
}

func TestGetri(t *testing.T) {
	dt.Four(t, testGetri[float32], testGetri[float64], testGetri[complex64], testGetri[complex128])
}

func testGetri[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, z := range dt.Sizes([]luShape{{1, 1, 1}, {3, 9, 9}, {1, 70, 70}}, luShape{3, 300, 300}, luShape{1, 2100, 2100}) {
		a, layout := dt.Random[T](3, z.len()), dt.Layouts[i%len(dt.Layouts)]
		lu, piv := factorOnDevice(t, s, layout, z.n, a)
		inv := dt.Place(t, s, layout, a, z.batch, z.n, z.n)
		dt.Check(t, lapack.Getri(s, lu, piv, inv.Matrix))
		dt.WantSmall(t, fmt.Sprint(z), lutest.InverseError(z.n, a, inv.Result(t)))
	}
}

func TestGetriSingularMemberLeavesTheOthers(t *testing.T) {
	s := dt.Stream(t)
	lu, piv := factorOnDevice(t, s, dt.Packed, 2, []float32{1, 0, 0, 1, 1, 2, 2, 4, 2, 1, 1, 1})
	inv := dt.Must(device.New[float32](s, 3, 2, 2))(t)
	dt.Check(t, lapack.Getri(s, lu, piv, inv))
	got := dt.Must(device.Download(s, inv))(t)
	dt.WantClose(t, slices.Concat(got[:4], got[8:]), []float32{1, 0, 0, 1, 1, -1, -1, 2}, 0)
	if slices.ContainsFunc(got[4:8], func(v float32) bool { return v*0 == 0 }) {
		t.Errorf("the singular member's inverse %v has a finite element", got[4:8])
	}
}

func TestGetrsAndGetriReject(t *testing.T) {
	s := dt.Stream(t)
	lu, piv := factorOnDevice(t, s, dt.Packed, 3, dt.Random[float64](4, 9))
	b := dt.Must(device.Zeros[float64](s, 3, 2))(t)
	dt.WantError(t, lapack.Getrs(s, 'x', lu, piv, b), "lapack.Getrs", "trans")
	dt.WantError(t, lapack.Getrs(s, blas.NoTrans, lu.Slice(0, 3, 0, 2), piv, b), "lu (3×2) is not square")
	dt.WantError(t, lapack.Getrs(s, blas.NoTrans, lu, piv.Slice(0, 2, 0, 1), b), "piv (2×1) must be 3×1")
	dt.WantError(t, lapack.Getrs(s, blas.NoTrans, lu, piv, b.T()), "b (2×3) must be 3×3", "lu (3×3)")
	dt.WantError(t, lapack.Getri(s, lu, piv, b), "lapack.Getri", "inv (3×2) must be 3×3")
	dt.WantError(t, lapack.Getri(s, lu, piv, lu), "overlaps")
	dt.WantClose(t, dt.Must(device.Download(s, b))(t), make([]float64, 6), 0)

	dt.Check(t, lapack.Getrs(s, blas.Trans, lu, piv, b.Slice(0, 3, 0, 0)))
	dt.Check(t, lapack.Getri(s, lu.Slice(0, 0, 0, 0), piv.Slice(0, 0, 0, 1), b.Slice(0, 0, 0, 0)))
}
