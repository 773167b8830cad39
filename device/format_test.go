package device_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestFormatted(t *testing.T) {
	s := dt.Stream(t)
	counting := make([]int32, 1400)
	for i := range counting {
		counting[i] = int32(i)
	}
	long := dt.Must(device.Upload(s, counting))(t)
	small := dt.Must(device.Upload(s, []float64{1, -2.5, 1.0 / 3, 4}, 2, 2))(t)
	for _, c := range []struct{ got, want string }{
		{fmt.Sprint(small), "2×2 f64"},
		{fmt.Sprint(device.Formatted(s, small)), "[[         1       -2.5]\n [0.33333333          4]]"},
		{fmt.Sprintf("%.1f", device.Formatted(s, small.T())), "[[ 1.0  0.3]\n [-2.5  4.0]]"},
		{fmt.Sprint(device.Formatted(s, small.Slice(0, 0, 0, 2))), "[]"},
		{fmt.Sprint(device.Formatted(s, long.T())), "[[   0    1    2 ... 1397 1398 1399]]"},
		{fmt.Sprint(device.Formatted(s, long.Reshape(-1, 2))), "[[   0    1]\n [   2    3]\n [   4    5]\n ...\n [1394 1395]\n [1396 1397]\n [1398 1399]]"},
		{fmt.Sprint(device.Formatted(s, long.Reshape(7, 1, -1))), "[[[   0    1    2 ...  197  198  199]]\n\n [[ 200  201  202 ...  397  398  399]]\n\n" +
			" [[ 400  401  402 ...  597  598  599]]\n\n ...\n\n [[ 800  801  802 ...  997  998  999]]\n\n [[1000 1001 1002 ... 1197 1198 1199]]\n\n [[1200 1201 1202 ... 1397 1398 1399]]]"},
		// This one is far too large to download.
		{fmt.Sprintf("%.7s", fmt.Sprint(device.Formatted(s, long.Row(7).Broadcast(1<<30, 1<<20)))), "[[7 7 7"},
		{fmt.Sprint(device.Formatted(s, device.Failed[float32](errors.New("no luck")))), "<device.Formatted: device.Download: no luck>"},
	} {
		if c.got != c.want {
			t.Errorf("got\n%s\nwant\n%s", c.got, c.want)
		}
	}
}

func TestReshapeInfersOneDimension(t *testing.T) {
	m := dt.Must(device.New[float32](dt.Stream(t), 3, 4))(t)
	if got := fmt.Sprint(m.Reshape(-1), m.Reshape(2, -1), m.Reshape(-1, 2, 2), m.Slice(0, 0, 0, 4).Reshape(-1, 5)); got != "12×1 f32 2×6 f32 3×2×2 f32 0×5 f32" {
		t.Errorf("got %s", got)
	}
	for _, shape := range [][]int{{-1, -1}, {5, -1}, {0, -1}, {-2, -1}, {-2}, {1, 1, 1, -1}} {
		wantIs(t, m.Reshape(shape...).Err(), device.ErrShape)
	}
}
