package gonumgpu

import (
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
)

// UploadDense copies a, which may be a slice of a larger matrix, to a new matrix on the device.
func UploadDense(s *device.Stream, a *mat.Dense) (device.Matrix[float64], error) {
	if a == nil {
		return check.Failed[float64]("gonumgpu.UploadDense", bad.Argument("the matrix is nil"))
	}
	raw := a.RawMatrix()
	m, err := device.New[float64](s, raw.Rows, raw.Cols)
	if err == nil {
		err = general(raw.Rows, raw.Cols, raw.Data, raw.Stride).uploadTo(s, m)
	}
	if err != nil {
		return check.Failed[float64]("gonumgpu.UploadDense", errors.Join(err, m.Free()))
	}
	return m, nil
}

// DownloadDense waits for the work on s, and copies a view of one matrix to the host.
// An empty matrix gives an empty Dense, which has no shape.
func DownloadDense(s *device.Stream, m device.Matrix[float64]) (*mat.Dense, error) {
	if m.Err() == nil && m.Batch() != 1 {
		return nil, bad.Shape("gonumgpu.DownloadDense: %v is a batch; take one Member", m)
	}
	data, err := device.Download(s, m)
	switch {
	case err != nil:
		return nil, check.Named("gonumgpu.DownloadDense", err)
	case len(data) == 0:
		return &mat.Dense{}, nil
	}
	return mat.NewDense(m.Rows(), m.Cols(), data), nil
}
