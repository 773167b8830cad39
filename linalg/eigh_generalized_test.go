package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/eightest"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

func TestGeneralizedEigh(t *testing.T) {
	dt.Four(t, testGeneralized[float32, float32](4), testGeneralized[float64, float64](17), testGeneralized[float32, complex64](9), testGeneralized[float64, complex128](5))
}

func testGeneralized[R blas.Float, T blas.Number](order int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		for _, n := range dt.Sizes([]int{0, 1, order}, 40, 300) {
			for _, batches := range [][2]int{{2, 2}, {3, 1}, {1, 2}} {
				a, noise := eightest.Batch[T](1, n, eightest.Kinds[:batches[0]]...), eightest.Batch[T](7, n, slices.Repeat([]eightest.Kind{eightest.Random}, batches[1])...)
				b := dt.Tabulate(noise.Shape, func(member, i, j int) T { // far from 1, so that the vectors are too
					if i == j {
						return dt.As[T](1e6 * (3 + float64(i%3)) * math.Sqrt(float64(n)))
					}
					return noise.At(member, i, j) * 1e6
				})
				placed := dt.PlaceAll(t, s, dt.Layouts[n%len(dt.Layouts)], eightest.Stored(a, blas.Lower), eightest.Stored(b, blas.Lower))
				solve := func(option linalg.EighOption) (dt.Host[R], device.Matrix[T]) {
					w, v, err := linalg.GeneralizedEighOf[R](s, placed[0], placed[1], option)
					dt.Check(t, err)
					return eigenResult(t, s, w), v
				}
				all, v := solve(nil)
				if want := (dt.Shape{max(batches[0], batches[1]), n, 1}); all.Shape != want {
					t.Fatalf("the values are %v, not %v", all.Shape, want)
				}
				eightest.WantGeneralized(t, a, b, all, eigenResult(t, s, v))
				if batches[0] != batches[1] {
					continue
				}
				some, v := solve(linalg.IndexRange(n/2, n))
				eightest.WantGeneralized(t, a, b, some, eigenResult(t, s, v))
				eightest.WantValues(t, some, all, n/2)
				alone, _ := solve(linalg.WithoutVectors())
				eightest.WantValues(t, alone, all, 0)
			}
		}
	}
}

func TestGeneralizedEighNamesTheMembersThatFail(t *testing.T) {
	s, nan := dt.Stream(t), math.NaN()
	a := dt.Must(device.Upload(s, slices.Concat([]float64{1, 0, 0, 1}, []float64{8, nan, 0, 3}, []float64{1, 0, nan, 1}, []float64{1e300, 0, 0, 1}), 4, 2, 2))(t)
	b := dt.Must(device.Upload(s, slices.Concat([]float64{1, 2, 2, 1}, []float64{4, nan, 0, 1}, []float64{1, 0, 0, 1}, []float64{1e-300, 0, 0, 1}), 4, 2, 2))(t)
	w, v, err := linalg.GeneralizedEigh(s, a, b)
	var failed linalg.BatchError
	want := []linalg.MemberError{{Member: 0, Pivot: 1, Err: linalg.ErrNotPositiveDefinite}, {Member: 2, Pivot: -1, Err: linalg.ErrNotFinite}, {Member: 3, Pivot: -1, Err: linalg.ErrOverflow}}
	if !errors.As(err, &failed) || !slices.EqualFunc(failed, want, func(got *linalg.MemberError, want linalg.MemberError) bool { return *got == want }) {
		t.Fatalf("the error is %v", err)
	}
	dt.WantClose(t, eigenResult(t, s, w).Data[:6], []float64{nan, nan, 2, 3, nan, nan}, 1e-15)
	dt.WantClose(t, eigenResult(t, s, v).Data[:9], []float64{nan, nan, nan, nan, 0.5, 0, 0, 1, nan}, 1e-15)

	_, _, err = linalg.GeneralizedEigh(s, a, b.Slice(0, 1, 0, 1))
	dt.WantError(t, err, "linalg.GeneralizedEigh", "b (", "2×2")
}

// Two masses hang in a row from a wall, on springs. The values are the squares of their frequencies.
func ExampleGeneralizedEigh() {
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()

	stiffness, _ := device.Upload(s, []float64{6, -2, -2, 2}, 2, 2)
	mass, _ := device.Upload(s, []float64{2, 0, 0, 1}, 2, 2)
	w, _, err := linalg.GeneralizedEigh(s, stiffness, mass, linalg.WithoutVectors())
	squares, _ := device.Download(s, w)
	fmt.Printf("%.3f %v\n", squares, err)
	// Output: [1.000 4.000] <nil>
}
