package sparse

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

func TestSolveFlags(t *testing.T) {
	dt.Four(t, testSolveFlags[float32], testSolveFlags[float64], testSolveFlags[complex64], testSolveFlags[complex128])
}

func testSolveFlags[T Number](t *testing.T) {
	s := stream(t)
	sizes := dt.Sizes([]int{300, 1, 33}, 20011)
	if testing.Short() {
		sizes = sizes[:1]
	}
	for _, n := range sizes {
		h := scattered(n, func(i int) int { return i % 11 }).withUpper(offsets(n, 1, 7, 40))
		a := put[T](t, s, h, n)
		for _, f := range allFlags() {
			if f.trans == ConjTrans && !dt.IsComplex[T]() && n > 1 {
				continue
			}
			wantSolves(t, s, planFor(t, s, f, a), h, f, 1)
		}
	}
}

func TestSolvePatterns(t *testing.T) {
	dt.Four(t, testSolvePatterns[float32], testSolvePatterns[float64], testSolvePatterns[complex64], testSolvePatterns[complex128])
}

func testSolvePatterns[T Number](t *testing.T) {
	s := stream(t)
	patterns := map[string]func(scale int) host{
		"diagonal":     func(scale int) host { return offsets(257 * scale) },
		"chain":        func(scale int) host { return offsets(290*scale, 1) },
		"three chains": func(scale int) host { return offsets(200*scale, 3) },
		"band":         func(scale int) host { return offsets(100*scale, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13) },
		"grid":         func(scale int) host { return grid(45, 47*scale) },
		"solid":        func(scale int) host { return offsets(300*scale, 1, 9, 81) },
		"wide levels":  func(scale int) host { return offsets(700*scale, 70, 71, 72) },
		"four":         func(scale int) host { return offsets(130*scale, 1, 10, 11, 12) },
		"thin":         func(scale int) host { return scattered(2500*scale, func(i int) int { return i % 3 }) },
		"random":       func(scale int) host { return scattered(400*scale, func(int) int { return 8 }) },
		"uneven":       func(scale int) host { return scattered(400*scale, func(i int) int { return i % 97 / 94 * 300 }) },
		"arrow":        func(scale int) host { return arrow(2300 * scale) },
		"dense":        func(scale int) host { return scattered(90+8*scale, func(i int) int { return 3 * i }) },
	}
	for name, build := range patterns {
		for _, scale := range dt.Sizes([]int{1}, 60) {
			t.Run(fmt.Sprint(name, "×", scale), func(t *testing.T) {
				h := build(scale)
				a := put[T](t, s, h, len(h))
				wantSolves(t, s, planFor(t, s, plainLower, a), h, plainLower, 1)
				if f := (flags{Lower, ConjTrans, NonUnit}); !testing.Short() && (!dt.IsComplex[T]() || dt.Large()) {
					wantSolves(t, s, planFor(t, s, f, a), h, f, 1)
				}
			})
		}
	}
}

func TestSolveOnEachTarget(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles every kernel four times")
	}
	t.Parallel()
	h := arrow(200)
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		wantSolves(t, s, planFor(t, s, plainLower, put[float32](t, s, h, len(h))), h, plainLower, 1)
	})
}

func TestSolveByHand(t *testing.T) {
	dt.Four(t, testSolveByHand[float32], testSolveByHand[float64], testSolveByHand[complex64], testSolveByHand[complex128])
}

func testSolveByHand[T Number](t *testing.T) {
	s, nan := stream(t), complex(math.NaN(), 0)
	a := dt.Must(UploadCSR(s, 3, 3, []int64{0, 0, 1, 3}, []int64{0, 0, 1}, []T{1, 3, -1}))(t)
	dt.WantClose(t, solved(t, s, planFor(t, s, flags{Lower, NoTrans, Unit}, a), []T{1, 3, 4}), []T{1, 2, 3}, 0)
	dt.WantClose(t, solved(t, s, planFor(t, s, flags{Lower, Trans, Unit}, a), []T{12, -1, 3}), []T{1, 2, 3}, 0)
	_, err := Analyze(s, Lower, NoTrans, NonUnit, a)
	dt.WantError(t, err, "sparse.Analyze", "row 0 has no diagonal")

	a = put[T](t, s, host{{{0, nan}, {2, nan}}, {{0, 1}, {1, nan}}, {{0, 3}, {1, -1}, {2, 0}}}, 3)
	dt.WantClose(t, solved(t, s, planFor(t, s, flags{Lower, NoTrans, Unit}, a), []T{1, 3, 4}), []T{1, 2, 3}, 0)

	// [[2,0,0],[1,4,0],[3,-1,5]], unsorted, with duplicates and with NaN above the diagonal.
	a = put[T](t, s, host{{{2, nan}, {0, 2}}, {{1, 3}, {0, 1}, {2, nan}, {1, 1}}, {{2, 5}, {0, 1}, {1, -1}, {0, 2}}}, 3)
	p := planFor(t, s, plainLower, a)
	for _, cols := range dt.Sizes([]int{1, 40}, 524281) {
		repeated := func(x, y, z T) []T {
			return slices.Concat(slices.Repeat([]T{x}, cols), slices.Repeat([]T{y}, cols), slices.Repeat([]T{z}, cols))
		}
		dt.WantClose(t, solved(t, s, p, repeated(2, 9, 16), 3, cols), repeated(1, 2, 3), 0)
	}
	for _, batch := range dt.Sizes([]int{5}, 65535, 65536, 65537, 1_000_000) {
		dt.WantClose(t, solved(t, s, p, slices.Repeat([]T{2, 9, 16}, batch), batch, 3, 1), slices.Repeat([]T{1, 2, 3}, batch), 0)
	}
}

func TestSolveDividesAtEveryScale(t *testing.T) {
	dt.Both(t, testSolveDivides[float32](0x1p-149, math.MaxFloat32), testSolveDivides[float64](0x1p-1074, math.MaxFloat64))
}

func testSolveDivides[T Float](least, most T) func(*testing.T) {
	return func(t *testing.T) {
		s := stream(t)
		values := []T{least, 3 * least, 1 / most, 0.1, 3, -7, most / 3, most, dt.As[T](math.Inf(1))}
		var h host
		var b, want []T
		for _, d := range values {
			for _, v := range append(values, 0) {
				h, b, want = append(h, []entry{{len(h), wide(d)}}), append(b, v), append(want, v/d)
			}
		}
		dt.WantClose(t, solved(t, s, planFor(t, s, plainLower, put[T](t, s, h, len(h))), b), want, dt.Epsilon[T]())
	}
}

// The products of a quotient's correction overflow here, though the quotient does not.
func TestSolveDividesLargeComplexNumbers(t *testing.T) {
	dt.Both(t, testSolveDividesComplex[complex64](0x1p-149, math.MaxFloat32), testSolveDividesComplex[complex128](0x1p-1074, math.MaxFloat64))
}

func testSolveDividesComplex[T Number](least, most float64) func(*testing.T) {
	return func(t *testing.T) {
		s, m, tiny := stream(t), complex(most, 0), complex(least, 0)
		h := host{{{0, complex(-most/2, -most/2)}}, {{1, complex(most/2, most/4)}}, {{2, tiny * (3 + 4i)}}}
		b := dt.Convert[T]([]complex128{complex(most/32*17, most/32*17), m * (0.95 + 0.95i), tiny * 25})
		dt.WantClose(t, solved(t, s, planFor(t, s, plainLower, put[T](t, s, h, 3)), b), dt.Convert[T]([]complex128{-1.0625, 2.28 + 0.76i, 3 - 4i}), 4*dt.Epsilon[T]())
	}
}

func TestSolveSharesLanesAmongColumns(t *testing.T) {
	dt.Four(t, testSharedLanes[float32], testSharedLanes[float64], testSharedLanes[complex64], testSharedLanes[complex128])
}

// There is a pattern for each size of a slot. Whichever kernel the chooser takes, the other must give the same bits.
func testSharedLanes[T Number](t *testing.T) {
	const batch, cols = 2, 5
	s := stream(t)
	for i, h := range []host{arrow(90), offsets(70, 1, 5, 9), offsets(70, 33, 34, 35, 36, 37, 38, 39), offsets(40, 1, 2, 3, 4, 5, 6), scattered(50, func(i int) int { return i }), offsets(70, 40)} {
		n := len(h)
		p, b := planFor(t, s, plainLower, put[T](t, s, h, n)), dt.Random[T](1, batch*n*cols)
		b[cols+1] = dt.As[T](math.NaN())
		var results [2][]T
		for j, levels := range []int{math.MaxInt, 0} {
			x := dt.Place(t, s, dt.Layouts[i%len(dt.Layouts)], b, batch, n, cols)
			p.levelCount = levels
			dt.Check(t, p.Solve(s, x.Matrix))
			results[j] = x.Result(t)
		}
		dt.WantClose(t, results[1], results[0], 0)
		wantProduct(t, h, results[1][n*cols:], b[n*cols:], 1, cols)
	}
}

func TestSolveCollectsWideLevels(t *testing.T) {
	dt.Four(t, testCollect[float32], testCollect[float64], testCollect[complex64], testCollect[complex128])
}

// There is a pattern for each size of a slot, and the last has rows of two slots. A solve that does not collect must give the same bits.
func testCollect[T Number](t *testing.T) {
	s, kind := stream(t), device.TypeOf[T]()
	card := launch.Card(s)
	table := tuning.Sparse.For(card)
	width := table.ScatteredLevel.Of(kind)*card.Multiprocessors + 1
	for i, needs := range []int{2, 3, 4, 6, 11} {
		n, back := width*(table.Colours.Of(kind)+1), make([]int, needs)
		for j := range back {
			back[j] = width + j
		}
		h, f := offsets(n, back...), []flags{plainLower, {Lower, ConjTrans, NonUnit}}[i%2]
		p, b := planFor(t, s, f, put[T](t, s, h, n)), dt.Random[T](1, n)
		if p.homes.Len() != n {
			t.Fatalf("a plan with %d levels of %d rows does not collect", p.Levels(), width)
		}
		x, direct := dt.Place(t, s, dt.Layouts[i%len(dt.Layouts)], b, 1, n, 1), Plan[T]{schedule: p.schedule, coefficients: p.coefficients, n: n}
		dt.Check(t, p.Solve(s, x.Matrix))
		op, _ := h.operator(f)
		wantProduct(t, op, x.Result(t), b, 1, 1)
		if direct.homes = (indices{}); i == 0 || dt.Large() {
			dt.WantClose(t, solved(t, s, &direct, b, 1, n, 1), x.Result(t), 0)
		}
		dt.Check(t, p.Free())
		dt.WantError(t, blas.Fill(s, 0, p.homes), "freed")
	}
}

func TestSolveViews(t *testing.T) {
	dt.Four(t, testSolveViews[float32], testSolveViews[float64], testSolveViews[complex64], testSolveViews[complex128])
}

func testSolveViews[T Number](t *testing.T) {
	const n, batch, cols = 70, 3, 5
	s, h := stream(t), grid(10, 7)
	p, b := planFor(t, s, plainLower, put[T](t, s, h, n)), dt.Random[T](1, batch*n*cols)
	want := solved(t, s, p, b, batch, n, cols)
	wantProduct(t, h, want, b, batch, cols)
	for i, layout := range dt.Layouts {
		x := dt.Place(t, s, layout, b, batch, n, cols)
		dt.Check(t, p.solve(s, x.Matrix, 3*i*p.slots)) // room for some of the columns, or some of the members
		dt.WantClose(t, x.Result(t), want, 0)
	}
}

func TestSolveKeepsNaNInItsColumn(t *testing.T) {
	allOnes32, allOnes64 := math.Float32frombits(math.MaxUint32), math.Float64frombits(math.MaxUint64)
	dt.Four(t, testSolveNaN(allOnes32), testSolveNaN(allOnes64), testSolveNaN(complex(1, allOnes32)), testSolveNaN(complex(allOnes64, 1)))
}

func testSolveNaN[T Number](nan T) func(*testing.T) {
	return func(t *testing.T) {
		const n = 100
		s := stream(t)
		p, b := planFor(t, s, plainLower, put[T](t, s, offsets(n, 1), n)), dt.Random[T](1, 3*n)
		want := solved(t, s, p, b, 3, n, 1)
		b[40], b[2*n+n-1] = nan, dt.As[T](math.Inf(1))
		copy(want[40:n], slices.Repeat([]T{dt.As[T](cmplx.NaN())}, n))
		got := solved(t, s, p, b, 3, n, 1)
		if want[3*n-1] = b[3*n-1]; dt.IsComplex[T]() && !(dt.Abs(got[3*n-1]) <= math.MaxFloat64) {
			want[3*n-1] = got[3*n-1] // a complex infinity has no one form
		}
		dt.WantClose(t, got, want, 0)
	}
}

// Rows this far apart are in warps that run the shorter loop, which takes NaN for a row that still waits.
func TestSolvePassesNaNBetweenWarps(t *testing.T) {
	t.Parallel()
	const n, gap, row = 300, 70, 5
	s := dt.Stream(t)
	p, b := planFor(t, s, plainLower, put[float64](t, s, offsets(n, gap), n)), dt.Random[float64](1, n)
	want := solved(t, s, p, b)
	b[row] = math.Float64frombits(math.MaxUint64)
	for i := row; i < n; i += gap {
		want[i] = math.NaN()
	}
	dt.WantClose(t, solved(t, s, p, b), want, 0)
}

func TestSolveLongChain(t *testing.T) {
	t.Parallel()
	s, launches := dt.Stream(t), map[int]bool{}
	for _, n := range dt.Sizes([]int{2, 3000}, 1_000_000) {
		h, want := make(host, n), make([]float32, n)
		for i := range h {
			h[i], want[i] = []entry{{max(0, i-1), -1}}, float32(i+1)
		}
		held := s.Device().Stats().BytesInUse
		a := put[float32](t, s, h, n)
		p := planFor(t, s, flags{Lower, NoTrans, Unit}, a)
		before := s.Device().Stats()
		dt.WantClose(t, solved(t, s, p, slices.Repeat([]float32{1}, n)), want, 0)
		launches[s.Device().Stats().Launches-before.Launches] = true
		if bytes := before.BytesInUse - held; p.Levels() != n || bytes > 64*(n+32) {
			t.Errorf("a chain of %d rows has %d levels and takes %d bytes", n, p.Levels(), bytes)
		}
	}
	if len(launches) != 1 {
		t.Errorf("the launches of a solve depend on its levels: %v", launches)
	}
}

func TestSolvePast2To31Elements(t *testing.T) {
	dt.NeedLarge(t)
	const n = 46341
	s, h, counting := dt.Stream(t), host{{{0, 1}}}, []float32{1}
	for i := 1; i < n; i++ {
		h, counting = append(h, []entry{{i - 1, -1}, {i, 1}}), append(counting, float32(i+1))
	}
	a, b := put[float32](t, s, h, n), dt.Must(device.New[float32](s, n, n))(t)
	dt.Check(t, SpMV(s, NoTrans, 1, a, dt.Must(device.Upload(s, counting))(t).Broadcast(n, n), 0, b))
	dt.WantClose(t, dt.Must(device.Download(s, b.Row(n-1)))(t), slices.Repeat([]float32{1}, n), 0)
	dt.Check(t, planFor(t, s, plainLower, a).Solve(s, b))
	dt.WantClose(t, dt.Must(device.Download(s, b.Col(n-1)))(t), counting, 0)
}

func TestSolveRepeatsItsBits(t *testing.T) {
	t.Parallel()
	s := stream(t)
	n, runs := 150, 3
	if dt.Large() {
		n, runs = 20000, 100
	}
	a, b := put[float32](t, s, scattered(n, func(i int) int { return i % 50 / 49 * 500 * (i % 3) }).withUpper(arrow(n)), n), dt.Random[float32](1, n)
	for _, f := range []flags{plainLower, {Upper, Trans, NonUnit}} {
		want := solved(t, s, planFor(t, s, f, a), b)
		p, x := planFor(t, s, f, a), dt.Must(device.Upload(s, slices.Repeat(b, runs), runs, n, 1))(t)
		for run := range runs {
			dt.Check(t, p.Solve(s, x.Member(run)))
		}
		dt.WantClose(t, dt.Must(device.Download(s, x))(t), slices.Repeat(want, runs), 0)
	}
}

func TestPlanTakesNewValues(t *testing.T) {
	dt.Four(t, testNewValues[float32], testNewValues[float64], testNewValues[complex64], testNewValues[complex128])
}

func testNewValues[T Number](t *testing.T) {
	const n = 60
	s := stream(t)
	for _, f := range []flags{plainLower, {Upper, ConjTrans, NonUnit}} {
		h := grid(6, 10).withUpper(offsets(n, 2, 5)) // unsorted, with the diagonal twice
		a := put[T](t, s, h, n)
		p := planFor(t, s, f, a)
		wantSolves(t, s, p, h, f, 1)
		wantSolves(t, s, p, h, f, 33)

		var values []T
		for _, row := range h {
			for k := range row {
				row[k].value *= complex(float64(1+len(values)%2), 0)
				values = append(values, dt.As[T](row[k].value))
			}
		}
		dt.Check(t, a.SetValues(s, dt.Place(t, s, dt.Scattered, values, 1, len(values), 1).Matrix))
		dt.Check(t, errors.Join(p.Update(s, a), a.Free(), p.Check(s)))
		wantSolves(t, s, p, h, f, 1)

		h[17][0].value = 9
		dt.Check(t, p.Update(s, put[T](t, s, h, n)))
		wantSolves(t, s, p, h, f, 1)
	}
}

func TestPlanKnowsItsPatternThroughTranspose(t *testing.T) {
	t.Parallel()
	s := stream(t)
	h := offsets(9, 1, 4)
	lower, upper := put[float64](t, s, h, 9), put[float64](t, s, h.transposed(9), 9)
	dt.Check(t, planFor(t, s, plainLower, lower).Update(s, dt.Must(upper.Transpose(s))(t)))

	full := dt.Must(UploadCSR(s, 2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []float64{1, 2, 3, 4}))(t)
	p, b := planFor(t, s, plainLower, full), dt.Must(device.Upload(s, []float64{1, 10}))(t)
	dt.Check(t, errors.Join(p.Update(s, dt.Must(full.Transpose(s))(t)), p.Solve(s, b)))
	dt.WantClose(t, dt.Must(device.Download(s, b))(t), []float64{1, 2}, 0)
}

func TestBadDiagonals(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	wantFault := func(err error, want DiagonalError) {
		t.Helper()
		if fault := (*DiagonalError)(nil); !errors.As(err, &fault) || *fault != want {
			t.Errorf("got %v, want %v", err, &want)
		}
	}
	h := offsets(300, 7)
	good := planFor(t, s, plainLower, put[float64](t, s, h, 300))
	h[250][1].value, h[299][1].value = 0, 0
	dt.Check(t, good.Update(s, put[float64](t, s, h, 300)))
	wantFault(good.Check(s), DiagonalError{Row: 250})
	if x := solved(t, s, good, dt.Random[float64](1, 300)); !math.IsInf(x[250], 0) || math.IsInf(x[251], 0) {
		t.Errorf("a zero diagonal in row 250 gives %v there, and %v in the next", x[250], x[251])
	}

	for want, row := range map[DiagonalError][]entry{{Row: 90}: {{90, 2}, {90, -2}}, {Row: 90, Missing: true}: {{3, 1}, {91, 1}}} {
		h[90] = row
		a := put[float64](t, s, h, 300)
		held := s.Device().Stats().BytesInUse
		for _, f := range []flags{plainLower, {Upper, NoTrans, NonUnit}, {Lower, Trans, NonUnit}} {
			_, err := Analyze(s, f.uplo, f.trans, f.diag, a)
			wantFault(err, want)
		}
		if leaked := s.Device().Stats().BytesInUse - held; leaked != 0 {
			t.Errorf("failed analyses leak %d bytes", leaked)
		}
	}
}

func TestPlanIsSharedByStreams(t *testing.T) {
	t.Parallel()
	s, h := stream(t), grid(20, 10)
	p := planFor(t, s, plainLower, put[float64](t, s, h, len(h)))
	var group sync.WaitGroup
	for i := range 8 {
		own := s
		if i%2 == 1 {
			own = dt.Must(s.Device().NewStream())(t)
		}
		group.Go(func() {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				for cols := range 3 {
					wantSolves(t, own, p, h, plainLower, cols+1)
				}
			})
		})
	}
	group.Wait()
}

func TestEmptySystems(t *testing.T) {
	t.Parallel()
	s := stream(t)
	a := put[float32](t, s, nil, 0)
	for _, f := range allFlags() {
		p := planFor(t, s, f, a)
		dt.Check(t, errors.Join(p.Update(s, a), p.Check(s)))
		wantSolves(t, s, p, nil, f, 3)
	}
	info := dt.Must(device.Upload(s, []int32{7}))(t)
	dt.Check(t, ILU0(s, planFor(t, s, plainLower, a), a, info))
	dt.WantClose(t, dt.Must(device.Download(s, info))(t), []int32{0}, 0)

	identity := planFor(t, s, flags{Upper, Trans, Unit}, put[float32](t, s, make(host, 2), 2))
	dt.WantClose(t, solved(t, s, identity, []float32{4, 5}), []float32{4, 5}, 0)
	solved(t, s, identity, nil, 2, 0)
	solved(t, s, identity, nil, 0, 2, 1)
}

func TestPlanErrors(t *testing.T) {
	t.Parallel()
	s, other := stream(t), dt.Stream(t)
	a, b := put[float64](t, s, offsets(4, 1), 4), dt.Must(device.Upload(s, []float64{1, 2, 3, 4}))(t)
	analyze := func(s *device.Stream, f flags, a *CSR[float64]) error {
		_, err := Analyze(s, f.uplo, f.trans, f.diag, a)
		return err
	}
	dt.WantError(t, analyze(s, flags{'x', NoTrans, Unit}, a), "uplo")
	dt.WantError(t, analyze(s, flags{Lower, 'x', Unit}, a), "trans")
	dt.WantError(t, analyze(s, flags{Lower, NoTrans, 'x'}, a), "diag")
	dt.WantError(t, analyze(nil, plainLower, a), "stream is nil")
	dt.WantError(t, analyze(s, plainLower, nil), "a is nil")
	dt.WantError(t, analyze(s, plainLower, &CSR[float64]{}), "a: ")
	dt.WantError(t, analyze(other, plainLower, a), "another device")
	dt.WantError(t, analyze(s, plainLower, put[float64](t, s, offsets(4, 1), 5)), "4×5", "not square")

	p := planFor(t, s, plainLower, a)
	dt.WantError(t, p.Solve(s, b.T()), "sparse.Plan.Solve", "b (1×4)", "4 rows")
	dt.WantError(t, p.Solve(s, b.Broadcast(4, 2)), "overlap")
	dt.WantError(t, p.Solve(other, b), "another device")
	dt.WantError(t, (*Plan[float64])(nil).Solve(s, b), "plan is nil")
	dt.WantError(t, p.Update(s, dt.Must(a.Transpose(s))(t)), "another pattern")
	dt.WantError(t, p.Update(s, put[float64](t, s, offsets(4, 1).transposed(4), 4)), "another pattern")
	dt.Check(t, errors.Join(p.Free(), p.Free(), a.Free(), a.Free()))
	for _, err := range []error{p.Solve(s, b), p.Check(s), analyze(s, plainLower, a)} {
		if !errors.Is(err, device.ErrFreed) {
			t.Errorf("use after Free gives %v", err)
		}
	}
	dt.WantClose(t, dt.Must(device.Download(s, b))(t), []float64{1, 2, 3, 4}, 0)
}

func TestEverythingIsFreed(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	a := put[float64](t, s, offsets(300, 1).withUpper(offsets(300, 2)), 300)
	lu, p, q := dt.Must(a.Clone(s))(t), planFor(t, s, plainLower, a), planFor(t, s, flags{Upper, Trans, Unit}, a)
	x, info := dt.Must(device.Zeros[float64](s, 300, 2))(t), dt.Must(device.New[int32](s, 1))(t)
	dt.Check(t, errors.Join(ILU0(s, p, lu, info), p.Update(s, lu), p.Solve(s, x), SpMV(s, Trans, 1, a, x.Col(0), 0, x.Col(1))))
	dt.Check(t, errors.Join(a.Free(), lu.Free(), p.Free(), q.Free(), x.Free(), info.Free()))
	if held := s.Device().Stats().BytesInUse; held != 0 {
		t.Errorf("%d bytes are still in use", held)
	}
}
