package npy_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/npy"
	"github.com/ptxla/ptxla/ptx"
)

// file returns a file of version 1 with the values in the byte order that the dictionary names.
func file[V any](dictionary string, values ...V) []byte {
	var order binary.ByteOrder = binary.LittleEndian
	if strings.Contains(dictionary, ">") {
		order = binary.BigEndian
	}
	data := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(dictionary))), dictionary...)
	data, _ = binary.Append(data, order, values)
	return data
}

func dictionary(descr, order, shape string) string {
	return fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, order, shape)
}

func vector[V any](descr string, values ...V) []byte {
	return file(dictionary(descr, "False", fmt.Sprint(len(values), ",")), values...)
}

func wantArray[T device.Scalar](t *testing.T, s *device.Stream, data []byte, shape dt.Shape, want ...T) {
	t.Helper()
	m := dt.Must(npy.Read[T](s, bytes.NewReader(data)))(t)
	if got := (dt.Shape{m.Batch(), m.Rows(), m.Cols()}); got != shape {
		t.Fatalf("the shape is %v, want %v", got, shape)
	}
	dt.WantClose(t, dt.Must(device.Download(s, m))(t), want, 0)
}

func TestShapesAndOrders(t *testing.T) {
	s := dt.Stream(t)
	wantArray(t, s, file(dictionary("<f8", "False", ""), 2.5), dt.Shape{1, 1, 1}, 2.5)
	wantArray[float64](t, s, file[float64](dictionary("<f8", "True", "0, 3")), dt.Shape{1, 0, 3})
	wantArray[float64](t, s, file[float64](dictionary("<f8", "True", "3,"), 1, 2, 3), dt.Shape{1, 3, 1}, 1, 2, 3)
	wantArray[float64](t, s, file[float64](dictionary("<f8", "True", "2, 3"), 1, 4, 2, 5, 3, 6), dt.Shape{1, 2, 3}, 1, 2, 3, 4, 5, 6)
	wantArray[int32](t, s, file[int32](dictionary(">i4", "True", "2, 3, 2"), 0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11), dt.Shape{2, 3, 2}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
	wantArray[float32](t, s, file[float32](dictionary(">f4", "False", "2, 3, 1, 1"), 1, 2, 3, 4, 5, 6), dt.Shape{6, 1, 1}, 1, 2, 3, 4, 5, 6)
	wantArray[float64](t, s, file[float64](`{"shape":(1L,2L),"fortran_order":False,"descr":"<f8"}`, 1, 2), dt.Shape{1, 1, 2}, 1, 2)
	for _, version := range []byte{2, 3} {
		old := vector("<f8", 7.0)
		wantArray(t, s, append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', version, 0, old[8], old[9], 0, 0}, old[10:]...), dt.Shape{1, 1, 1}, 7.0)
	}
}

func TestConversions(t *testing.T) {
	s, two := dt.Stream(t), dt.Shape{1, 2, 1}
	wantArray(t, s, vector(">f8", 0.1, math.Inf(-1)), two, 0.1, float32(math.Inf(-1)))
	wantArray(t, s, vector("<f4", 0.5, float32(math.NaN())), two, 0.5, math.NaN())
	wantArray(t, s, vector[uint16]("<f2", 0xC100, 1, 0x7BFF, 0xFC00, 0x7E00), dt.Shape{1, 5, 1}, -2.5, 0x1p-24, 65504, math.Inf(-1), math.NaN())
	wantArray[float64](t, s, vector[int8]("|i1", -128, 5), two, -128, 5)
	wantArray[float32](t, s, vector[uint8]("|u1", 255, 0), two, 255, 0)
	wantArray[float32](t, s, vector("|b1", true, false), two, 1, 0)
	wantArray[int32](t, s, vector[int64]("<i8", -7, math.MaxInt32), two, -7, math.MaxInt32)
	wantArray[int64](t, s, vector[int16](">i2", -300, 2), two, -300, 2)
	wantArray[uint64](t, s, vector("<f8", 0x1p63, 3), two, 1<<63, 3)
}

func TestComplex(t *testing.T) {
	s, two := dt.Stream(t), dt.Shape{1, 2, 1}
	wantArray(t, s, vector(">c16", 1+2i, -3i), two, 1+2i, -3i)
	wantArray(t, s, vector[complex64]("<c8", 1+2i, -3i), two, 1+2i, -3i)
	wantArray[complex64](t, s, vector("<c16", 0.1+2i, -3i), two, 0.1+2i, -3i)
	wantArray[complex64](t, s, vector[int16](">i2", -300, 2), two, -300, 2)
	wantArray(t, s, file[complex128](dictionary("<c16", "True", "2, 2"), 1i, 3, 2, 4i), dt.Shape{1, 2, 2}, 1i, 2, 3, 4i)
	_, err := npy.Read[complex64](s, bytes.NewReader(vector("<c16", 0, 1e300i)))
	dt.WantError(t, err, "element 1", "1e+300")

	var out bytes.Buffer
	dt.Check(t, npy.Write(s, &out, dt.Must(device.Upload(s, []complex64{1 + 2i, -3i}))(t)))
	if !strings.Contains(out.String(), "'<c8'") {
		t.Errorf("the file is %q", out.String())
	}
	wantArray(t, s, out.Bytes(), two, 1+2i, -3i)
}

func TestBadFilesNameTheCause(t *testing.T) {
	s, good := dt.Stream(t), vector("<f8", 1.0, 2.0)
	for want, data := range map[string][]byte{
		"no array to read":         nil,
		"not a .npy file":          []byte("1,2,3\n4,5,6\n"),
		".npz archive":             []byte("PK\x03\x04\x14\x00\x00\x00"),
		"version is 4":             []byte("\x93NUMPY\x04\x00"),
		"claims 4294967295 bytes":  []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"),
		"lacks descr":              file[byte]("{}"),
		"named fields":             file[byte]("{'descr': [('x', '<f8')], 'fortran_order': False, 'shape': (), }"),
		`the elements are "|O"`:    vector[byte]("|O"),
		`the elements are "<c32"`:  vector[byte]("<c32"),
		"read them as complex128":  vector("<c16", 1i),
		"(-1,) is not a list":      file[byte](dictionary("<f8", "False", "-1,")),
		"is too large":             file[byte](dictionary("<f8", "False", "2147483647, 2147483647, 2147483647")),
		"must be in C order":       file[byte](dictionary("<f8", "True", "1, 1, 1, 1")),
		"1 of the file is 0.5":     vector("<f8", 1, 0.5),
		"is NaN":                   vector("<f8", math.NaN()),
		"is 2147483648, which int": vector[uint32]("<u4", 1<<31),
		"is -2147483649":           vector[int64]("<i8", math.MinInt32-1),
	} {
		m, err := npy.Read[int32](s, bytes.NewReader(data))
		dt.WantError(t, err, want)
		dt.WantError(t, m.Err(), want)
	}
	_, err := npy.Read[float32](s, bytes.NewReader(vector("<f8", 1e300)))
	dt.WantError(t, err, "1e+300, which float32 cannot hold")
	_, err = npy.Read[uint64](s, bytes.NewReader(vector[int64]("<i8", -1)))
	dt.WantError(t, err, "is -1")
	_, err = npy.Read[float32](s, nil)
	dt.WantError(t, err, "the reader is nil")
	for cut := 1; cut < len(good); cut++ {
		if _, err := npy.Read[float64](s, bytes.NewReader(good[:cut])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut to %d bytes: %v", cut, err)
		}
	}
	if inUse := s.Device().Stats().BytesInUse; inUse != 0 {
		t.Errorf("%d bytes leaked", inUse)
	}
}

func TestHeaderThatClaimsTooMuchAllocatesLittle(t *testing.T) {
	s := dt.Stream(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := npy.Read[float64](s, bytes.NewReader(file(dictionary("<f8", "False", "20000, 20000"), 1.0)))
	runtime.ReadMemStats(&after)
	dt.WantError(t, err, "the 400000000 elements that the header claims")
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 || s.Device().Stats().BytesInUse != 0 {
		t.Errorf("%d bytes were allocated", allocated)
	}
}

func TestWriteGivesNumPysBytes(t *testing.T) {
	s := dt.Stream(t)
	m := dt.Must(device.Upload(s, []float32{1, 2, 3, 4, 5, 6}, 2, 3))(t)
	for _, c := range []struct {
		view   device.Matrix[float32]
		shape  []int
		sizes  string
		values []float32
	}{
		{m.T(), nil, "3, 2", []float32{1, 4, 2, 5, 3, 6}},
		{m.Col(1), nil, "2,", []float32{2, 5}},
		{m.Col(1), []int{2, 1}, "2, 1", []float32{2, 5}},
		{m.Reshape(2, 3, 1), nil, "2, 3, 1", []float32{1, 2, 3, 4, 5, 6}},
	} {
		var got bytes.Buffer
		dt.Check(t, npy.Write(s, &got, c.view, c.shape...))
		if want := file(fmt.Sprintf("%-117s\n", strings.TrimSpace(dictionary("<f4", "False", c.sizes))), c.values...); !bytes.Equal(got.Bytes(), want) {
			t.Errorf("got %q, want %q", &got, want)
		}
	}
	dt.WantError(t, npy.Write(s, io.Discard, m, 4, 2), "do not make a NumPy array of shape [4 2]")
	dt.WantError(t, npy.Write(s, nil, m), "the writer is nil")
}

func TestFilesKeepEveryBit(t *testing.T) {
	s, name := dt.Stream(t), filepath.Join(t.TempDir(), "a.npy")
	values := make([]int64, 3*250*400) // several chunks
	for i := range values {
		values[i] = int64(i) * 0x1e3779b97f4a7c15
	}
	m := dt.Must(device.Upload(s, values, 3, 250, 400))(t)
	dt.Check(t, npy.WriteFile(s, name, m))
	dt.WantError(t, npy.WriteFile(s, name, m.Row(999)), "out of range") // and the file stays
	wantArray(t, s, dt.Must(os.ReadFile(name))(t), dt.Shape{3, 250, 400}, values...)

	_, err := npy.ReadFile[int32](s, name)
	dt.WantError(t, err, "a.npy: element 1 of the file")
	if _, err := npy.ReadFile[int64](s, name+"x"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestArraysOneAfterAnother(t *testing.T) {
	s, r := dt.Stream(t), bytes.NewReader(append(vector("<f8", 1.0), vector("<f8", 2.0)...))
	for _, want := range []float64{1, 2} {
		dt.WantClose(t, dt.Must(device.Download(s, dt.Must(npy.Read[float64](s, r))(t)))(t), []float64{want}, 0)
	}
	if _, err := npy.Read[float64](s, r); !errors.Is(err, io.EOF) {
		t.Errorf("after the last array: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(vector("<f8", 1.0, 2.0))
	f.Add(file[int16](dictionary(">i2", "True", "2, 1, 2"), 1, 2, 3, 4))
	d := device.Emulate(ptx.SM90)
	defer d.Close()
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := npy.Read[float32](d.Stream(), bytes.NewReader(data))
		if err == nil && m.Len() > len(data) {
			t.Errorf("%d bytes give a %v matrix", len(data), m)
		}
		dt.Check(t, m.Free())
	})
}
