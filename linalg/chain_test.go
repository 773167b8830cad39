package linalg_test

import (
	"errors"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

func TestAChainReportsItsFirstCause(t *testing.T) {
	s := dt.Stream(t)
	type matrix = device.Matrix[float64]
	good := dt.Must(device.Upload(s, []float64{1, 0, 0, 1, 2, 0, 0, 2}, 2, 2, 2))(t)
	steps := map[string]func(matrix) (matrix, error){
		"MatMul": func(m matrix) (matrix, error) { return linalg.MatMul(s, good, m.T()) },
		"Solve":  func(m matrix) (matrix, error) { return linalg.Solve(s, m, good) },
		"Lstsq":  func(m matrix) (matrix, error) { return linalg.Lstsq(s, good, m) },
		"Inv":    func(m matrix) (matrix, error) { return linalg.Inv(s, m.Slice(0, 2, 0, 2)) },
		"Pinv":   func(m matrix) (matrix, error) { return linalg.Pinv(s, m) },
		"Triu":   func(m matrix) (matrix, error) { return linalg.Triu(s, m, 0) },
		"QR":     func(m matrix) (matrix, error) { _, r, err := linalg.QR(s, m); return r, err },
		"SVD":    func(m matrix) (matrix, error) { _, _, vt, err := linalg.SVD(s, m); return vt, err },
	}
	huge, _ := device.New[float64](s, 1<<30, 1<<20)
	short, _ := device.Upload(s, []float64{1}, 2, 2)
	misplaced, _ := device.Wrap[float64](s, 3, 1)
	singular := device.Failed[float64](linalg.BatchError{{Err: linalg.ErrSingular}})
	causes := map[error]matrix{device.ErrOutOfMemory: huge, device.ErrShape: short, device.ErrArgument: misplaced, linalg.ErrSingular: singular}
	for cause, m := range causes {
		first := m.Err().Error()
		for name, step := range steps {
			var err error
			m, err = step(m)
			for other := range causes {
				if errors.Is(err, other) != errors.Is(other, cause) {
					t.Errorf("%s gives %v after %q", name, err, first)
				}
			}
			if errors.As(err, new(linalg.BatchError)) {
				t.Errorf("%s promises results after %q", name, first)
			}
			if m.Err() == nil || m.Err().Error() != first {
				t.Errorf("the result of %s carries %v, want %q", name, m.Err(), first)
			}
			dt.Check(t, m.Free())
		}
	}
}

func TestAnLUOutlivesItsScope(t *testing.T) {
	s := dt.Stream(t)
	var lu *linalg.LU[float64]
	dt.Check(t, s.Scope(func(s *device.Stream) (err error) {
		a, _ := device.Upload(s, []float64{0, 2, 4, 0}, 2, 2)
		lu, err = linalg.NewLU(s, a)
		device.Keep(s, lu)
		return err
	}))
	dt.WantClose(t, dt.Must(lu.Det(s))(t), []float64{-8}, 0)
	dt.WantClose(t, dt.Must(lu.Rcond(s))(t), []float64{0.5}, 1e-15)
	dt.Check(t, lu.Free())
	if used := s.Device().Stats().BytesInUse; used != 0 {
		t.Errorf("%d bytes are in use, want 0", used)
	}
}
