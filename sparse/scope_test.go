package sparse_test

import (
	"errors"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/sparse"
)

func TestAMatrixAndAPlanOutliveTheirScope(t *testing.T) {
	s := dt.Stream(t)
	var a *sparse.CSR[float64]
	var plan *sparse.Plan[float64]
	dt.Check(t, s.Scope(func(s *device.Stream) error {
		a = device.Keep(s, dt.Must(sparse.UploadCSR(s, 2, 2, []int32{0, 1, 3}, []int32{0, 0, 1}, []float64{2, 1, 4}))(t))
		plan = device.Keep(s, dt.Must(sparse.Analyze(s, sparse.Lower, sparse.NoTrans, sparse.NonUnit, a))(t))
		_, err := a.Transpose(s)
		return err
	}))
	b := dt.Must(device.Upload(s, []float64{2, 9}))(t)
	dt.Check(t, errors.Join(plan.Update(s, a), plan.Solve(s, b)))
	dt.WantClose(t, dt.Must(device.Download(s, b))(t), []float64{1, 2}, 0)
	dt.Check(t, errors.Join(a.Free(), plan.Free(), b.Free()))
	if used := s.Device().Stats().BytesInUse; used != 0 {
		t.Errorf("%d bytes are in use, want 0", used)
	}
}
