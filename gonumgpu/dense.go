package gonumgpu

import (
	"errors"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
)

// Upload copies any of gonum's real matrices or vectors to a new, dense matrix on the device.
// A symmetric one gets both triangles, and a triangular or banded one its zeros.
func Upload(s *device.Stream, a mat.Matrix) (device.Matrix[float64], error) {
	return uploadMatrix(s, "gonumgpu.Upload", a)
}

// UploadDense is [Upload] for a Dense.
func UploadDense(s *device.Stream, a *mat.Dense) (device.Matrix[float64], error) {
	return uploadMatrix(s, "gonumgpu.UploadDense", a)
}

func uploadMatrix(s *device.Stream, name string, a mat.Matrix) (device.Matrix[float64], error) {
	if v := reflect.ValueOf(a); a == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return check.Failed[float64](name, bad.Argument("the matrix is nil"))
	}
	rows, cols := a.Dims()
	m, err := device.New[float64](s, rows, cols) // first, so that a huge banded matrix is refused before it is filled in
	if err == nil && m.Len() > 0 {
		err = uploadElements(s, a, m)
	}
	if err != nil {
		return check.Failed[float64](name, errors.Join(err, m.Free()))
	}
	return m, nil
}

func uploadElements(s *device.Stream, a mat.Matrix, m device.Matrix[float64]) error {
	switch a := a.(type) {
	case mat.Transpose:
		return uploadElements(s, a.Matrix, m.T())
	case mat.RawMatrixer:
		raw := a.RawMatrix()
		return general(raw.Rows, raw.Cols, raw.Data, raw.Stride).uploadTo(s, m)
	}
	return uploadElements(s, mat.DenseCopyOf(a), m)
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
