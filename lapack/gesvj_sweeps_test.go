package lapack

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/svd/blockjacobi"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
)

func TestGesvjSharesPanelsOutInEveryWay(t *testing.T) {
	dt.NeedTime(t)
	t.Parallel()
	for _, c := range []struct {
		target             ptx.Target
		width, batch, m, n int
		quick              bool
	}{
		{ptx.SM90, 64, 1, 128, 128, false}, // splits of two pairs
		{ptx.SM80, 32, 3, 96, 96, false},   // on the emulator, a block takes several pairs
		{ptx.SM75, 32, 10, 32, 32, false},  // and here several members
		{ptx.SM86, 32, 1, 64, 32, false},   // two splits
		{ptx.SM90, 32, 1, 288, 32, true},   // splits of unequal length
		{ptx.SM90, 32, 1, 64, 48, true},    // an odd number of panels, in splits
		{ptx.SM75, 32, 3, 96, 80, false},   // and whole
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			checkOrthogonalize[float64, float64](t, dt.StreamFor(t, c.target), blockjacobi.Sweeps{DType: ptx.F64, Width: c.width, Quick: c.quick}, c.batch, c.m, c.n)
		})
	}
	for _, width := range []int{32, 64} {
		checkOrthogonalize[float32, float32](t, dt.StreamFor(t, ptx.SM90), blockjacobi.Sweeps{DType: ptx.F32, Width: width}, 1, 2*width, width)
	}
	checkOrthogonalize[float32, complex64](t, dt.StreamFor(t, ptx.SM90), blockjacobi.Sweeps{DType: ptx.C64, Width: 32, Quick: true}, 1, 64, 32)
	checkOrthogonalize[float64, complex128](t, dt.StreamFor(t, ptx.SM90), blockjacobi.Sweeps{DType: ptx.C128, Width: 32, Quick: true}, 1, 96, 32)
	checkOrthogonalize[float64, complex128](t, dt.StreamFor(t, ptx.SM75), blockjacobi.Sweeps{DType: ptx.C128, Width: 32, Quick: true}, 3, 96, 48) // in two stages
}

// checkOrthogonalize uses columns that differ in length, and are oblique only to a
// few in other panels. They converge in few sweeps, and only if all panels meet.
func checkOrthogonalize[R Float, T dt.Number](t *testing.T, s *device.Stream, variant blockjacobi.Sweeps, batch, m, n int) {
	t.Helper()
	height := m + kernels.RoundUp(n, variant.Width)
	start := tabulate[T](height, n, func(i, j int) float64 {
		switch {
		case i == j:
			return float64(n - j)
		case i == m+j, j%7 == 0 && i == (5*j+19)%n:
			return 1
		}
		return 0
	})
	x := dt.Must(device.New[T](s, batch, n, height))(t).T()
	dt.Check(t, device.UploadTo(s, slices.Repeat(start, batch), x))
	flags := slices.Repeat([]int32{1}, batch)
	flags[batch/2] = int32(launch.Flag(batch == 1))
	pending, floors := dt.Must(device.Upload(s, flags))(t), dt.Must(device.Upload(s, slices.Repeat([]R{1e-30}, batch)))(t)
	scratch := launch.Scratch{Stream: s}
	newOrthogonalizer[R](&scratch, variant, x, m, 1).run(floors, pending, maxSweeps(launch.Card(s), variant.DType, x.Cols()))
	dt.Check(t, scratch.Close())
	dt.WantClose(t, dt.Must(device.Download(s, pending))(t), make([]int32, batch), 0)

	got := dt.Must(device.Download(s, x.Member(0)))(t)
	for member, flag := range flags {
		dt.WantClose(t, dt.Must(device.Download(s, x.Member(member)))(t), [][]T{start, got}[flag], 0)
	}
	a, w := dt.Dense(m, n, start[:m*n]), dt.Dense(m, n, got[:m*n])
	var v mat.Dense // the rows below start as a unitary matrix
	v.Mul(dt.Dense(n, n, start[m*n:][:n*n]).T(), dt.Dense(n, n, got[m*n:][:n*n]))
	var residual, gramW, gramV mat.Dense
	residual.Mul(a, &v)
	residual.Sub(&residual, w)
	gramW.Mul(w.T(), w)
	gramV.Mul(v.T(), &v)
	worst := mat.Norm(&residual, 1) / mat.Norm(a, 1) / float64(n)
	for i := range n * dt.Parts[T]() {
		worst = max(worst, math.Abs(gramV.At(i, i)-1))
		for j := range i {
			worst = max(worst, math.Abs(gramV.At(i, j)), math.Abs(gramW.At(i, j))/math.Sqrt(gramW.At(i, i)*gramW.At(j, j)))
		}
	}
	dt.WantSmall(t, "residual and cosines", worst/dt.Epsilon[T]())
}

// A wrong angle would only cost sweeps, since any rotation is unitary. But the phases of a matrix's
// rows and columns change no angle, so its columns have the same norms after one sweep as without them.
func TestGesvjChoosesTheAnglesOfTheRealMatrix(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, c := range []svdCall{thinSVD(4, 4), thinSVD(12, 9), thinSVD(32, 32).asLarge()} {
		c.sweeps = 1
		a := dt.Random[float64](14, c.m*c.n)
		dt.WantClose(t, dt.Convert[float64](runSVD(t, s, c, dt.Twisted[complex128](c.m, c.n, a)).sigma), runSVD(t, s, c, a).sigma, 1e-4)
	}
}

// Every cosine is within the tolerance of such long columns, and far above the rounding errors.
func TestGesvjRotatesCosinesNearTheTolerance(t *testing.T) {
	t.Parallel()
	const m, n, cosine = 1600, 8, 15
	eps := dt.Epsilon[float32]()
	a := tabulate[float32](m, n, func(i, j int) float64 {
		if i == j {
			return float64(n - j)
		}
		return float64(launch.Flag(i < j)*(n-j)) * cosine * eps
	})
	u := dt.Dense(m, n, checkedSVD(t, dt.Stream(t), thinSVD(m, n).asLarge(), a).u)
	if got := mat.Dot(u.ColView(0), u.ColView(n-1)) / eps; math.Abs(got) > 2 {
		t.Errorf("a cosine of %d ε has become %.1f ε", cosine, got)
	}
}

func TestGesvjOfManyPanels(t *testing.T) {
	dt.NeedLarge(t)
	dt.Four(t, testGesvjOfManyPanels[float32], testGesvjOfManyPanels[float64], testGesvjOfManyPanels[complex64], testGesvjOfManyPanels[complex128])
}

func testGesvjOfManyPanels[T dt.Number](t *testing.T) {
	const m, n = 330, 260
	c, smallest := thinSVD(m, n).asLarge(), byPrecision[T](1e-6, 1e-12)
	graded := withSpectrum[T](m, n, func(i int) float64 { return math.Pow(smallest, float64(i)/n) })
	clustered := withSpectrum[T](m, n, func(i int) float64 { return float64(i % 3) })
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		checkedSVD(t, s, c, graded)
		checkedSVD(t, s, c, slices.Concat(graded, clustered, dt.Random[T](1, m*n))) // in wide pairs

		batch := s.Device().Info().Multiprocessors + 7
		r := runSVD(t, s, thinSVD(100, 90).asLarge(), dt.Random[T](1, batch*100*90))
		for _, member := range []int{0, batch / 2, batch - 1} {
			r.member(member).check(t)
		}
	})
}
