package sparse

import (
	"errors"
	"math"
	"math/cmplx"
	"os"
	"path/filepath"
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/mtx"
)

// TestMatrixFiles solves with both triangles of every .mtx file in the folder that PTXLA_MATRICES names.
func TestMatrixFiles(t *testing.T) {
	folder := os.Getenv("PTXLA_MATRICES")
	if folder == "" {
		t.Skip("PTXLA_MATRICES names no folder of .mtx files")
	}
	files := dt.Must(filepath.Glob(filepath.Join(folder, "*.mtx")))(t)
	if len(files) == 0 {
		t.Fatalf("%s has no .mtx file", folder)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			m := dt.Must(mtx.ReadFileOf[complex128](file))(t)
			if slices.ContainsFunc(m.Entries, func(e mtx.EntryOf[complex128]) bool { return imag(e.Value) != 0 }) {
				dt.Both(t, testFile[complex64](m, 0x1p-126, math.MaxFloat32), testFile[complex128](m, 0x1p-1022, math.MaxFloat64))
				return
			}
			dt.Both(t, testFile[float32](m, 0x1p-126, math.MaxFloat32), testFile[float64](m, 0x1p-1022, math.MaxFloat64))
		})
	}
}

func testFile[T Number](m *mtx.MatrixOf[complex128], smallest, largest float64) func(*testing.T) {
	return func(t *testing.T) {
		s, h := stream(t), make(host, m.Rows)
		for _, e := range m.Entries {
			h[e.Row] = append(h[e.Row], entry{e.Col, wide(dt.As[T](e.Value))})
		}
		a, b := dt.Must(UploadMatrixMarketOf[T](s, m))(t), dt.Random[T](1, m.Rows)
		for _, f := range []flags{plainLower, {Upper, NoTrans, NonUnit}, {Lower, Trans, NonUnit}, {Upper, ConjTrans, NonUnit}} {
			p, err := Analyze(s, f.uplo, f.trans, f.diag, a)
			if fault := (*DiagonalError)(nil); errors.As(err, &fault) {
				f.diag = Unit
				p, err = Analyze(s, f.uplo, f.trans, f.diag, a)
			}
			dt.Check(t, err)
			op, lower := h.operator(f)
			compared := wantSubstitution(t, op, lower, solved(t, s, p, b), b, smallest, largest)
			if compared < m.Rows { // leave more room to grow
				small := slices.Clone(b)
				for i := range small {
					small[i] *= dt.As[T](smallest / dt.Epsilon[T]())
				}
				compared = wantSubstitution(t, op, lower, solved(t, s, p, small), small, smallest, largest)
			}
			t.Logf("%v: %d levels; %d of %d rows are in range", f, p.Levels(), compared, m.Rows)
			if want := op.levels(lower); p.Levels() != want {
				t.Errorf("%v: %d levels, want %d", f, p.Levels(), want)
			}
		}
	}
}

// wantSubstitution compares x with plain substitution in double precision, within that
// method's running error bound, and checks each row's residual. Real triangles may
// overflow, which x may do only where substitution does. It returns how many rows do not.
func wantSubstitution[T Number](t *testing.T, op host, lower bool, x, b []T, smallest, largest float64) (compared int) {
	t.Helper()
	want, bound := make([]complex128, len(x)), make([]float64, len(x))
	for i, row := range op.inOrder(lower) {
		sum, rest, size, inherited, diagonal := wide(b[i]), wide(b[i]), cmplx.Abs(wide(b[i]))+smallest, 0.0, 0i
		for _, e := range row {
			term := e.value * wide(x[e.col])
			rest, size = rest-term, size+cmplx.Abs(term)
			if e.col == i {
				diagonal += e.value
			} else {
				sum, inherited = sum-e.value*want[e.col], inherited+cmplx.Abs(e.value)*bound[e.col]
			}
		}
		want[i], bound[i] = sum/diagonal, (dt.Epsilon[T]()*size+inherited)/cmplx.Abs(diagonal)
		if size <= math.MaxFloat64 {
			compared++
			dt.WantSmall(t, "residual", cmplx.Abs(rest)/(dt.Epsilon[T]()*size))
			if distance := cmplx.Abs(wide(x[i]) - want[i]); !overflows(row, want, largest) {
				dt.WantSmall(t, "distance from plain substitution", distance/bound[i])
			}
		} else if !overflows(row, want, largest) {
			t.Fatalf("x[%d] is %v, want %v", i, x[i], want[i])
		} else {
			want[i] = cmplx.Inf() // and so are the rows that need it
		}
	}
	return compared
}

// overflows reports whether a row's unknowns or terms come near the largest float.
func overflows(row []entry, x []complex128, largest float64) bool {
	size := 0.0
	for _, e := range row {
		size += max(1, cmplx.Abs(e.value)) * cmplx.Abs(x[e.col])
	}
	return size > largest/2 || math.IsNaN(size)
}
