package stress

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/mtx"
	"github.com/ptxla/ptxla/sparse"
)

type matrix = device.Matrix[float64]

// operands makes and owns all that one call reads, writes and returns. The same
// requests give the same numbers.
type operands struct {
	t     *testing.T
	s     *device.Stream
	reads []func() ([]float64, error)
	frees []func() error

	blanks bool // some numbers are the NaN whose bits are all ones
}

// size chooses between the emulator's size and the GPU's.
func size(small, large int) int {
	if dt.Large() {
		return large
	}
	return small
}

func own[T device.Elem](o *operands, m device.Matrix[T]) device.Matrix[T] {
	o.frees = append(o.frees, m.Free)
	o.reads = append(o.reads, func() ([]float64, error) {
		values, err := device.Download(o.s, m)
		return dt.Convert[float64](values), err
	})
	return m
}

func (o *operands) zeros(shape ...int) matrix {
	return own(o, dt.Must(device.Zeros[float64](o.s, shape...))(o.t))
}

func (o *operands) ints(n int) device.Matrix[int32] {
	return own(o, dt.Must(device.Zeros[int32](o.s, n))(o.t))
}

// noisy returns random elements of at most the given size, with diagonal(i) added at (i, i).
func (o *operands) noisy(rows, cols int, noise float64, diagonal func(i int) int) matrix {
	data := dt.Random[float64](uint64(len(o.reads)), rows*cols)
	for i := range data {
		data[i] *= noise
	}
	for i := range min(rows, cols) {
		data[i*cols+i] += float64(diagonal(i))
	}
	o.addBlanks(len(data), func(i int) *float64 { return &data[i] })
	return own(o, dt.Must(device.Upload(o.s, data, rows, cols))(o.t))
}

// addBlanks spreads them over a list of numbers, if they are wanted.
func (o *operands) addBlanks(count int, at func(i int) *float64) {
	for i := count / 7; o.blanks && i < count; i += 1 + count/7 {
		*at(i) = math.Float64frombits(math.MaxUint64)
	}
}

func (o *operands) random(rows, cols int) matrix {
	return o.noisy(rows, cols, 1, func(int) int { return 0 })
}

// graded has nearly orthogonal columns of different lengths, which take few sweeps.
func (o *operands) graded(rows, cols int) matrix {
	return o.noisy(rows, cols, 1e-7, func(i int) int { return cols - i })
}

// nearIdentity is well conditioned, and so are both its triangles.
func (o *operands) nearIdentity(n int) matrix {
	return o.noisy(n, n, 1/float64(n+1), func(int) int { return 1 })
}

// scrambled returns a permutation of n indices, for an n that 7 does not divide.
func (o *operands) scrambled(n int) device.Matrix[int32] {
	indices := make([]int32, n)
	for i := range indices {
		indices[i] = int32(7 * i % n)
	}
	return own(o, dt.Must(device.Upload(o.s, indices))(o.t))
}

// mesh lists a diagonally dominant matrix on a side×side grid, out of order and
// with duplicates. Its last row is long enough to spread over several warps.
func mesh(side int) *mtx.Matrix {
	n := side * side
	m, values := &mtx.Matrix{Rows: n, Cols: n}, dt.Random[float64](1, n)
	for i, v := range values {
		for _, j := range []int{i + side, i + 1, i, i - 1, i - side} {
			if 0 <= j && j < n {
				m.Entries = append(m.Entries, mtx.Entry{Row: i, Col: j, Value: v / 8})
			}
		}
		m.Entries = append(m.Entries, mtx.Entry{Row: i, Col: i, Value: 1})
		if i < 300 {
			m.Entries = append(m.Entries, mtx.Entry{Row: n - 1, Col: i, Value: v / 1000})
		}
	}
	return m
}

func (o *operands) csr() *sparse.CSR[float64] {
	m := mesh(size(18, 200))
	o.addBlanks(len(m.Entries), func(i int) *float64 { return &m.Entries[i].Value })
	a, err := sparse.UploadMatrixMarket[float64](o.s, m)
	dt.Check(o.t, o.keepCSR(a, err))
	return a
}

func (o *operands) plan(a *sparse.CSR[float64]) *sparse.Plan[float64] {
	p := dt.Must(sparse.Analyze(o.s, sparse.Lower, sparse.NoTrans, sparse.NonUnit, a))(o.t)
	o.frees = append(o.frees, p.Free)
	return p
}

// keep takes over a routine's result. After an error it takes nothing, so that whatever is left shows as a leak.
func (o *operands) keep(m matrix, err error) error { return o.keepAll(err, m) }

func (o *operands) keepAll(err error, results ...matrix) error {
	if err == nil {
		for _, m := range results {
			own(o, m)
		}
	}
	return err
}

func (o *operands) keepCSR(a *sparse.CSR[float64], err error) error {
	if err == nil {
		own(o, a.Values())
		o.frees = append(o.frees, a.Free)
	}
	return err
}

func (o *operands) keepScalars(values []float64, err error) error {
	o.reads = append(o.reads, func() ([]float64, error) { return values, nil })
	return err
}

// outcome is the contents of a call's operands and results.
type outcome [][]float64

// collect waits for the contents, and frees everything.
func (o *operands) collect() (got outcome, err error) {
	for _, read := range o.reads {
		values, readErr := read()
		got, err = append(got, values), errors.Join(err, readErr)
	}
	return got, errors.Join(err, o.free())
}

func (o *operands) free() (err error) {
	for _, free := range o.frees {
		err = errors.Join(err, free())
	}
	return err
}

// compare reports the first element that is NaN, which would hide a difference, or has other bits than wanted.
func (got outcome) compare(want outcome) error {
	for i := range want {
		for j, w := range want[i] {
			if g := got[i][j]; math.IsNaN(g) || math.Float64bits(g) != math.Float64bits(w) {
				return fmt.Errorf("element %d of operand %d is %v, and %v in an undisturbed call", j, i, g, w)
			}
		}
	}
	return nil
}
