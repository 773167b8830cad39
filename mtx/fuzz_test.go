package mtx

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var (
	namesLine     = regexp.MustCompile(`^mtx: line [1-9]\d*: `)
	sameBitsOrNaN = cmp.Comparer(func(a, b complex128) bool {
		alike := func(a, b float64) bool {
			return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
		}
		return alike(real(a), real(b)) && alike(imag(a), imag(b))
	})
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		realGeneral + "% a comment\n\n2 3 3\n2 3 1.5e-3\n1 1 -0\n2 3 1D+2 % again\n",
		realGeneral + "2147483647 1 2\n1 1 nan\n2147483647 1 -inf\n",
		realGeneral + "1 1 2147483647\n0 1 1,5\n",
		banner + "coordinate integer symmetric\r\n2 2 2\r\n1 1 9007199254740992\r\n2 1 -3\r\n",
		banner + "coordinate real skew-symmetric\n3 3 3\n2 1 5\n2 2 0\n2 1 1e308\n",
		banner + "coordinate pattern symmetric\n2 2 2\n1 2\n1 2\n",
		banner + "coordinate complex symmetric\n2 2 2\n1 1 1 -0\n2 1 nan 2\n",
		banner + "array complex hermitian\n2 2\n1 0\n2 3\n4 0\n",
		banner + "array real general\n2 2\n1\n0\n-0\n4.9e-324\n",
		banner + "array integer skew-symmetric\n3 3\n-0\n2\n3\n",
		"\ufeff" + banner + "array real symmetric\n2 2\n1\n2\n3",
		"\xff\xfe" + strings.Join(strings.Split(realGeneral+"1 1 1\n1 1 7\n", ""), "\x00") + "\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		m, err := ReadOf[complex128](bytes.NewReader(file))
		if err != nil {
			if m != nil || !namesLine.MatchString(err.Error()) {
				t.Fatalf("got %v and %q, want nil and an error that names a line", m, err)
			}
			return
		}
		if diff := cmp.Diff(m, rewritten(t, m, Layout{}), sameBitsOrNaN); diff != "" {
			t.Fatal(diff)
		}

		// The file's own layout holds the matrix too, though maybe by the other triangle.
		h, err := readHeader[complex128](newLineReader(bytes.NewReader(file)))
		if err != nil {
			t.Fatal(err)
		}
		if h.Symmetry == Hermitian && slices.ContainsFunc(m.Entries, func(e EntryOf[complex128]) bool { return e.Row == e.Col && imag(e.Value) != 0 }) {
			return // such a diagonal is read as it stands, but not written
		}
		if diff := cmp.Diff(nonzeros(m), nonzeros(rewritten(t, m, h.Layout)), cmp.Comparer(same[complex128]), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

// rewritten writes m, which Write validates, and reads it back.
func rewritten(t *testing.T, m *MatrixOf[complex128], layout Layout) *MatrixOf[complex128] {
	t.Helper()
	var text strings.Builder
	if err := WriteOf(&text, m, layout); err != nil {
		t.Fatal(err)
	}
	again, err := ReadOf[complex128](strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	return again
}

func nonzeros(m *MatrixOf[complex128]) []EntryOf[complex128] {
	return slices.DeleteFunc(sumDuplicates(m.Entries), func(e EntryOf[complex128]) bool { return e.Value == 0 })
}
