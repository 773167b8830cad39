package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

func notFiniteAt(member int) linalg.MemberError {
	return linalg.MemberError{Member: member, Pivot: -1, Err: linalg.ErrNotFinite}
}

// launches returns how many kernels a call launches, on a device that no other test uses.
func launches(s *device.Stream, call func()) int {
	before := s.Device().Stats().Launches
	call()
	return s.Device().Stats().Launches - before
}

func TestEliminationReportsAtEverySize(t *testing.T) {
	dt.Four(t, testEliminationReportsAtEverySize[float32], testEliminationReportsAtEverySize[float64], testEliminationReportsAtEverySize[complex64], testEliminationReportsAtEverySize[complex128])
}

// The orders reach each class of the kernels that report. The kernels look only at pivots
// or at the inverse, which must show an infinity wherever in A it is.
func testEliminationReportsAtEverySize[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for k, n := range dt.Sizes(append([]int{2, 5, 9, 13, 17, 25, 33, 41}, lutest.ByType[T]([]int{49, 65, 73}, nil)...), 4, 8, 16, 32, 48, 72, 100, 144, 160, 200, 256, 300, 700) {
		random, size := rand.New(rand.NewPCG(2, uint64(n))), n*n
		sound, pivot := dt.Random[T](4, size), random.IntN(n-1)
		data := slices.Repeat(sound, 3)
		for i := range n {
			data[size+i*n+pivot], data[size+i*n+n-1] = 0, 0
		}
		data[2*size+random.IntN(size)] = dt.As[T](lutest.ByType[T](complex(math.Inf(1), 0), complex(1, math.Inf(1))))
		want := []linalg.MemberError{singularAt(1, pivot), notFiniteAt(2)}
		if n <= 17 || dt.OnGPU() { // a NaN outranks an earlier zero pivot
			data = append(data, data[size:2*size]...)
			data[len(data)-1], want = dt.As[T](math.NaN()), append(want, notFiniteAt(3))
		}
		a := dt.Place(t, s, dt.Layouts[k%len(dt.Layouts)], data, len(data)/size, n, n).Matrix
		bData := dt.Random[T](5, n*(1+k%2))
		b := dt.Must(device.Upload(s, bData, n, 1+k%2))(t)

		x, err := linalg.Solve(s, a, b)
		wantFailures(t, err, want...)
		wantSolved(t, s, sound, bData, x.Member(0))
		inv, err := linalg.Inv(s, a)
		wantFailures(t, err, want...)
		wantSolved(t, s, sound, lutest.Identity[T](n), inv.Member(0))
	}
}

func TestInfinityAnywhereIsReported(t *testing.T) {
	s := dt.Stream(t)
	for _, n := range dt.Sizes([]int{3, 6}, 16, 33, 50, 80) {
		// The identity has zeros for multipliers, which a kernel might be tempted to skip.
		data, want := slices.Repeat(lutest.Identity[float64](n), n*n), make([]linalg.MemberError, n*n)
		for i := range want {
			data[i*n*n+i], want[i] = math.Inf(-1), notFiniteAt(i)
		}
		a := dt.Must(device.Upload(s, data, n*n, n, n))(t)
		x, err := linalg.Solve(s, a, dt.Must(device.Zeros[float64](s, n))(t))
		wantFailures(t, err, want...)
		inv, err := linalg.Inv(s, a)
		wantFailures(t, err, want...)
		dt.Check(t, errors.Join(a.Free(), x.Free(), inv.Free()))
	}
}

func TestFactorsAreThoseOfGetrf(t *testing.T) {
	dt.Four(t, testFactorsAreThoseOfGetrf[float32, float32], testFactorsAreThoseOfGetrf[float64, float64],
		testFactorsAreThoseOfGetrf[float32, complex64], testFactorsAreThoseOfGetrf[float64, complex128])
}

func testFactorsAreThoseOfGetrf[R dt.Float, T dt.Number](t *testing.T) {
	const batch = 2
	s := dt.Stream(t)
	for k, n := range dt.Sizes([]int{3, 19, lutest.ByType[T](74, 42)}, 32, 40, 64, 128, 300) {
		data := dt.Random[T](6, batch*n*n)
		a := dt.Place(t, s, dt.Layouts[(k+1)%len(dt.Layouts)], data, batch, n, n).Matrix
		f := dt.Must(linalg.NewLU(s, a))(t)
		lu, piv, norm := dt.Must(device.Upload(s, data, batch, n, n))(t), dt.Must(device.New[int32](s, batch, n, 1))(t), dt.Must(device.New[R](s, batch))(t)
		dt.Check(t, errors.Join(lapack.LangeOf(s, lapack.MaxColumnSum, a, norm), lapack.Getrf(s, lu, piv, device.Matrix[int32]{})))
		gotLU, gotPiv := f.Factors()
		dt.WantClose(t, dt.Must(device.Download(s, gotLU))(t), dt.Must(device.Download(s, lu))(t), 0)
		dt.WantClose(t, dt.Must(device.Download(s, gotPiv))(t), dt.Must(device.Download(s, piv))(t), 0)

		want, wantRcond := dt.Must(device.New[T](s, batch))(t), dt.Must(device.New[R](s, batch))(t)
		dt.Check(t, lapack.GeconOf(s, lapack.MaxColumnSum, lu, norm, wantRcond))
		for i, rcond := range dt.Must(linalg.RcondOf[R](s, f))(t) {
			exact := float64(dt.Must(device.Download(s, wantRcond))(t)[i])
			wantBetween(t, fmt.Sprint("rcond of order ", n), float64(rcond), 0.999*exact, 1.001*exact)
		}
		dt.Check(t, lapack.Det(s, lu, piv, want))
		dt.WantClose(t, dt.Must(linalg.Det(s, a))(t), dt.Must(device.Download(s, want))(t), 0)
	}
}

func TestSolveWithASharedMatrix(t *testing.T) {
	s := dt.Stream(t)
	batch := 4*s.Device().Info().Multiprocessors + 1
	for _, c := range []struct{ n, cols int }{{4, 1}, {9, 2}, {3, 9}, {2, 70}, {35, 1}} {
		aData, bData := dt.Random[float32](7, c.n*c.n), dt.Random[float32](8, batch*c.n*c.cols)
		a, b := dt.Must(device.Upload(s, aData, c.n, c.n))(t), dt.Place(t, s, dt.Layouts[c.n%len(dt.Layouts)], bData, batch, c.n, c.cols)
		wantSolved(t, s, aData, bData, dt.Must(linalg.Solve(s, a, b.Matrix))(t))
		dt.WantClose(t, b.Result(t), bData, 0)

		dt.Check(t, blas.Fill(s, 0, a.Col(1)))
		want := make([]linalg.MemberError, batch)
		for i := range want {
			want[i] = singularAt(i, 1)
		}
		_, err := linalg.Solve(s, a, b.Matrix)
		wantFailures(t, err, want...)
	}
}

func TestTriangularReportsAtEverySize(t *testing.T) {
	dt.Both(t, testTriangularReportsAtEverySize[float32], testTriangularReportsAtEverySize[float64])
}

func testTriangularReportsAtEverySize[T linalg.Float](t *testing.T) {
	s, nan := dt.Stream(t), T(math.NaN())
	shapes := [][2]int{{3, 1}, {4, 2}, {6, 1}, {7, 9}, {13, 1}, {16, 2}, {29, 1}, {45, 1}, {40, 2}, {100, 1}, {260, 1}} // the last is too large to read twice
	if dt.OnGPU() {
		shapes = append(shapes, [2]int{32, 70}, [2]int{96, 1}, [2]int{300, 40}, [2]int{1000, 3})
	}
	for k, shape := range shapes {
		n, cols := shape[0], shape[1]
		for _, diag := range []blas.Diag{blas.NonUnit, blas.Unit} {
			// Member 0 is sound, 1 has two zeros on the diagonal, 2 an infinity off it, and 3 one on it.
			full, data := dt.Random[T](9, n*n), []T{}
			for e := range full {
				switch i, j := e/n, e%n; {
				case j < i:
					full[e], data = 0, append(data, nan)
				case j == i:
					full[e], data = 1, append(data, 1)
				default:
					full[e] /= T(n)
					data = append(data, full[e])
				}
			}
			data = slices.Repeat(data, 4)
			data[n*n+n+1], data[2*n*n-1], data[2*n*n+n-1], data[3*n*n] = 0, 0, T(math.Inf(1)), T(math.Inf(-1))
			want := []linalg.MemberError{singularAt(1, 1), notFiniteAt(2), notFiniteAt(3)}
			if diag == blas.Unit {
				want = want[1:2]
			}
			a, bData := dt.Place(t, s, dt.Layouts[k%len(dt.Layouts)], data, 4, n, n).Matrix, dt.Random[T](10, n*cols)
			b := dt.Must(device.Upload(s, bData, n, cols))(t)
			trans := []blas.Transpose{blas.NoTrans, blas.Trans}[k%2]
			if trans == blas.Trans {
				full = lutest.Transpose(n, n, full)
			}
			x, err := linalg.SolveTriangular(s, blas.Upper, trans, diag, a, b)
			wantFailures(t, err, want...)
			wantSolved(t, s, full, bData, x.Member(0))

			dt.Check(t, blas.Fill(s, nan, b)) // which is no failure
			dt.Check(t, dt.Must(linalg.SolveTriangular(s, blas.Upper, trans, diag, a.Member(0).Broadcast(4, n, n), b))(t).Free())
		}
	}
}

func TestSmallCallsTakeOneLaunch(t *testing.T) {
	d := device.Emulate(dt.Stream(t).Device().Info().Target)
	defer d.Close()
	s := d.Stream()
	for _, n := range []int{4, smalllu.MaxWarp(device.TypeOf[float64]())} {
		a, b := dt.Must(device.Upload(s, dt.Random[float64](1, 2*n*n), 2, n, n))(t), dt.Must(device.Zeros[float64](s, 2, n, 1))(t)
		for name, call := range map[string]func(){
			"Solve":            func() { dt.Must(linalg.Solve(s, a, b))(t) },
			"Solve with one A": func() { dt.Must(linalg.Solve(s, a.Member(0), b))(t) },
			"SolveTriangular":  func() { dt.Must(linalg.SolveTriangular(s, blas.Upper, blas.NoTrans, blas.NonUnit, a, b))(t) },
			"Inv":              func() { dt.Must(linalg.Inv(s, a))(t) },
			"Det":              func() { dt.Must(linalg.Det(s, a))(t) },
			"NewLU":            func() { dt.Must(linalg.NewLU(s, a))(t) },
		} {
			if count := launches(s, call); count != 1 {
				t.Errorf("%s of order %d takes %d launches", name, n, count)
			}
		}
	}
}
