package sparse

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/internal/launch"
)

// indices is a vector of int32 on the device. An empty one reaches a kernel as a
// null pointer, which as a permutation is the identity.
type indices = device.Matrix[int32]

// job is one call's work on a stream. It does nothing more after its first error.
type job struct {
	launch.Scratch
	results launch.Scratch // matrices that outlive the job, unless it fails
}

func newJob(s *device.Stream) *job {
	return &job{launch.Scratch{Stream: s}, launch.Scratch{Stream: s}}
}

// finish frees the temporaries, and returns the first error.
func (j *job) finish() error {
	err := j.Close()
	if err != nil {
		_ = j.results.Close() // it can only repeat err, or follow from it
	}
	return err
}

// result allocates a matrix that outlives the job, unless that fails.
func result[T device.Scalar](j *job, shape ...int) (m device.Matrix[T]) {
	j.Do(func() error {
		m = launch.Temporary[T](&j.results, shape...)
		return j.results.Err()
	})
	return m
}

// uploaded is [result] for a copy of data.
func uploaded[T device.Scalar](j *job, data []T) device.Matrix[T] {
	m := result[T](j, len(data))
	j.Do(func() error { return device.UploadTo(j.Stream, data, m) })
	return m
}

// copied is [result] for a copy of src.
func (j *job) copied(src indices) indices {
	dst := result[int32](j, src.Len())
	j.Queue(kernels.NewPlan(index.Copy{}, "count", src.Len()), "src", src, "dst", dst)
	return dst
}

// download waits for m. After an error it returns zeros.
func (j *job) download(m indices, count int) []int32 {
	words := make([]int32, count)
	j.Do(func() error { return device.DownloadTo(j.Stream, m, words) })
	return words
}

func (j *job) temporary(shape ...int) indices { return launch.Temporary[int32](&j.Scratch, shape...) }

// fill sets every word of the packed m, and returns m.
func (j *job) fill(m indices, value int) indices {
	j.Queue(kernels.NewPlan(index.Fill{}), "count", m.Len(), "value", value, "words", m)
	return m
}

// finished finishes j, and returns what it built unless it failed.
func finished[R any](j *job, built *R) (*R, error) {
	if err := j.finish(); err != nil {
		return nil, err
	}
	return built, nil
}
