package sparse

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/mtx"
)

func wantEntries(t testing.TB, got, want host) {
	t.Helper()
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("got %.300v, want %.300v", got, want)
	}
}

func TestUploadSortsAndMerges(t *testing.T) {
	dt.Four(t, testUploadSortsAndMerges[float32], testUploadSortsAndMerges[float64], testUploadSortsAndMerges[complex64], testUploadSortsAndMerges[complex128])
}

func testUploadSortsAndMerges[T Number](t *testing.T) {
	s := stream(t)
	file := dt.Must(mtx.Read(strings.NewReader("%%MatrixMarket matrix coordinate real general\n3 4 5\n3 4 4\n1 3 1\n3 2 8\n1 1 2\n1 3 16\n")))(t)
	for _, c := range []struct {
		a     *CSR[T]
		given []T
	}{
		{dt.Must(UploadCSR(s, 3, 4, []int32{0, 2, 2, 4}, []int32{0, 2, 1, 3}, []T{2, 17, 8, 4}))(t), []T{-2, -17, -8, -4}},
		{dt.Must(UploadCSR(s, 3, 4, []int32{0, 3, 3, 5}, []int32{0, 2, 2, 1, 3}, []T{2, 1, 16, 8, 4}))(t), []T{-2, -1, -16, -8, -4}},
		{dt.Must(UploadCSR(s, 3, 4, []int64{0, 2, 2, 4}, []int64{2, 0, 3, 1}, []T{17, 2, 4, 8}))(t), []T{-17, -2, -4, -8}},
		{dt.Must(UploadTriplets(s, 3, 4, []int{2, 0, 2, 0, 0}, []int{3, 2, 1, 0, 2}, []T{4, 1, 8, 2, 16}))(t), []T{-4, -1, -8, -2, -16}},
		{dt.Must(UploadMatrixMarket[T](s, file))(t), []T{-4, -1, -8, -2, -16}},
	} {
		if c.a.Rows() != 3 || c.a.Cols() != 4 {
			t.Errorf("the shape is %d×%d, want 3×4", c.a.Rows(), c.a.Cols())
		}
		clone := dt.Must(c.a.Clone(s))(t)
		dt.Check(t, c.a.SetValues(s, dt.Must(device.Upload(s, c.given))(t)))
		wantEntries(t, fetch(t, s, clone), host{{{0, 2}, {2, 17}}, nil, {{1, 8}, {3, 4}}})
		wantEntries(t, fetch(t, s, c.a), host{{{0, -2}, {2, -17}}, nil, {{1, -8}, {3, -4}}})
		dt.Check(t, clone.SetValues(s, c.a.Values()))
		wantEntries(t, fetch(t, s, clone), fetch(t, s, c.a))
	}
}

func TestUploadErrors(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for want, c := range map[string]struct {
		rows, cols     int
		rowPtr, colIdx []int64
	}{
		"row 1 has an entry in column 3":          {3, 3, []int64{0, 1, 2, 2}, []int64{0, 3}},
		"row 2 has an entry in column -1":         {3, 3, []int64{0, 1, 1, 2}, []int64{0, -1}},
		"row 0 has an entry in column 4294967296": {3, 3, []int64{0, 1, 1, 2}, []int64{1 << 32, 0}},
		"row 1 ends before it starts":             {3, 3, []int64{0, 2, 1, 2}, []int64{0, 1}},
		"row 1 ends at entry 4294967297":          {3, 3, []int64{0, 1, 1<<32 + 1, 2}, []int64{0, 1}},
		"row 0 starts at entry 1":                 {3, 3, []int64{1, 2, 3, 3}, []int64{1, 2}},
		"row 2 is the last":                       {3, 3, []int64{0, 1, 1, 1}, []int64{0, 1}},
		"3 rows need 4":                           {3, 3, nil, []int64{0, 1}},
		"different lengths: 1 and 2":              {3, 3, []int64{0, 1, 1, 1}, []int64{0}},
		"-1×3 is negative":                        {-1, 3, nil, []int64{0, 1}},
		"past the limit":                          {1, MaxSize + 1, []int64{0, 2}, []int64{0, 1}},
	} {
		_, err := UploadCSR(s, c.rows, c.cols, c.rowPtr, c.colIdx, []float32{1, 2})
		dt.WantError(t, err, "sparse.UploadCSR", want)
	}

	failure := func(_ *CSR[float32], err error) error { return err }
	dt.WantError(t, failure(UploadCSR[float32](nil, 0, 0, []int{0}, nil, nil)), "stream is nil")
	dt.WantError(t, failure(UploadTriplets(s, 2, 2, []int{0, 2}, []int{0, 0}, []float32{1, 2})), "entry 1 is in row 2")
	dt.WantError(t, failure(UploadTriplets(s, 2, 2, []int{0, 1}, []int{0, 2}, []float32{1, 2})), "row 1", "column 2")
	dt.WantError(t, failure(UploadTriplets(s, 2, 2, []int{0}, []int{0, 1}, []float32{1, 2})), "1, 2 and 2")
	dt.WantError(t, failure(UploadMatrixMarket[float32](s, nil)), "nil")
	dt.WantError(t, failure(UploadMatrixMarket[float32](s, &mtx.Matrix{Rows: math.MaxInt32, Cols: 1})), "2147483647×1", "past the limit")
	dt.WantError(t, failure(UploadMatrixMarket[float32](s, &mtx.Matrix{Rows: 2, Cols: 1, Entries: []mtx.Entry{{Row: 1, Value: 1e300}}})), "row 1", "too large for float32")
	complexFile := func(v complex128) *triplets {
		return &triplets{Rows: 2, Cols: 1, Entries: []triplet{{Row: 1, Value: v}}}
	}
	dt.WantError(t, failure(UploadMatrixMarketOf[float32](s, complexFile(1+2i))), "sparse.UploadMatrixMarketOf", "row 1 has (1+2i)", "no imaginary part")
	_, err := UploadMatrixMarketOf[complex64](s, complexFile(1+1e300i))
	dt.WantError(t, err, "row 1", "too large for complex64")
	if held := s.Device().Stats().BytesInUse; held != 0 {
		t.Errorf("failed uploads hold %d bytes", held)
	}

	a := put[float32](t, s, offsets(3, 1), 3)
	dt.WantError(t, a.SetValues(s, dt.Must(device.New[float32](s, 4))(t)), "values (4×1) must be 5×1")
	dt.WantError(t, a.SetValues(s, a.Values().ReverseRows()), "overlaps")
}

func TestTranspose(t *testing.T) {
	t.Parallel()
	s := stream(t)
	for _, n := range dt.Sizes([]int{0, 1, 700}, 300_000) {
		h := scattered(n, func(i int) int { return i % 9 })
		for _, cols := range []int{n, n + 70} {
			wantEntries(t, fetch(t, s, dt.Must(put[float32](t, s, h, cols).Transpose(s))(t)), h.transposed(cols))
		}
	}
}
