package mtx

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWriteText(t *testing.T) {
	general := Matrix{2, 2, []Entry{{0, 1, 0.25}, {1, 0, 3}, {0, 1, 0.5}}}
	skew := Matrix{2, 2, []Entry{{0, 1, -1e15}, {1, 0, 1e15}, {0, 0, 0}}}
	for _, c := range []struct {
		m      Matrix
		layout Layout
		want   string
	}{
		{general, Layout{}, "coordinate real general\n2 2 3\n1 2 0.25\n2 1 3\n1 2 0.5\n"},
		{general, Layout{Format: Array}, "array real general\n2 2\n0\n3\n0.75\n0\n"},
		{skew, Layout{Symmetry: SkewSymmetric}, "coordinate real skew-symmetric\n2 2 1\n2 1 1e+15\n"},
		{skew, Layout{Array, Integer, SkewSymmetric}, "array integer skew-symmetric\n2 2\n1000000000000000\n"},
		{Matrix{1, 2, []Entry{{0, 1, 1}}}, Layout{Field: Pattern}, "coordinate pattern general\n1 2 1\n1 2\n"},
		{Matrix{1, 1, []Entry{{0, 0, math.NaN()}}}, Layout{Array, Real, Symmetric}, "array real symmetric\n1 1\nNaN\n"},
	} {
		original := slices.Clone(c.m.Entries)
		var got strings.Builder
		if err := Write(&got, &c.m, c.layout); err != nil || got.String() != banner+c.want {
			t.Errorf("got %q, %v; want %q", got.String(), err, banner+c.want)
		}
		if diff := cmp.Diff(original, c.m.Entries, sameBits); diff != "" {
			t.Errorf("Write changed the matrix:\n%s", diff)
		}
	}
}

func TestWriteRefusesBeforeWriting(t *testing.T) {
	square := func(entries ...Entry) *Matrix { return &Matrix{2, 2, entries} }
	for _, c := range []struct {
		m      *Matrix
		layout Layout
		want   string
	}{
		{nil, Layout{}, "matrix is nil"},
		{square(Entry{2, 0, 1}), Layout{}, "outside the 2 x 2 matrix"},
		{square(), Layout{Format: "csv"}, `unknown format "csv"`},
		{&Matrix{Rows: 1, Cols: 2}, Layout{Symmetry: Symmetric}, "must be square"},
		{&Matrix{Rows: 1 << 16, Cols: 1 << 16}, Layout{Format: Array}, "entries exceed the limit"},
		{square(Entry{1, 0, 2}), Layout{Field: Pattern}, "(1, 0) is 2, but a pattern file"},
		{square(Entry{1, 0, 0.5}), Layout{Field: Integer}, "(1, 0) is 0.5, but an integer file"},
		{square(Entry{1, 0, math.NaN()}), Layout{Field: Integer}, "is NaN, but an integer file"},
		{square(Entry{1, 0, 1 << 53}, Entry{1, 0, 2}), Layout{Format: Array, Field: Integer}, "within ±2^53"},
		{square(Entry{0, 1, 2}), Layout{Symmetry: Symmetric}, "not symmetric: (0, 1) is 2 but (1, 0) is 0"},
		{square(Entry{0, 1, 2}, Entry{1, 0, 2}), Layout{Symmetry: SkewSymmetric}, "(1, 0) is 2 but (0, 1) is 2"},
		{square(Entry{1, 1, math.NaN()}), Layout{Symmetry: SkewSymmetric}, "diagonal (1, 1) is NaN"},
	} {
		var out strings.Builder
		wantError(t, Write(&out, c.m, c.layout), c.want)
		if out.Len() > 0 {
			t.Errorf("%s: wrote %q", c.want, out.String())
		}
	}
}

func TestWriteReportsWriterFailure(t *testing.T) {
	r, w := io.Pipe()
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{1, 100} { // within one buffer, and past it
		if err := Write(w, &Matrix{Rows: size, Cols: size}, Layout{Format: Array}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("size %d: got %v, want io.ErrClosedPipe", size, err)
		}
	}
}
