package sparse_test

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/mtx"
	"github.com/ptxla/ptxla/sparse"
)

func errorOf[V any](_ V, err error) error { return err }

func TestNilAndZeroArgumentsAreErrors(t *testing.T) {
	live := dt.Stream(t)
	x, info := dt.Must(device.Zeros[float64](live, 1))(t), dt.Must(device.Zeros[int32](live, 1))(t)
	y := dt.Must(device.Zeros[float64](live, 1))(t)
	csr := dt.Must(sparse.UploadCSR(live, 1, 1, []int{0, 1}, []int{0}, []float64{1}))(t)
	plan := dt.Must(sparse.Analyze(live, sparse.Lower, sparse.NoTrans, sparse.Unit, csr))(t)

	withMatrix := func(s *device.Stream, a *sparse.CSR[float64]) []error {
		_, _, _, downloadErr := sparse.DownloadCSR(s, a)
		return []error{
			downloadErr, a.SetValues(s, x), errorOf(a.Clone(s)), errorOf(a.Transpose(s)), plan.Update(s, a), sparse.ILU0(s, plan, a, info),
			sparse.IC0(s, plan, 0, a, info), a.Apply(s, x, y), a.Diagonal(s, x), a.DiagonalBlocks(s, x),
			errorOf(sparse.Analyze(s, sparse.Lower, sparse.NoTrans, sparse.Unit, a)), sparse.SpMV(s, sparse.Trans, 1, a, x, 0, y),
		}
	}
	withPlan := func(s *device.Stream, p *sparse.Plan[float64]) []error {
		return []error{p.Solve(s, x), p.Update(s, csr), p.Check(s), sparse.ILU0(s, p, csr, info), sparse.IC0(s, p, 0, csr, info)}
	}
	uploads := func(s *device.Stream) []error {
		return []error{
			errorOf(sparse.UploadCSR(s, 1, 1, []int{0, 1}, []int{0}, []float64{1})),
			errorOf(sparse.UploadTriplets(s, 1, 1, []int{0}, []int{0}, []float64{1})),
			errorOf(sparse.UploadMatrixMarket[float64](s, &mtx.Matrix{})),
		}
	}
	for name, errs := range map[string][]error{
		"nil CSR": withMatrix(live, nil), "zero CSR": withMatrix(live, &sparse.CSR[float64]{}),
		"nil Plan": withPlan(live, nil), "zero Plan": withPlan(live, &sparse.Plan[float64]{}),
		"nil Stream, CSR": withMatrix(nil, csr), "nil Stream, Plan": withPlan(nil, plan), "nil Stream": uploads(nil),
		"zero Stream, CSR": withMatrix(&device.Stream{}, csr), "zero Stream": uploads(&device.Stream{}),
	} {
		for i, err := range errs {
			if err == nil {
				t.Errorf("%s: call %d succeeds", name, i)
			}
		}
	}

	var a *sparse.CSR[float64]
	var p *sparse.Plan[float64]
	if a.Rows() != 0 || a.Cols() != 0 || a.Values().Err() == nil || a.String() != "0×0 f64, 0 entries" || p.Levels() != 0 {
		t.Errorf("nil is %v with %d levels", a, p.Levels())
	}
}
