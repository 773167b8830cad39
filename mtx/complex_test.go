package mtx

import (
	"slices"
	"strings"
	"testing"
)

// Each file is as WriteOf writes its matrix.
var complexFiles = []struct {
	layout Layout
	text   string
	dense  []complex128
}{
	{Layout{}, "coordinate complex general\n2 2 2\n1 2 1.5 -2\n2 2 0 3\n", []complex128{0, 1.5 - 2i, 0, 3i}},
	{Layout{Symmetry: Hermitian}, "coordinate complex hermitian\n2 2 2\n1 1 4 0\n2 1 1 2\n", []complex128{4, 1 - 2i, 1 + 2i, 0}},
	{Layout{Symmetry: Symmetric}, "coordinate complex symmetric\n2 2 2\n1 1 4 1\n2 1 1 2\n", []complex128{4 + 1i, 1 + 2i, 1 + 2i, 0}},
	{Layout{Format: Array}, "array complex general\n2 2\n1 1\n0 2\n0 0\n3 0\n", []complex128{1 + 1i, 0, 2i, 3}},
	{Layout{Format: Array, Symmetry: Hermitian}, "array complex hermitian\n2 2\n1 0\n2 3\n4 0\n", []complex128{1, 2 - 3i, 2 + 3i, 4}},
	{Layout{Format: Array, Symmetry: SkewSymmetric}, "array complex skew-symmetric\n2 2\n2 3\n", []complex128{0, -2 - 3i, 2 + 3i, 0}},
	{Layout{Field: Real, Symmetry: Symmetric}, "coordinate real symmetric\n2 2 1\n2 1 5\n", []complex128{0, 5, 5, 0}},
	{Layout{Field: Pattern}, "coordinate pattern general\n2 2 1\n2 1\n", []complex128{0, 0, 1, 0}},
}

func TestComplexFiles(t *testing.T) {
	for _, file := range complexFiles {
		m, err := ReadOf[complex128](strings.NewReader(banner + file.text))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := m.Dense(); err != nil || !slices.Equal(got, file.dense) {
			t.Errorf("%q reads as %v, %v", file.text, got, err)
		}
		var out strings.Builder
		if m, err = FromDenseOf(2, 2, file.dense); err == nil {
			err = WriteOf(&out, m, file.layout)
		}
		if err != nil || out.String() != banner+file.text {
			t.Errorf("%v is written as %q, %v", file.dense, out.String(), err)
		}
	}
}

func TestBadComplexFiles(t *testing.T) {
	for text, want := range map[string]string{
		"coordinate complex general\n1 1 1\n1 1 2\n":               `line 3: want "ROW COLUMN REAL IMAGINARY"`,
		"array complex general\n1 1\n1+2i\n":                       `line 3: want "REAL IMAGINARY"`,
		"array complex general\n1 1\n1 2i\n":                       `line 3: value "2i" is not a number`,
		"coordinate complex hermitian\n2 2 2\n2 1 1 1\n1 2 1 -1\n": "opposite sides of the diagonal",
		"coordinate complex skew-symmetric\n1 1 1\n1 1 0 1\n":      "whose diagonal is zero",
	} {
		if _, err := ReadOf[complex128](strings.NewReader(banner + text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWritingLosesNoImaginaryPart(t *testing.T) {
	for _, c := range []struct {
		layout Layout
		dense  []complex128
		want   string
	}{
		{Layout{Field: Real}, []complex128{1, 2i, 0, 0}, "(0, 1) is (0+2i), but only a complex file"},
		{Layout{Symmetry: Hermitian}, []complex128{1, 2i, 2i, 0}, "not hermitian"},
		{Layout{Symmetry: Hermitian}, []complex128{1i, 0, 0, 0}, "diagonal (0, 0)"},
		{Layout{Symmetry: Symmetric}, []complex128{1, 2i, -2i, 0}, "not symmetric"},
		{Layout{Field: Real, Symmetry: Hermitian}, []complex128{1, 0, 0, 0}, "choose symmetric"},
	} {
		var out strings.Builder
		m, err := FromDenseOf(2, 2, c.dense)
		if err == nil {
			err = WriteOf(&out, m, c.layout)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || out.Len() > 0 {
			t.Errorf("%v as %v: wrote %q with the error %v, want %q", c.dense, c.layout, out.String(), err, c.want)
		}
	}
}
