package stress

import (
	"fmt"
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/sparse"
)

// unfenced lets a view span several allocations. The emulator spaces those evenly
// and far apart, so such a view has offsets beyond 32 bits and takes little memory.
type unfenced struct{ driver.Backend }

func (unfenced) Holds(driver.Address, int) error { return nil }

// spreader makes matrices whose positions along one axis lie apart: just, or far.
type spreader struct {
	*operands
	axis int
	far  bool
}

// matrix returns two members that are near the identity.
func (p spreader) matrix(rows, cols int) matrix {
	shape, strides, length := [3]int{2, rows, cols}, [3]int{}, 1
	for axis := 2; axis >= 0; axis-- {
		if axis != p.axis {
			strides[axis], length = length, length*shape[axis]
		}
	}
	pitch := length/4*4 + 4 // as aligned as the far one, so that the same code runs
	first := dt.Must(device.New[float64](p.s, shape[p.axis], pitch))(p.t)
	if p.far {
		first = dt.Must(device.New[float64](p.s, length))(p.t)
		for range max(1, shape[p.axis]-1) {
			dt.Must(device.New[float64](p.s, length))(p.t)
		}
		last := dt.Must(device.New[float64](p.s, 1))(p.t)
		if pitch = int(last.Address()-first.Address()) / max(2, shape[p.axis]) / 8; pitch <= math.MaxUint32 {
			p.t.Fatalf("allocations lie only %d elements apart", pitch)
		}
		first = dt.Must(device.Wrap[float64](p.s, first.Address(), shape[p.axis], 1<<10, pitch>>10))(p.t)
	}
	strides[p.axis] = pitch
	m := own(p.operands, first.Strided(0, shape, strides))
	dt.Check(p.t, blas.Copy(p.s, p.noisy(2*rows, cols, 0.5/float64(rows), func(int) int { return 0 }).Reshape(2, rows, cols), m))
	dt.Check(p.t, blas.Add(p.s, m.Diag(0), p.graded(1, 1), m.Diag(0)))
	return m
}

func (p spreader) pivots(n int) device.Matrix[int32] { return p.ints(2*n).Reshape(2, n, 1) }

// stridedRoutines take an m×n matrix, at sizes that reach each family of kernels.
var stridedRoutines = []struct {
	name   string
	shapes [][2]int
	run    func(p spreader, m, n int) error
}{
	{"Trsv", [][2]int{{5, 1}, {130, 1}}, func(p spreader, m, _ int) error {
		return blas.Trsv(p.s, blas.Upper, blas.NoTrans, blas.NonUnit, p.matrix(m, m), p.matrix(m, 1))
	}},
	{"Trsm", [][2]int{{5, 3}, {130, 2}}, func(p spreader, m, n int) error {
		return blas.Trsm(p.s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, p.matrix(m, m), p.matrix(m, n))
	}},
	{"Gemm", [][2]int{{3, 3}, {33, 70}}, func(p spreader, m, n int) error {
		return blas.Gemm(p.s, blas.NoTrans, blas.NoTrans, 1, p.matrix(m, n), p.matrix(n, m), 1, p.matrix(m, m))
	}},
	{"Syrk", [][2]int{{3, 3}, {33, 70}}, func(p spreader, m, n int) error {
		return blas.Syrk(p.s, blas.Upper, blas.NoTrans, 1, p.matrix(m, n), 1, p.matrix(m, m))
	}},
	{"Trmm", [][2]int{{5, 3}, {100, 2}}, func(p spreader, m, n int) error {
		return blas.Trmm(p.s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, p.matrix(m, m), p.matrix(m, n))
	}},
	{"Kron", [][2]int{{5, 3}}, func(p spreader, m, n int) error {
		return blas.Kron(p.s, p.matrix(m, n), p.matrix(n, 2), p.matrix(m*n, 2*n))
	}},
	{"KronMul", [][2]int{{5, 3}}, func(p spreader, m, n int) error {
		return blas.KronMul(p.s, []matrix{p.matrix(m, n), p.matrix(2, 2)}, p.matrix(2*n, 2), p.matrix(2*m, 2))
	}},
	{"MTTKRP", [][2]int{{5, 3}}, func(p spreader, m, n int) error {
		return blas.MTTKRP(p.s, p.matrix(m, n), []matrix{p.matrix(m, 2), p.matrix(n, 2)}, 0, p.matrix(m, 2))
	}},
	{"Sum", [][2]int{{5, 20}}, func(p spreader, m, n int) error { return blas.Sum(p.s, p.matrix(m, n), p.matrix(m, 1)) }},
	{"Map", [][2]int{{5, 3}, {20, 9}}, func(p spreader, m, n int) error {
		dt.Check(p.t, damping.Run(p.s, p.matrix(n, m).T(), 0.5, p.matrix(m, n)))
		return dampingWithSum.Run(p.s, p.matrix(m, n), 0.5, p.matrix(m, n), p.matrix(1, n))
	}},
	{"Getrf", [][2]int{{5, 5}, {50, 5}, {390, 9}, {4100, 2}}, func(p spreader, m, n int) error {
		return lapack.Getrf(p.s, p.matrix(m, n).ReverseRows(), p.pivots(n), p.ints(2))
	}},
	{"Potrf", [][2]int{{5, 5}, {70, 70}}, func(p spreader, n, _ int) error { return lapack.Potrf(p.s, blas.Lower, p.matrix(n, n), p.ints(2)) }},
	{"Lanhe, Posv, Pocon and Potri", [][2]int{{5, 3}, {41, 2}, {81, 1}}, func(p spreader, m, n int) error {
		a, norm := p.matrix(m, m), p.matrix(1, 1)
		dt.Check(p.t, lapack.Lanhe(p.s, lapack.MaxRowSum, blas.Lower, a, norm))
		dt.Check(p.t, lapack.Posv(p.s, blas.Lower, a, p.matrix(m, n), p.ints(2)))
		dt.Check(p.t, lapack.Pocon(p.s, blas.Lower, a, norm, p.matrix(1, 1)))
		return lapack.Potri(p.s, blas.Lower, a)
	}},
	{"Laswp", [][2]int{{5, 3}, {20, 3}}, func(p spreader, m, n int) error {
		return lapack.Laswp(p.s, blas.NoTrans, p.scrambled(m), p.matrix(m, n))
	}},
	{"Inv", [][2]int{{5, 5}, {49, 49}}, func(p spreader, n, _ int) error { return lapack.Inv(p.s, p.matrix(n, n), p.matrix(n, n), p.ints(2)) }},
	{"Det", [][2]int{{5, 5}}, func(p spreader, n, _ int) error { return lapack.Det(p.s, p.matrix(n, n), p.pivots(n), p.matrix(1, 1)) }},
	{"Geqrf", [][2]int{{5, 3}, {200, 3}, {1100, 9}}, func(p spreader, m, n int) error { return lapack.Geqrf(p.s, p.matrix(m, n), p.matrix(n, 1)) }},
	{"Ormqr", [][2]int{{5, 3}, {130, 5}, {1030, 2}}, func(p spreader, m, n int) error {
		return lapack.Ormqr(p.s, blas.Left, blas.Trans, p.matrix(m, n), p.matrix(n, 1), p.matrix(m, 2))
	}},
	{"Gesvj", [][2]int{{3, 3}, {9, 6}}, func(p spreader, m, n int) error {
		return lapack.Gesvj(p.s, lapack.ThinVectors, lapack.ThinVectors, p.matrix(m, n), p.matrix(n, 1), p.matrix(m, n), p.matrix(n, n), p.ints(2))
	}},
	{"Heevx", [][2]int{{5, 3}, {35, 2}}, func(p spreader, n, count int) error {
		return lapack.Heevx(p.s, blas.Lower, 0, count, p.matrix(n, n), p.matrix(count, 1), p.matrix(n, count), p.ints(2))
	}},
	{"SpMV and Plan.Solve", [][2]int{{16, 2}}, func(p spreader, m, n int) error {
		a, y := dt.Must(sparse.UploadMatrixMarket[float64](p.s, mesh(4)))(p.t), p.matrix(m, n)
		dt.Check(p.t, sparse.SpMV(p.s, sparse.NoTrans, 1, a, p.matrix(m, n), 1, y))
		return p.plan(a).Solve(p.s, y)
	}},
}

// Matrices of more than 2³¹ elements need a GPU. This finds most offsets of 32 bits without one.
func TestStridesBeyond32Bits(t *testing.T) {
	t.Parallel()
	d := dt.Must(device.FromBackend(unfenced{emu.New(ptx.SM90, 1)}))(t)
	t.Cleanup(func() { dt.Check(t, d.Close()) })
	for _, routine := range stridedRoutines {
		for _, shape := range routine.shapes {
			for axis, name := range []string{"members", "rows", "columns"} {
				t.Run(fmt.Sprint(routine.name, shape, name), func(t *testing.T) {
					outcomeOf := func(far bool) outcome {
						p := spreader{&operands{t: t, s: d.Stream()}, axis, far}
						dt.Check(t, routine.run(p, shape[0], shape[1]))
						return dt.Must(p.collect())(t)
					}
					dt.Check(t, outcomeOf(true).compare(outcomeOf(false)))
				})
			}
		}
	}
}
