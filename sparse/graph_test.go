package sparse

import (
	"errors"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// The graph takes new values, factors them, multiplies, and undoes the product by
// the factors, which are exact for a tridiagonal matrix.
// It runs alone, since under compute-sanitizer another test's first launch can spoil a capture.
func TestGraphReplaysEveryQueuedCall(t *testing.T) {
	const n = 200
	s := stream(t)
	h := offsets(n, 1).withUpper(offsets(n, 1))
	for _, trans := range []Transpose{NoTrans, Trans} {
		a := put[float64](t, s, h, n)
		lu := dt.Must(a.Clone(s))(t)
		lower := planFor(t, s, flags{Lower, NoTrans, Unit}, a)
		first, second := lower, planFor(t, s, flags{Upper, trans, NonUnit}, a)
		if trans == Trans {
			first, second = second, planFor(t, s, flags{Lower, Trans, Unit}, a)
		}
		given, info := dt.Must(device.New[float64](s, 4*n-2))(t), dt.Must(device.New[int32](s, 1))(t)
		x, y := dt.Must(device.New[float64](s, n))(t), dt.Must(device.New[float64](s, n))(t)
		graph := dt.Must(s.Device().Capture(func(s *device.Stream) error {
			return errors.Join(a.SetValues(s, given), lu.SetValues(s, a.Values()), ILU0(s, lower, lu, info),
				first.Update(s, lu), second.Update(s, lu), SpMV(s, trans, 1, a, x, 0, y), first.Solve(s, y), second.Solve(s, y))
		}))(t)

		for seed := range uint64(3) {
			values, want := dt.Random[float64](seed, 4*n-2), dt.Random[float64](seed, n)
			k := 0
			for i, row := range h {
				want[i] += 2
				for _, e := range row {
					if e.col == i {
						values[k] += 3
					}
					k++
				}
			}
			dt.Check(t, errors.Join(device.UploadTo(s, values, given), device.UploadTo(s, want, x), s.Replay(graph)))
			dt.WantClose(t, dt.Must(device.Download(s, y))(t), want, 1e-14)
		}
		dt.Check(t, graph.Close())
	}
}
