package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

// withSpectrum returns an m×n matrix of T, as [dt.Dense] does, whose singular values fall evenly from 1 to ½, but for the last, which is least.
func withSpectrum[T dt.Number](seed uint64, m, n int, least float64) *mat.Dense {
	k := min(m, n)
	sigma := make([]float64, k)
	for i := range sigma {
		sigma[i] = 1 - 0.5*float64(i)/float64(k)
	}
	sigma[k-1] = least
	return productOf(dt.Orthonormal[T](seed, m, k), dt.DenseDiagonal[T](k, k, sigma), dt.Orthonormal[T](seed+100, n, k).T())
}

func uploaded[T dt.Number](t *testing.T, s *device.Stream, layout dt.Layout, members ...*mat.Dense) device.Matrix[T] {
	var data []T
	for _, member := range members {
		data = append(data, dt.FromDense[T](member)...)
	}
	rows, cols := members[0].Dims()
	return dt.Place(t, s, layout, data, len(members), rows/dt.Parts[T](), cols/dt.Parts[T]()).Matrix
}

func randomBatch[T dt.Number](t *testing.T, s *device.Stream, seed uint64, batch, rows, cols int) device.Matrix[T] {
	return dt.Must(device.Upload(s, dt.Random[T](seed, batch*rows*cols), batch, rows, cols))(t)
}

func wantDoubted(t *testing.T, what any, want ...int) func([]int, error) {
	return func(got []int, err error) {
		t.Helper()
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: QR leaves the members %v to the SVD with error %v, want %v", what, got, err, want)
		}
	}
}

// solvedOnHost returns the solution that keeps the given number of singular values.
func solvedOnHost[T dt.Number](t *testing.T, a, b *mat.Dense, rank int) *mat.Dense {
	var svd mat.SVD
	var x mat.Dense
	if !svd.Factorize(a, mat.SVDThin) {
		t.Fatal("gonum's SVD failed")
	}
	svd.SolveTo(&x, b, rank*dt.Parts[T]())
	return &x
}

func TestLstsqOfFullRankGoesByQR(t *testing.T) {
	dt.Four(t, testLstsqByQR[float32], testLstsqByQR[float64], testLstsqByQR[complex64], testLstsqByQR[complex128])
}

func testLstsqByQR[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	// Each class of the one-launch kernel, and then the path of several launches. The third number counts the right-hand sides.
	shapes := dt.Sizes([][3]int{
		{1, 1, 1}, {4, 4, 37}, {5, 3, 2}, {8, 8, 1}, {9, 4, 5}, {16, 5, 1}, {11, 9, 3}, {32, 1, 2}, {17, 8, 9}, {20, 16, 1}, {32, 32, 2}, {19, 17, 1},
		{33, 2, 1}, {34, 5, 17}, {33, 33, 2},
	}, [3]int{300, 300, 1}, [3]int{1500, 130, 40})
	for i, shape := range shapes {
		for _, size := range slices.Compact([][2]int{{shape[0], shape[1]}, {shape[1], shape[0]}}) {
			m, n, layout := size[0], size[1], dt.Layouts[i%len(dt.Layouts)]
			a := uploaded[T](t, s, layout, withSpectrum[T](1, m, n, 0.3), withSpectrum[T](2, m, n, 0.5))
			b := dt.Place(t, s, layout, dt.Random[T](3, 2*m*shape[2]), 2, m, shape[2]).Matrix
			pair := [][2]device.Matrix[T]{{a, b}, {a.Member(1), b}, {a, b.Member(1)}}[(i+m)%3]
			wantDoubted(t, size)(linalg.DoubtedByQR(s, pair[0], pair[1]))
			x := dt.Must(linalg.Lstsq(s, pair[0], pair[1]))(t)
			wantMatrix[T](t, fmt.Sprint(size), onHost(t, s, x, 1), solvedOnHost[T](t, onHost(t, s, a, 1), onHost(t, s, b, 1), min(m, n)))
		}
	}
}

func TestLstsqOfSmallMembersIsOneLaunch(t *testing.T) {
	s := dt.Stream(t)
	for _, batch := range dt.Sizes([]int{70}, 65535, 65536, 65537, 1000000) {
		a := dt.Must(device.Upload(s, slices.Repeat([]float64{3, 0, 4, 5}, batch), batch, 2, 2))(t)
		b, before := dt.Must(device.Upload(s, []float64{3, 14}))(t), s.Device().Stats().Launches
		x, err := linalg.Lstsq(s, a, b)
		q, r, qrErr := linalg.QR(s, a)
		if launches := s.Device().Stats().Launches - before; launches != 2 {
			t.Errorf("Lstsq and QR took %d launches", launches)
		}
		take := taken[float64](t, s)
		dt.WantClose(t, take(x, err), slices.Repeat([]float64{1, 2}, batch), 1e-15)
		dt.WantClose(t, take(q, qrErr), slices.Repeat([]float64{-0.6, -0.8, -0.8, 0.6}, batch), 1e-15)
		dt.WantClose(t, take(r, nil), slices.Repeat([]float64{-5, -4, 0, 3}, batch), 1e-15)
	}
}

func TestLstsqByQRIsBackwardStable(t *testing.T) {
	t.Run("f64", testLstsqIsBackwardStable[float64])
	t.Run("c128", testLstsqIsBackwardStable[complex128])
}

func testLstsqIsBackwardStable[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, size := range [][2]int{{12, 12}, {20, 7}, {7, 20}, {36, 9}, {9, 36}} {
		a := withSpectrum[T](4, size[0], size[1], 1e-11)
		b := productOf(a, dt.Dense(size[1], 1, dt.Random[T](5, size[1])))
		matrix, rhs := uploaded[T](t, s, dt.Padded, a), uploaded[T](t, s, dt.Padded, b)
		wantDoubted(t, size)(linalg.DoubtedByQR(s, matrix, rhs))
		wantMatrix[T](t, fmt.Sprint("A·x ", size), productOf(a, onHost(t, s, dt.Must(linalg.Lstsq(s, matrix, rhs))(t), 0)), b)
	}
}

// Kahan's matrix is its own R, and nothing on its diagonal hints at its smallest singular value.
func TestLstsqSeesThroughKahansMatrix(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, n := range dt.Sizes([]int{30, 34}, 60) {
		kahan, cos := mat.NewDense(n, n, nil), 15/float64(n)
		for i := range n {
			diagonal := math.Pow(1-cos*cos, float64(i)/2)
			kahan.SetRow(i, slices.Concat(make([]float64, i), []float64{diagonal}, slices.Repeat([]float64{-cos * diagonal}, n-1-i)))
		}
		a, b := uploaded[float32](t, s, dt.Padded, kahan), randomBatch[float32](t, s, 6, 1, n, 1)
		wantDoubted(t, n, 0)(linalg.DoubtedByQR(s, a, b))
		var miss mat.Dense
		want := solvedOnHost[float32](t, onHost(t, s, a, 0), onHost(t, s, b, 0), n-1)
		if miss.Sub(onHost(t, s, dt.Must(linalg.Lstsq(s, a, b))(t), 0), want); miss.Norm(2) > 1e-3*want.Norm(2) {
			t.Errorf("order %d: x is %v from that of rank n-1, whose norm is %v", n, miss.Norm(2), want.Norm(2))
		}
	}
}

func TestLstsqNearTheCutoff(t *testing.T) {
	dt.Four(t, testLstsqNearTheCutoff[float32], testLstsqNearTheCutoff[float64], testLstsqNearTheCutoff[complex64], testLstsqNearTheCutoff[complex128])
}

func testLstsqNearTheCutoff[T dt.Number](t *testing.T) {
	const cutoff = 1.0 / 64
	s, multiples := dt.Stream(t), []float64{30, 0.999, 1.001, 1.25, 0.5}
	for _, c := range []struct {
		m, n    int
		option  linalg.CutoffOption
		doubted []int
	}{
		{6, 4, linalg.Atol(cutoff), []int{1, 2, 4}},
		{4, 6, linalg.Rtol(cutoff), []int{1, 2, 3, 4}}, // the Frobenius norm is 1.4·σmax
		{33, 9, linalg.Rtol(cutoff), []int{1, 2, 4}},   // the tighter bound passes member 3
		{9, 33, linalg.Atol(cutoff), []int{1, 2, 4}},
	} {
		var members []*mat.Dense
		for i, multiple := range multiples {
			members = append(members, withSpectrum[T](uint64(i), c.m, c.n, multiple*cutoff))
		}
		a, b := uploaded[T](t, s, dt.Padded, members...), randomBatch[T](t, s, 7, len(members), c.m, 2)
		wantDoubted(t, [2]int{c.m, c.n}, c.doubted...)(linalg.DoubtedByQR(s, a, b, c.option))
		x := dt.Must(linalg.Lstsq(s, a, b, c.option))(t)
		cut := dt.Must(linalg.Lstsq(s, a.Member(1), b, c.option))(t) // one deficient A for all
		wantMatrix[T](t, "shared", onHost(t, s, cut, 1), onHost(t, s, x, 1))
		for i, multiple := range multiples {
			rank := min(c.m, c.n)
			if multiple < 1 {
				rank--
			}
			wantMatrix[T](t, fmt.Sprint("member ", i), onHost(t, s, x, i), solvedOnHost[T](t, onHost(t, s, a, i), onHost(t, s, b, i), rank))
		}
	}
}

// Whatever rounding does to a value near the default cut-off, QR must take no member that Rank finds deficient.
func TestLstsqAgreesWithRank(t *testing.T) {
	dt.Four(t, testLstsqAgreesWithRank[float32], testLstsqAgreesWithRank[float64], testLstsqAgreesWithRank[complex64], testLstsqAgreesWithRank[complex128])
}

func testLstsqAgreesWithRank[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, size := range dt.Sizes([][2]int{{2, 2}, {3, 4}, {33, 3}}, [2]int{32, 32}, [2]int{200, 200}) {
		m, n := size[0], size[1]
		var members []*mat.Dense
		for i := range 32 {
			members = append(members, withSpectrum[T](uint64(i), m, n, float64(max(m, n))*dt.Epsilon[T]()*math.Exp2(float64(i-12)/4)))
		}
		a, b := uploaded[T](t, s, dt.Padded, members...), randomBatch[T](t, s, 8, 1, m, 1)
		for _, option := range []linalg.CutoffOption{nil, linalg.Rtol(0)} {
			doubted := dt.Must(linalg.DoubtedByQR(s, a, b, option))(t)
			for member, rank := range dt.Must(linalg.Rank(s, a))(t) {
				if rank < min(m, n) && !slices.Contains(doubted, member) {
					t.Errorf("%v: QR takes member %d, of rank %d", size, member, rank)
				}
			}
			if len(doubted) < 8 || len(doubted) == len(members) {
				t.Errorf("%v: QR leaves the members %v to the SVD", size, doubted)
			}
		}
	}
}

func TestLstsqTakesLargeRandomMatricesByQR(t *testing.T) {
	dt.NeedLarge(t)
	const n = 2048
	s := dt.Stream(t)
	wantDoubted(t, "float64")(linalg.DoubtedByQR(s, randomBatch[float64](t, s, 9, 2, n, n), randomBatch[float64](t, s, 10, 1, n, 1)))

	// In float32 their condition numbers lie on both sides of the cut-off.
	a, b := randomBatch[float32](t, s, 11, 24, n, n), randomBatch[float32](t, s, 12, 1, n, 1)
	doubted, limit := dt.Must(linalg.DoubtedByQR(s, a, b))(t), float32(1/(n*dt.Epsilon[float32]()))
	if len(doubted) == a.Batch() {
		t.Error("QR takes no member")
	}
	for member, cond := range dt.Must(linalg.Cond(s, a))(t) {
		taken := !slices.Contains(doubted, member)
		t.Logf("member %d: condition %.0f of at most %.0f, taken by QR: %v", member, cond, limit, taken)
		if taken && cond >= limit || !taken && cond < 0.8*limit {
			t.Errorf("member %d is on the wrong side", member)
		}
	}
}

func TestLstsqByTheGramMatrixIsAsAccurateAsQR(t *testing.T) {
	t.Parallel()
	t.Run("f64", testLstsqByGram[float64])
	t.Run("c128", testLstsqByGram[complex128])
}

func testLstsqByGram[T dt.Number](t *testing.T) {
	const m, n = 60, 5
	s, want := dt.Stream(t), dt.Dense(n, 2, dt.Random[T](21, 2*n))
	leasts := []float64{0.5, 1e-2, 1.5e-4, 1e-6, 0}
	var members, sides []*mat.Dense
	columns := dt.DenseDiagonal[T](n, n, []float64{1, 0x1p-20, 0x1p7, 3, 0x1p-9})
	for i, least := range leasts {
		a := withSpectrum[T](uint64(i), m, n, least)
		members, sides = append(members, productOf(a, columns)), append(sides, productOf(a, want))
	}
	a, b := uploaded[T](t, s, dt.Padded, members...), uploaded[T](t, s, dt.Padded, sides...)
	x, doubted, err := linalg.LstsqByGram(s, a, b)
	wantDoubted(t, "by condition", 3, 4)(doubted, err)
	for i, least := range leasts[:3] {
		// Without its corrections, the error would grow as the square of the condition number.
		var miss mat.Dense
		miss.Sub(productOf(columns, onHost(t, s, x, i)), want)
		dt.WantSmall(t, "x", miss.Norm(2)*least/dt.Epsilon[float64]())
		wantMatrix[T](t, "A·x", productOf(members[i], onHost(t, s, x, i)), sides[i])
	}

	// One A serves a batch, and neither the cut-off nor the ends of the range are left to chance.
	plain := withSpectrum[T](22, m, n, 0.125)
	for _, c := range []struct {
		scale   float64
		option  linalg.CutoffOption
		doubted []int
	}{{1e100, nil, nil}, {1, linalg.Atol(0.1), nil}, {1, linalg.Atol(0.126), []int{0, 1}}, {1, linalg.Rtol(0.126), []int{0, 1}}, {1e-160, nil, []int{0, 1}}, {1e160, nil, []int{0, 1}}} {
		var scaled mat.Dense
		scaled.Scale(c.scale, plain)
		b := randomBatch[T](t, s, 23, 2, m, 1)
		x, doubted, err := linalg.LstsqByGram(s, uploaded[T](t, s, dt.Padded, &scaled), b, c.option)
		if wantDoubted(t, c.scale, c.doubted...)(doubted, err); c.doubted == nil {
			wantMatrix[T](t, "x", onHost(t, s, x, 1), solvedOnHost[T](t, &scaled, onHost(t, s, b, 1), n))
		}
	}
}

// The members are left in turn to the Gram matrix, to QR and to the SVD, which refuses the last.
func TestLstsqOfLargeTallMatrices(t *testing.T) {
	t.Run("f64", testLstsqOfLargeTallMatrices[float64])
	t.Run("c128", testLstsqOfLargeTallMatrices[complex128])
}

func testLstsqOfLargeTallMatrices[T dt.Number](t *testing.T) {
	dt.NeedLarge(t)
	const m, n = 30000, 40
	s, data := dt.Stream(t), dt.Random[T](24, 4*m*n)
	for i := range m {
		data[(m+i)*n] = data[(m+i)*n+1] + 1e-6*data[(m+i)*n]
		data[(2*m+i)*n] = data[(2*m+i)*n+1]
	}
	data[len(data)-1] = dt.As[T](math.NaN())
	a, b := dt.Must(device.Upload(s, data, 4, m, n))(t), randomBatch[T](t, s, 25, 4, m, 2)
	_, doubted, err := linalg.LstsqByGram(s, a, b)
	wantDoubted(t, "Gram", 1, 2, 3)(doubted, err)
	wantDoubted(t, "QR", 2, 3)(linalg.DoubtedByQR(s, a, b))
	x, err := linalg.Lstsq(s, a, b)
	wantFailure(t, err, 3, linalg.ErrNotFinite)
	for member, cond := range []float64{1, 1e6, 1} {
		var miss mat.Dense
		want := solvedOnHost[T](t, onHost(t, s, a, member), onHost(t, s, b, member), n-member/2)
		miss.Sub(onHost(t, s, x, member), want)
		dt.WantSmall(t, fmt.Sprint("member ", member), miss.Norm(2)/want.Norm(2)/cond/n/dt.Epsilon[float64]())
	}
}

func TestLstsqReportsAsTheSVDDoes(t *testing.T) {
	s := dt.Stream(t)
	for _, size := range [][2]int{{3, 2}, {2, 3}, {33, 2}, {2, 33}} {
		m, n := size[0], size[1]
		// The members are fine, singular, fine, of a NaN in A, of an infinity in B, of too large an X, and zero.
		a, b := dt.Random[float32](13, 7*m*n), dt.Random[float32](14, 7*m)
		copy(a[m*n:], slices.Repeat([]float32{1}, m*n))
		a[4*m*n-1], b[5*m-1] = float32(math.NaN()), float32(math.Inf(-1))
		for i := range m * n {
			a[5*m*n+i], a[6*m*n+i] = a[5*m*n+i]*1e-30, 0
		}
		b[5*m] = 1e30
		matrix, rhs := dt.Place(t, s, dt.Padded, a, 7, m, n).Matrix, dt.Place(t, s, dt.Padded, b, 7, m, 1).Matrix
		wantDoubted(t, size, 1, 3, 4, 5, 6)(linalg.DoubtedByQR(s, matrix, rhs))
		x, err := linalg.Lstsq(s, matrix, rhs)
		want, wantErr := linalg.LstsqBySVD(s, matrix, rhs)
		var failed, wantFailed linalg.BatchError
		if !errors.As(err, &failed) || !errors.As(wantErr, &wantFailed) || len(failed) != 3 ||
			fmt.Sprint(failed.Unwrap()) != fmt.Sprint(wantFailed.Unwrap()) || failed[2].Member != 5 || !errors.Is(failed[2], linalg.ErrOverflow) {
			t.Fatalf("%v: the errors are %v, want %v", size, failed.Unwrap(), wantFailed.Unwrap())
		}
		for _, member := range []int{0, 1, 2} {
			wantMatrix[float32](t, fmt.Sprint(size, member), onHost(t, s, x, member), onHost(t, s, want, member))
		}
		dt.WantClose(t, dt.Must(device.Download(s, x.Member(6)))(t), make([]float32, n), 0)

		// Where QR leaves every member of a tall batch, the SVD goes on from its factors.
		for _, member := range []int{1, 3, 4, 5} {
			alone, err := linalg.Lstsq(s, matrix.Member(member), rhs.Member(member))
			if member == 1 {
				wantMatrix[float32](t, fmt.Sprint("alone ", size), onHost(t, s, dt.Must(alone, err)(t), 0), onHost(t, s, want, 1))
			} else if !errors.As(err, &failed) || !errors.Is(failed[0].Err, wantFailed[member-3].Err) {
				t.Errorf("%v: alone, member %d has the error %v", size, member, err)
			}
		}

		// With a shared A, only B is gathered.
		x, err = linalg.Lstsq(s, matrix.Member(0), rhs)
		if !errors.As(err, &failed) || len(failed) != 1 || failed[0].Member != 4 || !errors.Is(err, linalg.ErrNotFinite) {
			t.Fatalf("%v: the error is %v", size, err)
		}
		wantMatrix[float32](t, fmt.Sprint("shared ", size), onHost(t, s, x, 0), onHost(t, s, want, 0))
	}
}
