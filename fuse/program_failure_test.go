package fuse_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

// troubledMembers returns well-conditioned members at three scales, and among them some that an algorithm may refuse.
func troubledMembers[T blas.Number](n int) dt.Host[T] {
	extreme := byPrecision[T](1e30, 1e200)
	h := dt.RandomHost[T](1, dt.Shape{11, n, n})
	for member := range h.Shape[0] {
		a := h.Member(member)
		for i := range a {
			if a[i] *= dt.As[T](0.3 / float64(n)); i%(n+1) == 0 {
				a[i] = dt.As[T](float64(1 + i/n))
			}
			a[i] *= dt.As[T]([]float64{1, extreme, 1 / extreme}[member%3])
		}
	}
	for i := range n { // member 3 has no row or column 1
		h.Member(3)[n+i], h.Member(3)[i*n+1] = 0, 0
	}
	h.Member(4)[n*n-1] = dt.As[T](math.NaN())
	h.Member(6)[n] = dt.As[T](math.Inf(-1))
	h.Member(7)[1] = dt.As[T](math.NaN()) // above the diagonal
	h.Member(9)[n*n-1] *= -1
	clear(h.Member(10))
	return h
}

// algorithmCase is an algorithm of one matrix, in a program and as a call.
type algorithmCase[T blas.Number] struct {
	name   string
	tiny   bool // it takes at most order 4
	fused  func(m *fuse.Member, a fuse.Matrix) fuse.Matrix
	called func(s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error)
}

func algorithmCases[T blas.Number]() []algorithmCase[T] {
	type matrix = device.Matrix[T]
	filled := func(s *device.Stream, a matrix, c T) matrix { return carrying(linalg.Full(s, c, a.Rows(), 2)) }
	triangular := func(uplo blas.Uplo, diag blas.Diag, c T) algorithmCase[T] {
		return algorithmCase[T]{
			fmt.Sprintf("SolveTriangular %c%c", uplo, diag), false,
			func(m *fuse.Member, a fuse.Matrix) fuse.Matrix {
				return a.SolveTriangular(uplo, diag, m.Fill(a.Rows(), 2, c))
			},
			func(s *device.Stream, a matrix) (matrix, error) {
				return linalg.SolveTriangular(s, uplo, blas.NoTrans, diag, a, filled(s, a, c))
			},
		}
	}
	return []algorithmCase[T]{
		{"Solve", false, func(m *fuse.Member, a fuse.Matrix) fuse.Matrix { return a.Solve(m.Fill(a.Rows(), 2, 1)) },
			func(s *device.Stream, a matrix) (matrix, error) { return linalg.Solve(s, a, filled(s, a, 1)) }},
		{"Inv", false, func(_ *fuse.Member, a fuse.Matrix) fuse.Matrix { return a.Inv() }, linalg.Inv[T]},
		{"Cholesky", false, func(_ *fuse.Member, a fuse.Matrix) fuse.Matrix { return a.Cholesky() }, linalg.Cholesky[T]},
		{"SolvePositive", false, func(m *fuse.Member, a fuse.Matrix) fuse.Matrix { return a.SolvePositive(m.Fill(a.Rows(), 2, 1)) },
			func(s *device.Stream, a matrix) (matrix, error) {
				f, _ := linalg.NewCholesky(s, a)
				return f.Solve(s, filled(s, a, 1))
			}},
		triangular(blas.Lower, blas.NonUnit, 1), triangular(blas.Upper, blas.NonUnit, 1),
		triangular(blas.Upper, blas.Unit, 0), // any other solution would overflow at the large scale
		{"QR", false, func(_ *fuse.Member, a fuse.Matrix) fuse.Matrix { return listed(a.QR())[1] },
			func(s *device.Stream, a matrix) (matrix, error) {
				_, r, err := linalg.QR(s, a, linalg.WithoutQ())
				return r, err
			}},
		{"SVD", true, func(_ *fuse.Member, a fuse.Matrix) fuse.Matrix { return listed(a.SVD())[1] }, byPrecision[T](singularValues[float32, T], singularValues[float64, T])},
		{"Eigh", true, func(_ *fuse.Member, a fuse.Matrix) fuse.Matrix { return listed(a.Eigh())[0] }, byPrecision[T](eigenvalues[float32, T], eigenvalues[float64, T])},
	}
}

func singularValues[R blas.Float, T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	_, sigma, _, err := linalg.SVDOf[R](s, a)
	return carrying(linalg.Convert[T](s, sigma)), err
}

func eigenvalues[R blas.Float, T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	w, _, err := linalg.EighOf[R](s, a)
	return carrying(linalg.Convert[T](s, w)), err
}

func failuresOf(t *testing.T, err error) (failures []linalg.MemberError) {
	t.Helper()
	var failed linalg.BatchError
	if !errors.As(err, &failed) {
		t.Fatalf("want members to fail, not %v", err)
	}
	for _, f := range failed {
		failures = append(failures, *f)
	}
	return failures
}

func TestMembersFailAsInLinalg(t *testing.T) {
	dt.Four(t, membersFailAsInLinalg[float32](3, 17), membersFailAsInLinalg[float64](2, 12), membersFailAsInLinalg[complex64](4), membersFailAsInLinalg[complex128](7))
}

func membersFailAsInLinalg[T blas.Number](orders ...int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		for _, n := range orders {
			h := troubledMembers[T](n)
			a := dt.Must(device.Upload(s, h.Data, h.Shape[:]...))(t)
			for _, c := range algorithmCases[T]() {
				if n <= 4 || !c.tiny {
					t.Run(fmt.Sprint(c.name, " ", n), func(t *testing.T) { c.compare(t, s, a) })
				}
			}
		}
	}
}

func (c algorithmCase[T]) compare(t *testing.T, s *device.Stream, a device.Matrix[T]) {
	called, err := c.called(s, a)
	failures, x := failuresOf(t, err), dt.Must(device.New[T](s, called.Batch(), called.Rows(), called.Cols()))(t)
	p := fuse.NewProgram[T]("algorithm", func(m *fuse.Member) { m.Out("x", c.fused(m, m.In("a", a.Rows(), a.Cols()))) })
	if got := failuresOf(t, p.Run(s, a, x)); !slices.Equal(got, failures) {
		t.Errorf("failures %v, and linalg's are %v", got, failures)
	}
	for member := range a.Batch() {
		got, want := dt.Must(device.Download(s, x.Member(member)))(t), dt.Must(device.Download(s, called.Member(member)))(t)
		if slices.ContainsFunc(failures, func(f linalg.MemberError) bool { return f.Member == member }) {
			dt.WantClose(t, got, dt.Unset[T](dt.Shape{1, len(got), 1}).Data, 0)
		} else {
			dt.WantSmall(t, fmt.Sprint("member ", member), distanceInEpsilons(got, want, math.SmallestNonzeroFloat64))
		}
	}
}

// Finite members fail too, if what they give is not.
func TestOverflowIsReported(t *testing.T) {
	const huge = 3e38
	s := dt.Stream(t)
	for name, c := range map[string]struct {
		a     []float32
		cause error
	}{
		"Solve": {[]float32{huge, huge, -huge, huge}, linalg.ErrNotFinite},
		"Inv":   {[]float32{1e-39, 0, 0, 1}, linalg.ErrNotFinite},
		"QR":    {[]float32{huge, 0, huge, 1}, linalg.ErrOverflow},
		"SVD":   {[]float32{huge, huge, huge, huge}, linalg.ErrOverflow},
		"Eigh":  {[]float32{-huge, huge, huge, -huge}, linalg.ErrOverflow},
	} {
		cases := algorithmCases[float32]()
		algorithm := cases[slices.IndexFunc(cases, func(c algorithmCase[float32]) bool { return c.name == name })].fused
		p := fuse.NewProgram[float32](name, func(m *fuse.Member) { m.Out("x", algorithm(m, m.In("a", 2, 2)).Col(0)) })
		wantKind(t, p.Run(s, dt.Must(device.Upload(s, c.a, 2, 2))(t), dt.Must(device.New[float32](s, 2))(t)), c.cause, "member 0")
	}
}

func TestDetNeverFails(t *testing.T) {
	s, nan := dt.Stream(t), math.NaN()
	a := dt.Must(device.Upload(s, []float64{
		1, 2, 0, 2, 4, 0, 0, 0, 1,
		0, 1e200, 0, 1e200, 0, 0, 0, 0, 1e-300,
		1, 0, 0, 0, 1, 0, 0, 0, nan,
	}, 3, 3, 3))(t)
	dets := dt.Must(device.New[float64](s, 3, 1, 1))(t)
	dt.Check(t, fuse.NewProgram[float64]("det", func(m *fuse.Member) { m.Out("det", m.In("a", 3, 3).Det()) }).Run(s, a, dets))
	dt.WantClose(t, dt.Must(device.Download(s, dets))(t), []float64{0, -1e100, nan}, 1e-15)
}

// The NaNs that follow a failure would else be reported in its place.
func TestAMemberKeepsItsFirstFailureAndItsEarlierSteps(t *testing.T) {
	s, nan := dt.Stream(t), math.NaN()
	p := fuse.NewProgram[float64]("quotients", func(m *fuse.Member) {
		a, z, path := m.In("a", 1, 1), m.InSequence("z", 1, 1), m.OutSequence("path", 1, 1)
		m.EachStep(fuse.State{&a}, func(t fuse.Step) {
			a = a.Inv().Times(z.At(t).Cholesky())
			path.Set(t, a)
		})
	})
	a, z := dt.Must(device.Upload(s, []float64{2, 2, 0}, 3, 1, 1))(t), dt.Must(device.Upload(s, []float64{4, 9, 36, 4, -1, 4, -1, 4, 4}, 3, 3, 1))(t)
	path, info := dt.Must(device.New[float64](s, 3, 3, 1))(t), dt.Must(device.New[int32](s, 3))(t)
	want := []linalg.MemberError{{Member: 1, Pivot: 0, Err: linalg.ErrNotPositiveDefinite}, {Member: 2, Pivot: 0, Err: linalg.ErrSingular}}
	dt.Check(t, p.Queue(s, info, a, z, path))
	for _, err := range []error{fuse.Check(s, info), p.Run(s, a, z, path)} {
		if got := failuresOf(t, err); !slices.Equal(got, want) {
			t.Errorf("failures %v, want %v", got, want)
		}
	}
	dt.WantClose(t, dt.Must(device.Download(s, path))(t), []float64{1, 3, 2, 1, nan, nan, nan, nan, nan}, 1e-15)
}
