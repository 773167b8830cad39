package krylov_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/krylov"
	"github.com/ptxla/ptxla/sparse"
)

// wantOnly checks that err has that cause, none of the others, and the given words.
func wantOnly(t *testing.T, err, cause error, words ...string) {
	t.Helper()
	for _, other := range []error{krylov.ErrNoConvergence, krylov.ErrBreakdown, krylov.ErrNotFinite, context.Canceled} {
		if errors.Is(err, other) != errors.Is(cause, other) {
			t.Fatalf("got the error %v, want %v", err, cause)
		}
	}
	dt.WantError(t, err, words...)
}

// bothWays gives a test the matrix for the kernel to apply, and then for the host.
func bothWays[T blas.Number](t *testing.T, s *device.Stream, a triplets[T], test func(krylov.Operator[T])) {
	test(a.csr(t, s))
	test(a.dense(t, s))
}

func TestTrivialSystems(t *testing.T) { dt.Both(t, testTrivial[float32], testTrivial[complex128]) }

func testTrivial[T blas.Number](t *testing.T) {
	s, a := dt.Stream(t), fromRows[T]([]float64{2, 0, 0, 0}, []float64{0, 2, 0, 0}, []float64{0, 0, 2, 0}, []float64{0, 0, 0, 2})
	eachMethod(t, func(t *testing.T, m method[T]) {
		bothWays(t, s, a, func(op krylov.Operator[T]) {
			for _, c := range []struct {
				b, guess, want dt.Host[T]
				iterations     int
			}{
				{column[T](2, 2, -2, 2), column[T](0, 0, 0, 0), column[T](1, 1, -1, 1), 1},
				{column[T](0, 0, 0, 0), column[T](1, dt.As[T](math.NaN()), 3, 4), column[T](0, 0, 0, 0), 0},
				{column[T](2, 4, 6, 8), column[T](1, 2, 3, 4), column[T](1, 2, 3, 4), 0},
			} {
				x, result, err := m.run(t, s, dt.Padded, op, c.b, c.guess, krylov.Tolerance(0))
				dt.Check(t, err)
				dt.WantClose(t, x.Data, c.want.Data, 0)
				if result.Iterations != c.iterations || result.Residual != 0 {
					t.Errorf("b = %v gives %+v", c.b.Data, result)
				}
			}
		})
		for _, shape := range []dt.Shape{{0, 4, 1}, {1, 4, 0}} {
			_, _, err := m.run(t, s, dt.Packed, a.csr(t, s), dt.Host[T]{Shape: shape}, dt.Host[T]{Shape: shape})
			dt.Check(t, err)
		}
		_, _, err := m.run(t, s, dt.Packed, triplets[T]{}.csr(t, s), column[T](), column[T]())
		dt.Check(t, err)
	})
}

func TestNoConvergence(t *testing.T) {
	const n = 30
	s, b := dt.Stream(t), dt.RandomHost[float32](1, dt.Shape{1, n, 1})
	eachMethod(t, func(t *testing.T, m method[float32]) {
		a := meshFor(m, n, 5, 1)
		x, result, err := m.run(t, s, dt.Packed, a.csr(t, s), b, zerosLike(b), krylov.MaxIterations(2))
		wantOnly(t, err, krylov.ErrNoConvergence, "krylov."+m.name, "ran out", "after 2 iterations")
		wantHonest(t, a, b, x, result)
		if result.Residual > 0.5 {
			t.Errorf("two iterations leave a residual of %g", result.Residual)
		}

		// The recurrences reach this tolerance, but no float32 vector does.
		x, result, err = m.run(t, s, dt.Packed, a.csr(t, s), b, zerosLike(b), krylov.Tolerance(1e-9))
		wantOnly(t, err, krylov.ErrNoConvergence, "stopped falling")
		wantHonest(t, a, b, x, result)
	})
}

func TestBreakdowns(t *testing.T) {
	s, all := dt.Stream(t), methods[float64]()
	negate := krylov.PreconditionedBy(krylov.Func[float64](func(s *device.Stream, x, y device.Matrix[float64]) error { return blas.MulScalar(s, x, -1, y) }))
	for _, c := range []struct {
		method method[float64]
		a      triplets[float64]
		b      dt.Host[float64]
		option krylov.Option
		cause  error
		words  string
	}{
		{all[0], fromRows[float64]([]float64{4, 0}, []float64{0, -1}), column(1.0, 1), nil, krylov.ErrBreakdown, "the matrix is not positive definite"},
		{all[0], fromRows[float64]([]float64{4, 0}, []float64{0, 1}), column(1.0, 1), negate, krylov.ErrBreakdown, "the preconditioner is not positive definite"},
		{all[1], fromRows[float64]([]float64{0, 1}, []float64{-1, 0}), column(1.0, 0), nil, krylov.ErrBreakdown, "no step"},
		{all[2], fromRows[float64]([]float64{1, 0}, []float64{0, 0}), column(0.0, 1), nil, krylov.ErrBreakdown, "singular"},
		{all[2], fromRows[float64]([]float64{0, 1}, []float64{-1, 0}), column(1.0, 0), krylov.Restart(1), krylov.ErrNoConvergence, "stopped falling"},
	} {
		bothWays(t, s, c.a, func(op krylov.Operator[float64]) {
			x, result, err := c.method.run(t, s, dt.Packed, op, c.b, zerosLike(c.b), c.option)
			wantOnly(t, err, c.cause, c.words)
			wantHonest(t, c.a, c.b, x, result)
		})
	}
}

// The second residual of BiCGSTAB is orthogonal to the first here, so it must begin again.
func TestBiCGSTABRecovers(t *testing.T) {
	s, a, b := dt.Stream(t), fromRows[float64]([]float64{2, 0, 0}, []float64{1, 3, 0}, []float64{0, 1, 4}), column(1.0, 0, 0)
	wantSolved(t, s, methods[float64]()[1], dt.Packed, a, a.csr(t, s), b, zerosLike(b))
}

func TestValuesThatAreNotFinite(t *testing.T) {
	const n = 20
	s := dt.Stream(t)
	eachMethod(t, func(t *testing.T, m method[float64]) {
		a, b := meshFor(m, n, 4, 1), dt.RandomHost[float64](1, dt.Shape{3, n, 1})
		csr, guess := a.csr(t, s), zerosLike(b)
		b.Member(1)[3], guess.Member(2)[5] = math.Inf(1), math.NaN()
		x, result, err := m.run(t, s, dt.Padded, csr, b, guess)
		wantOnly(t, err, krylov.ErrNotFinite, "column 0 of member 1", "2 of 3 systems")
		dt.WantClose(t, x.Data[n:], guess.Data[n:], 0)
		dt.WantSmall(t, "the sound member's residual", max(a.residuals(b, x)[0], result.Residuals[0])/1e-9)

		for goodCalls := 3; goodCalls <= 4; goodCalls++ { // the fourth is GMRES's correction
			calls, first := 0, column(b.Member(0)...)
			failing := krylov.Func[float64](func(s *device.Stream, x, y device.Matrix[float64]) error {
				if calls++; calls > goodCalls {
					return blas.Fill(s, math.NaN(), y)
				}
				return blas.Copy(s, x, y)
			})
			x, result, err = m.run(t, s, dt.Packed, csr, first, zerosLike(first), krylov.PreconditionedBy(failing), krylov.Restart(3))
			wantOnly(t, err, krylov.ErrNotFinite)
			wantHonest(t, a, first, x, result)
		}
	})
}

func TestWatchAndCancel(t *testing.T) {
	const n = 40
	s, b := dt.Stream(t), dt.RandomHost[float64](1, dt.Shape{1, n, 1})
	eachMethod(t, func(t *testing.T, m method[float64]) {
		a := meshFor(m, n, 5, 1)
		bothWays(t, s, a, func(op krylov.Operator[float64]) {
			want, unwatched, err := m.run(t, s, dt.Packed, op, b, zerosLike(b))
			dt.Check(t, err)
			var last krylov.Result
			x, _, err := m.run(t, s, dt.Packed, op, b, zerosLike(b), krylov.Watch(2, func(r krylov.Result) {
				if r.Iterations < last.Iterations || r.Iterations > last.Iterations+2 {
					t.Errorf("a report of %d iterations follows one of %d", r.Iterations, last.Iterations)
				}
				last = r
			}))
			dt.Check(t, err)
			dt.WantClose(t, append(x.Data, last.Residual), append(want.Data, unwatched.Residual), 0)

			ctx, cancel := context.WithCancel(t.Context())
			x, result, err := m.run(t, s, dt.Packed, op, b, zerosLike(b), krylov.Context(ctx), krylov.Watch(2, func(krylov.Result) { cancel() }))
			wantOnly(t, err, context.Canceled)
			wantHonest(t, a, b, x, result)
			if result.Iterations == 0 || result.Iterations >= unwatched.Iterations || result.Residual > 0.5 {
				t.Errorf("the cancelled solve gives %+v", result)
			}
		})
	})
}

func TestCancelKeepsItsCause(t *testing.T) {
	s, b, cause := dt.Stream(t), column(1.0, 2), errors.New("the caller's own")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	_, _, err := methods[float64]()[0].run(t, s, dt.Packed, mesh[float64](2, 2, 0, 1).csr(t, s), b, zerosLike(b), krylov.Context(ctx))
	if !errors.Is(err, context.Canceled) || !errors.Is(err, cause) {
		t.Errorf("got the error %v", err)
	}
}

// By the failure, the host has read an estimate for an iterate that x does not hold.
func TestOperatorFailsMidway(t *testing.T) {
	const n = 20
	s, b, own := dt.Stream(t), dt.RandomHost[float64](1, dt.Shape{2, n, 1}), errors.New("the caller's own")
	clear(b.Member(1))
	eachMethod(t, func(t *testing.T, m method[float64]) {
		a, calls := meshFor(m, n, 4, 1).csr(t, s), 0
		failing := krylov.Func[float64](func(s *device.Stream, x, y device.Matrix[float64]) error {
			if calls++; calls > 6 {
				return own
			}
			return a.Apply(s, x, y)
		})
		_, result, err := m.run(t, s, dt.Packed, failing, b, zerosLike(b))
		if !errors.Is(err, own) || !math.IsNaN(result.Residual) || !math.IsNaN(result.Residuals[0]) || result.Residuals[1] != 0 {
			t.Errorf("got %+v, and the error %v", result, err)
		}
	})
}

// An element of x whose column is empty never shows in the residual. In the second system the solution is past the largest number.
func TestIterateStaysFinite(t *testing.T) {
	s := dt.Stream(t)
	for _, c := range []struct {
		a triplets[float32]
		b dt.Host[float32]
	}{
		{fromRows[float32]([]float64{1, 0}, []float64{0, 0}), column[float32](1e30, 1e35)},
		{fromRows[float32]([]float64{2, 0}, []float64{0, 1e-3}), column[float32](1e36, 1e36)},
		{fromRows[float32]([]float64{2, 1, 0}, []float64{1, 3, 0}, []float64{1, 1, 0}), column[float32](1e30, 2e30, 3e30)},
	} {
		eachMethod(t, func(t *testing.T, m method[float32]) {
			bothWays(t, s, c.a, func(op krylov.Operator[float32]) {
				x, result, err := m.run(t, s, dt.Packed, op, c.b, zerosLike(c.b), krylov.MaxIterations(40))
				if err == nil || slices.ContainsFunc(x.Data, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }) {
					t.Fatalf("b = %v gives x = %v, and the error %v", c.b.Data, x.Data, err)
				}
				wantHonest(t, c.a, c.b, x, result)
			})
		})
	}
}

// A path's Laplacian is singular, and b is outside its range. Rounding then gives a cycle a correction of about 1/ε.
func TestGMRESNeverLeavesAWorseIterate(t *testing.T) {
	s, gmres := dt.Stream(t), methods[float64]()[2]
	for _, n := range []int{4, 8, 12} {
		a, b := triplets[float64]{n: n}, column(make([]float64, n)...)
		for i := range n {
			b.Data[i] = math.Sin(float64(i*i)) + 0.3
			for _, j := range []int{i - 1, i + 1} {
				if 0 <= j && j < n {
					a.add(i, i, 1)
					a.add(i, j, -1)
				}
			}
		}
		bothWays(t, s, a, func(op krylov.Operator[float64]) {
			_, result, err := gmres.run(t, s, dt.Padded, op, b, zerosLike(b))
			wantOnly(t, err, krylov.ErrNoConvergence)
			if result.Residual > 1 {
				t.Errorf("order %d: the residual has risen from 1 to %g", n, result.Residual)
			}
			x, result, _ := gmres.run(t, s, dt.Padded, op, b, b, krylov.MaxIterations(n))
			if before := a.residuals(b, b)[0]; result.Residual > before*(1+1e-12) {
				t.Errorf("order %d: the residual has risen from %g to %g", n, before, result.Residual)
			} else if result.Residual > before*(1-1e-12) {
				dt.WantClose(t, x.Data, b.Data, 0)
			}
		})
	}
}

func TestPreconditionerOutlivesItsScopeIfKept(t *testing.T) {
	s, cg, a, b := dt.Stream(t), methods[float64]()[0], mesh[float64](6, 2, 0, 1), column(1.0, 2, 3, 4, 5, 6)
	var kept, lost *krylov.Preconditioner[float64]
	dt.Check(t, s.Scope(func(s *device.Stream) error {
		csr := a.csr(t, s)
		kept, lost = device.Keep(s, dt.Must(krylov.IC0(s, csr, 0))(t)), dt.Must(krylov.IC0(s, csr, 0))(t)
		return nil
	}))
	wantSolved(t, s, cg, dt.Packed, a, a.csr(t, s), b, zerosLike(b), krylov.PreconditionedBy(kept))
	_, _, err := cg.run(t, s, dt.Packed, a.csr(t, s), b, zerosLike(b), krylov.PreconditionedBy(lost))
	dt.WantError(t, err, "the preconditioner", "freed")
}

func TestSmallSystemTakesOneLaunch(t *testing.T) {
	s, b := dt.Stream(t), dt.RandomHost[float32](1, dt.Shape{1, 30, 1})
	eachMethod(t, func(t *testing.T, m method[float32]) {
		a := meshFor(m, 30, 5, 1).csr(t, s)
		jacobi, in := dt.Must(krylov.Jacobi(s, a))(t), dt.PlaceAll(t, s, dt.Packed, b, zerosLike(b))
		before := s.Device().Stats()
		dt.Must(m.solve(s, a, in[0], in[1], krylov.PreconditionedBy(jacobi), krylov.Restart(3)))(t)
		if launches := s.Device().Stats().Launches - before.Launches; launches != 1 {
			t.Errorf("%d launches", launches)
		}
	})
}

func TestPreconditionersNameTheRow(t *testing.T) {
	s := dt.Stream(t)
	gap := fromRows[float64]([]float64{1, 0, 0, 0}, []float64{0, 1, 0, 0}, []float64{0, 0, 0, 1}, []float64{0, 0, 0, 1}).csr(t, s)
	failure := func(m *krylov.Preconditioner[float64], err error) error {
		x := dt.Must(device.Zeros[float64](s, 4, 2))(t)
		if _, later := krylov.CG(s, gap, x.Col(0), x.Col(1), krylov.PreconditionedBy(m)); !errors.Is(later, err) {
			t.Errorf("the preconditioner carries %v, not %v", later, err)
		}
		return err
	}
	wantOnly(t, failure(krylov.Jacobi(s, gap)), krylov.ErrBreakdown, "krylov.Jacobi", "row 2")
	wantOnly(t, failure(krylov.BlockJacobi(s, gap, 2)), krylov.ErrBreakdown, "rows 2 to 3")
	wantOnly(t, failure(krylov.ILU0(s, gap)), krylov.ErrBreakdown, "row 2")
	wantOnly(t, failure(krylov.IC0(s, gap, 0)), krylov.ErrBreakdown, "row 2")
	wantOnly(t, failure(krylov.Jacobi(s, fromRows[float64]([]float64{1, 0}, []float64{0, math.NaN()}).dense(t, s))), krylov.ErrNotFinite, "row 1")
	dt.WantError(t, failure(krylov.Jacobi(s, krylov.Func[float64](gap.Apply))), "cannot be read")
	dt.WantError(t, failure(krylov.BlockJacobi(s, gap, 0)), "size is 0")
	dt.WantError(t, failure(krylov.ILU0[float64](s, nil)), "a is nil")

	kershaw := fromRows[float64]([]float64{3, -2, 0, 2}, []float64{-2, 3, -2, 0}, []float64{0, -2, 3, -2}, []float64{2, 0, -2, 3})
	a, b := kershaw.csr(t, s), column(1.0, 2, 3, 4)
	wantOnly(t, failure(krylov.IC0(s, a, 0)), krylov.ErrBreakdown, "row 3", "shift")
	wantSolved(t, s, methods[float64]()[0], dt.Packed, kershaw, a, b, zerosLike(b), krylov.PreconditionedBy(dt.Must(krylov.IC0(s, a, 0.5))(t)))
}

func TestIncompleteFactorsAreFinite(t *testing.T) {
	s := dt.Stream(t)
	with := func(row, col int, v complex128) *sparse.CSR[complex64] {
		a := fromRows[complex64]([]float64{4, 1, 1}, []float64{1, 4, 0}, []float64{1, 0, 4})
		a.add(row, col, v)
		return a.csr(t, s)
	}
	failure := func(_ *krylov.Preconditioner[complex64], err error) error { return err }
	for _, v := range []float64{math.NaN(), math.Inf(1)} {
		for _, at := range [][2]int{{0, 0}, {2, 0}, {2, 2}} {
			a, where := with(at[0], at[1], complex(v, 0)), fmt.Sprintf("row %d and column %d of a", at[0], at[1])
			wantOnly(t, failure(krylov.ILU0(s, a)), krylov.ErrNotFinite, where)
			wantOnly(t, failure(krylov.IC0(s, a, 0)), krylov.ErrNotFinite, where)
		}
		for _, unread := range []*sparse.CSR[complex64]{with(1, 2, complex(v, 0)), with(1, 1, complex(0, v))} {
			wantOnly(t, failure(krylov.ILU0(s, unread)), krylov.ErrNotFinite, "row 1")
			dt.Check(t, failure(krylov.IC0(s, unread, 0)))
		}
	}
	growing := fromRows[complex64]([]float64{1e-30, 0}, []float64{1e30, 1}).csr(t, s)
	wantOnly(t, failure(krylov.ILU0(s, growing)), krylov.ErrNotFinite, "row 1", "overflowed")
}

// A block's inverse is exact here, and the last block is short.
func TestBlockJacobiApplies(t *testing.T) {
	s, a := dt.Stream(t), fromRows[float64]([]float64{1, 2, 9}, []float64{0, 4, 9}, []float64{9, 9, 8})
	bothWays(t, s, a, func(op krylov.Operator[float64]) {
		x, y := dt.Place(t, s, dt.Reversed, []float64{3, 1, 4, 0, 8, 4}, 1, 3, 2), dt.Place(t, s, dt.Scattered, make([]float64, 12), 2, 3, 2)
		dt.Check(t, dt.Must(krylov.BlockJacobi(s, op, 2))(t).Apply(s, x.Matrix, y.Matrix))
		dt.WantClose(t, y.Result(t), []float64{1, 1, 1, 0, 1, 0.5, 1, 1, 1, 0, 1, 0.5}, 0)
	})
}

func TestBadArguments(t *testing.T) {
	s := dt.Stream(t)
	a, all := mesh[float64](4, 2, 0, 1).csr(t, s), dt.Must(device.Upload(s, dt.Random[float64](1, 24), 4, 6))(t)
	b, x, own := all.Col(0), all.Col(1), errors.New("the caller's own")
	freed, freedM := mesh[float64](4, 2, 0, 1).csr(t, s), dt.Must(krylov.Jacobi(s, a))(t)
	dt.Check(t, errors.Join(freed.Free(), freedM.Free()))
	failure := func(_ krylov.Result, err error) error { return err }
	for words, err := range map[string]error{
		"a is nil":                   failure(krylov.CG(s, (*sparse.CSR[float64])(nil), b, x)),
		"function is nil":            failure(krylov.CG(s, krylov.Func[float64](nil), b, x)),
		"stream":                     failure(krylov.CG(nil, a, b, x)),
		"freed":                      failure(krylov.CG(s, freed, b, x)),
		"the preconditioner":         failure(krylov.CG(s, a, b, x, krylov.PreconditionedBy(freedM))),
		"order 4":                    failure(krylov.CG(s, a, b.Slice(0, 3, 0, 1), x.Slice(0, 3, 0, 1))),
		"4×2":                        failure(krylov.CG(s, a, b, all.Slice(0, 4, 1, 3))),
		"square":                     failure(krylov.CG(s, krylov.Dense(all.Slice(0, 4, 2, 5)), b, x)),
		"overlap":                    failure(krylov.CG(s, krylov.Dense(all.Slice(0, 4, 1, 5)), b, x)),
		"is a batch":                 failure(krylov.CG(s, krylov.Dense(all.Slice(0, 4, 2, 6).Broadcast(2, 4, 4)), b, x)),
		"tolerance is NaN":           failure(krylov.CG(s, a, b, x, krylov.Tolerance(math.NaN()))),
		"-1 iterations":              failure(krylov.CG(s, a, b, x, krylov.MaxIterations(-1))),
		"restart length is 251":      failure(krylov.GMRES(s, a, b, x, krylov.Restart(251))),
		"every 0":                    failure(krylov.CG(s, a, b, x, krylov.Watch(0, nil))),
		"preconditioner is nil":      failure(krylov.CG(s, a, b, x, krylov.PreconditionedBy[float64](nil))),
		"no operator on f64":         failure(krylov.CG(s, a, b, x, krylov.PreconditionedBy(krylov.Func[float32](nil)))),
		"applying a: " + own.Error(): failure(krylov.CG(s, krylov.Func[float64](func(*device.Stream, device.Matrix[float64], device.Matrix[float64]) error { return own }), b, x)),
	} {
		dt.WantError(t, err, words)
	}
	dt.WantClose(t, dt.Must(device.Download(s, all))(t), dt.Random[float64](1, 24), 0)
}
