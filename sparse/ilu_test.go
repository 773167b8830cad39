package sparse

import (
	"errors"
	"math"
	"os"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// factored returns a's factors, its plan for L, and info.
func factored[T Float](t *testing.T, s *device.Stream, a *CSR[T]) (*CSR[T], *Plan[T], int32) {
	t.Helper()
	lu, info := dt.Must(a.Clone(s))(t), dt.Must(device.Upload(s, []int32{-5}))(t)
	lower := planFor(t, s, flags{Lower, NoTrans, Unit}, a)
	dt.Check(t, errors.Join(ILU0(s, lower, lu, info), lower.Update(s, lu)))
	return lu, lower, dt.Must(device.Download(s, info))(t)[0]
}

func TestILU0(t *testing.T) { dt.Both(t, testILU0[float32], testILU0[float64]) }

func testILU0[T Float](t *testing.T) {
	s := stream(t)
	random := func(n, length int) host { return scattered(n, func(int) int { return length }) }
	matrices := []host{grid(12, 9).withUpper(grid(12, 9)), random(70, 9).withUpper(offsets(70, 1, 2, 9)), random(40, 90).withUpper(random(40, 80)), arrow(100).withUpper(arrow(100))}
	if dt.Large() {
		matrices = append(matrices, grid(300, 200).withUpper(grid(300, 200)), random(1500, 60).withUpper(random(1500, 50)))
	}
	for _, h := range matrices {
		a := put[T](t, s, h, len(h))
		lu, _, info := factored(t, s, a)
		if info != 0 {
			t.Fatalf("info is %d", info)
		}
		wantIncompleteFactors[T](t, fetch(t, s, a), fetch(t, s, lu))
	}
}

// wantIncompleteFactors checks that L·U is A wherever A has an entry.
func wantIncompleteFactors[T Float](t testing.TB, a, factors host) {
	t.Helper()
	worst := 0.0
	l, _ := factors.operator(flags{Lower, NoTrans, Unit})
	u, _ := factors.operator(flags{Upper, NoTrans, NonUnit})
	sum, size := make([]float64, len(a)), make([]float64, len(a))
	for i, row := range a {
		for _, e := range row {
			sum[e.col], size[e.col] = 0, 0
		}
		for _, left := range l[i] {
			for _, right := range u[left.col] {
				sum[right.col] += left.value * right.value
				size[right.col] += math.Abs(left.value * right.value)
			}
		}
		for _, e := range row {
			worst = max(worst, math.Abs(sum[e.col]-e.value)/size[e.col]/dt.Epsilon[T]())
		}
	}
	dt.WantSmall(t, "L·U - A", worst)
}

func TestILU0SolvesWhenThereIsNoFill(t *testing.T) {
	t.Parallel()
	s, h := stream(t), offsets(100, 1, 2).withUpper(offsets(100, 1))
	lu, lower, _ := factored(t, s, put[float64](t, s, h, 100))
	b := dt.Random[float64](1, 100)
	wantProduct(t, h, solved(t, s, planFor(t, s, flags{Upper, NoTrans, NonUnit}, lu), solved(t, s, lower, b)), b, 1, 1)
}

// One warp eliminates the dense row an entry at a time, and the last row waits for all of that.
// At the full size that is longer than 2²⁸ polls.
func TestILU0WaitsAsLongAsARowTakes(t *testing.T) {
	t.Parallel()
	s, n := stream(t), 2000
	if dt.Large() && os.Getenv("PTXLA_LONG_WAIT") != "" {
		n = 30_000_000
	}
	dense := int32(n - 2)
	rowPtr, colIdx, values, want := []int32{0}, []int32{}, []float64{}, []float64{}
	add := func(col int32, value, factor float64) {
		colIdx, values, want = append(colIdx, col), append(values, value), append(want, factor)
	}
	endRow := func() { rowPtr = append(rowPtr, int32(len(colIdx))) }
	for i := range dense {
		add(i, 2, 2)
		add(dense, 1, 1)
		endRow()
	}
	for j := range dense {
		add(j, 1, 0.5)
	}
	add(dense, float64(dense)/2+4, 4)
	add(dense+1, 1, 1)
	endRow()
	add(dense, 1, 0.25)
	add(dense+1, 2, 1.75)
	endRow()

	lu, _, info := factored(t, s, dt.Must(UploadCSR(s, n, n, rowPtr, colIdx, values))(t))
	if info != 0 {
		t.Errorf("info is %d", info)
	}
	dt.WantClose(t, dt.Must(device.Download(s, lu.Values()))(t), want, 0)
}

func TestILU0BadPivots(t *testing.T) {
	t.Parallel()
	s := stream(t)
	for want, h := range map[int32]host{
		1: {{{1, 1}}, {{0, 1}, {1, 1}}, {{2, 0}}},
		2: {{{0, 1}, {1, 2}}, {{0, 2}, {1, 4}}, {{2, 0}}},
		3: {{{0, 1}}, {{1, 1}}, nil},
	} {
		if _, _, info := factored(t, s, put[float32](t, s, h, 3)); info != want {
			t.Errorf("info is %d, want %d", info, want)
		}
	}
}

func TestILU0Errors(t *testing.T) {
	t.Parallel()
	s := stream(t)
	a, info := put[float64](t, s, offsets(4, 1), 4), dt.Must(device.New[int32](s, 2))(t)
	lower, one := planFor(t, s, plainLower, a), info.Row(0)
	dt.WantError(t, ILU0(s, lower, a, info), "sparse.ILU0", "info (2×1) must be 1×1")
	dt.WantError(t, ILU0(s, planFor(t, s, flags{Upper, Trans, Unit}, a), a, one), "Lower and NoTrans")
	dt.WantError(t, ILU0(s, lower, put[float64](t, s, offsets(4, 2), 4), one), "another pattern")
	dt.WantError(t, ILU0(s, nil, a, one), "plan is nil")
	wantEntries(t, fetch(t, s, a), offsets(4, 1))
}
