package device_test

import (
	"errors"
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// counting returns a matrix whose elements are their own indices.
func counting(t *testing.T, s *device.Stream, batch, rows, cols int) device.Matrix[int32] {
	t.Helper()
	data := make([]int32, batch*rows*cols)
	for i := range data {
		data[i] = int32(i)
	}
	return dt.Must(device.Upload(s, data, batch, rows, cols))(t)
}

func wantContents[T device.Elem](t *testing.T, s *device.Stream, m device.Matrix[T], want ...T) {
	t.Helper()
	dt.WantClose(t, dt.Must(device.Download(s, m))(t), want, 0)
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("got %v, want %v", err, target)
	}
}

func TestViews(t *testing.T) {
	s := dt.Stream(t)
	m := counting(t, s, 2, 2, 3)
	second := m.Member(1)
	for name, c := range map[string]struct {
		view  device.Matrix[int32]
		shape string
		want  []int32
	}{
		"member":       {second, "2×3 s32", []int32{6, 7, 8, 9, 10, 11}},
		"no members":   {m.Members(2, 2), "0×2×3 s32", nil},
		"transpose":    {second.T(), "3×2 s32", []int32{6, 9, 7, 10, 8, 11}},
		"slice":        {m.Slice(1, 2, 1, 3), "2×1×2 s32", []int32{4, 5, 10, 11}},
		"row":          {second.Row(1), "1×3 s32", []int32{9, 10, 11}},
		"column":       {m.Col(2), "2×2×1 s32", []int32{2, 5, 8, 11}},
		"diagonal":     {m.Diag(0), "2×2×1 s32", []int32{0, 4, 6, 10}},
		"above":        {second.Diag(2), "1×1 s32", []int32{8}},
		"below":        {second.T().Diag(-1), "2×1 s32", []int32{7, 11}},
		"outside":      {second.Diag(math.MinInt), "0×1 s32", nil},
		"reverse rows": {second.ReverseRows(), "2×3 s32", []int32{9, 10, 11, 6, 7, 8}},
		"reverse cols": {second.ReverseCols().Col(0), "2×1 s32", []int32{8, 11}},
		"reshape":      {m.Reshape(4, 3).Col(0), "4×1 s32", []int32{0, 3, 6, 9}},
		"broadcast":    {second.Row(0).Broadcast(2, 3), "2×3 s32", []int32{6, 7, 8, 6, 7, 8}},
		"strided":      {second.Strided(5, [3]int{1, 3, 1}, [3]int{0, -5, 0}), "3×1 s32", []int32{11, 6, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.view.String() != c.shape {
				t.Errorf("the shape is %v, want %s", c.view, c.shape)
			}
			wantContents(t, s, c.view, c.want...)
		})
	}
}

func TestBadViewsHoldTheirError(t *testing.T) {
	s := dt.Stream(t)
	m := counting(t, s, 2, 2, 3)
	for want, view := range map[string]device.Matrix[int32]{
		"of a 2×2×3 s32 matrix: rows [1, 3)": m.Slice(1, 3, 0, 1).T().Diag(0),
		"columns [-1, 0)":                    m.Col(-1),
		"members [2, 3)":                     m.Member(2).Reshape(0),
		"12 elements do not make 5×1":        m.Reshape(5),
		"only a packed matrix":               m.T().Reshape(12),
		"does not broadcast to 2×4×3":        m.Broadcast(2, 4, 3),
		"reaches elements 0 to 12 of 12":     m.Strided(0, [3]int{1, 4, 1}, [3]int{0, 4, 1}),
		"reaches elements -1 to 0":           m.Strided(0, [3]int{1, 2, 1}, [3]int{0, -1, 1}),
		"too short":                          m.Strided(0, [3]int{1, 5, 1}, [3]int{0, 1 << 62, 1}),
		"zero value":                         device.Matrix[int32]{}.T().Strided(0, [3]int{1, 1, 1}, [3]int{}),
	} {
		_, err := device.Download(s, view)
		dt.WantError(t, err, want)
		dt.WantError(t, view.Err(), want)
	}
}

func TestBadShapes(t *testing.T) {
	s := dt.Stream(t)
	for want, shape := range map[string][]int{"none of": {1, 2, 3, 4}, "negative": {2, -1}, "above 2147483647": {1 << 31}, "shape []": {}} {
		_, err := device.New[float32](s, shape...)
		dt.WantError(t, err, want)
	}
	_, err := device.Upload(s, []float64{1, 2, 3}, 2, 2)
	dt.WantError(t, err, "2×2 matrix has 4 elements, and data has 3")
	if used := s.Device().Stats().BytesInUse; used != 0 {
		t.Errorf("%d bytes are in use", used)
	}
}

func TestTransfersThroughViews(t *testing.T) {
	s := dt.Stream(t)
	m := dt.Must(device.Zeros[float64](s, 2, 3))(t)
	dt.Check(t, device.UploadTo(s, []float64{1, 2, 3, 4}, m.Slice(0, 2, 1, 3).T()))
	wantContents(t, s, m, 0, 1, 3, 0, 2, 4)
	dt.WantError(t, device.DownloadTo(s, m, make([]float64, 5)), "6 elements, and data has 5")
	dt.WantError(t, device.UploadTo(s, make([]float64, 6), m.Row(0).Broadcast(2, 3)), "rows of a broadcast")
	if used := s.Device().Stats().BytesInUse; used != 6*8 {
		t.Errorf("%d bytes are in use, want m's 48", used)
	}
}

func TestFree(t *testing.T) {
	s := dt.Stream(t)
	m := counting(t, s, 1, 2, 2)
	view := m.T()
	dt.Check(t, errors.Join(m.Free(), m.Free(), view.Free(), device.Matrix[int32]{}.Free()))
	_, err := device.Download(s, view)
	wantIs(t, err, device.ErrFreed)
	if used := s.Device().Stats().BytesInUse; used != 0 {
		t.Errorf("%d bytes are in use", used)
	}
}

func TestOutOfMemory(t *testing.T) {
	s := dt.Stream(t)
	kept, all := counting(t, s, 1, 1<<10, 1<<10), s.Device().Info().MemoryBytes>>20
	for _, shape := range [][]int{{all, 1 << 18}, {2 * all, 1 << 18}, {1 << 30, 1 << 30, 1 << 30}} {
		if shape[0] == all && dt.OnGPU() && !dt.Large() {
			continue // the driver tries in earnest, and takes memory from whatever else runs
		}
		_, err := device.New[int32](s, shape...)
		wantIs(t, err, device.ErrOutOfMemory)
	}
	_, err := device.Download(s, kept.Slice(0, 1, 0, 1).Broadcast(1<<25, 1<<25))
	wantIs(t, err, device.ErrOutOfMemory)
	wantContents(t, s, kept.Slice(0, 2, 1, 2), 1, 1025)
}

func TestWrap(t *testing.T) {
	s := dt.Stream(t)
	owner := counting(t, s, 1, 2, 3)
	wrapped := dt.Must(device.Wrap[int32](s, owner.Address()+8, 2, 2))(t)
	dt.Check(t, device.UploadTo(s, []int32{-1, -2}, wrapped.Col(1)))
	dt.Check(t, wrapped.Free())
	wantIs(t, wrapped.Err(), device.ErrFreed)
	wantContents(t, s, owner, 0, 1, 2, -1, 4, -2)

	_, err := device.Wrap[int32](s, owner.Address()+2, 1)
	dt.WantError(t, err, "not aligned")
	_, err = device.Wrap[int32](s, 64, 1)
	dt.WantError(t, err, "not within an allocation")
	_, err = device.Wrap[int32](s, owner.Address(), 1<<20, 1<<20)
	dt.WantError(t, err, "not within an allocation")
}
