package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/eightest"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/mtx"
	"github.com/ptxla/ptxla/ptx"
)

func eigenResult[T blas.Number](t *testing.T, s *device.Stream, m device.Matrix[T]) dt.Host[T] {
	t.Helper()
	return dt.Host[T]{Shape: dt.Shape{m.Batch(), m.Rows(), m.Cols()}, Data: dt.Must(device.Download(s, m))(t)}
}

func TestEighAndItsOptions(t *testing.T) {
	dt.Four(t, testEigh[float32, float32](9), testEigh[float64, float64](5), testEigh[float32, complex64](4), testEigh[float64, complex128](7))
}

func testEigh[R blas.Float, T blas.Number](order int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		for _, n := range dt.Sizes([]int{0, order}, 150) {
			whole := eightest.Batch[T](1, n, eightest.Kinds[:3]...)
			a := dt.PlaceAll(t, s, dt.ColumnMajor, eightest.Stored(whole, blas.Lower))[0]
			w, v, err := linalg.EighOf[R](s, a)
			dt.Check(t, err)
			all := eigenResult(t, s, w)
			eightest.Want(t, whole, all, eigenResult(t, s, v))

			for _, from := range []int{n / 2, n} {
				w, v, err = linalg.EighOf[R](s, a, linalg.IndexRange(from, n))
				dt.Check(t, err)
				if w.Rows() != n-from || v.Rows() != n || v.Cols() != n-from {
					t.Fatalf("the last %d of %d pairs are %v and %v", n-from, n, w, v)
				}
				eightest.Want(t, whole, eigenResult(t, s, w), eigenResult(t, s, v))
				eightest.WantValues(t, eigenResult(t, s, w), all, from)
			}

			w, v, err = linalg.EighOf[R](s, a, linalg.WithoutVectors())
			dt.Check(t, err)
			if eightest.WantValues(t, eigenResult(t, s, w), all, 0); w.Rows() != n || !launch.LeftOut(v) {
				t.Errorf("without vectors the results are %v and %v", w, v)
			}
		}
	}
}

func TestEighNamesTheMembersThatFail(t *testing.T) {
	s, nan, big := dt.Stream(t), math.NaN(), 0.75*math.MaxFloat64
	a := dt.Must(device.Upload(s, []float64{1, 0, nan, 1 /**/, 0, nan, 1, 0 /**/, big, big, big, big}, 3, 2, 2))(t)
	w, v, err := linalg.Eigh(s, a)
	var failed linalg.BatchError
	if !errors.As(err, &failed) || len(failed) != 2 || failed[0].Member != 0 || failed[1].Member != 2 ||
		!errors.Is(failed[0], linalg.ErrNotFinite) || !errors.Is(failed[1], linalg.ErrOverflow) {
		t.Fatalf("the error is %v", err)
	}
	values, vectors := eigenResult(t, s, w), eigenResult(t, s, v)
	dt.WantClose(t, []float64{values.Data[0], values.Data[2], values.Data[3], values.Data[5]}, []float64{nan, -1, 1, math.Inf(1)}, 1e-15)
	dt.WantClose(t, []float64{vectors.At(0, 0, 0), vectors.At(2, 0, 1), vectors.At(2, 1, 1)}, []float64{nan, math.Sqrt(0.5), math.Sqrt(0.5)}, 1e-15)
}

func TestEighRefusesBadArguments(t *testing.T) {
	s := dt.Stream(t)
	a := dt.Must(device.Zeros[float32](s, 3, 3))(t)
	_, _, err := linalg.Eigh(s, a.Slice(0, 3, 0, 2))
	dt.WantError(t, err, "linalg.Eigh", "3×2")
	_, v, _ := linalg.Eigh(s, a, linalg.IndexRange(2, 4))
	dt.WantError(t, v.Err(), "from 2 to 4", "3 eigenvalues")
	_, _, err = linalg.EighOf[float64](s, a)
	dt.WantError(t, err, "linalg.EighOf", "f64", "must be f32")
}

// TestEighAgreesWithGonum also takes the symmetric Matrix Market files that PTXLA_EIGH_FILES lists, as PATH lists folders.
func TestEighAgreesWithGonum(t *testing.T) {
	matrices := map[string]dt.Host[float64]{"random": eightest.Batch[float64](1, 20, eightest.Random)}
	for _, name := range filepath.SplitList(os.Getenv("PTXLA_EIGH_FILES")) {
		m := dt.Must(mtx.ReadFile(name))(t)
		matrices[filepath.Base(name)] = dt.Host[float64]{Shape: dt.Shape{1, m.Rows, m.Cols}, Data: dt.Must(m.Dense())(t)}
	}
	for name, a := range matrices {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, n := dt.Stream(t), a.Shape[1]
			var reference mat.EigenSym
			if !reference.Factorize(mat.NewSymDense(n, a.Data), false) {
				t.Fatal("gonum did not converge")
			}
			w, v, err := linalg.Eigh(s, dt.Must(device.Upload(s, a.Data, n, n))(t))
			dt.Check(t, err)
			got, want, worst := eigenResult(t, s, w), reference.Values(nil), 0.0
			eightest.Want(t, a, got, eigenResult(t, s, v))
			eightest.WantValues(t, got, dt.Host[float64]{Shape: got.Shape, Data: want}, 0)
			for i, value := range want {
				worst = max(worst, math.Abs(got.Data[i]-value))
			}
			t.Logf("order %d: the values run from %.10g to %.10g, and differ from gonum's by at most %.2g", n, got.Data[0], got.Data[n-1], worst)
		})
	}
}

func ExampleEigh() {
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()

	a, _ := device.Upload(s, []float64{5, 2, 2, 2}, 2, 2)
	w, v, err := linalg.Eigh(s, a)
	values, _ := device.Download(s, w)
	greatest, _ := device.Download(s, v.Col(1))
	fmt.Printf("%.3f %.3f %v\n", values, greatest, err)
	// Output: [1.000 6.000] [0.894 0.447] <nil>
}
