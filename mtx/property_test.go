package mtx

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ptxla/ptxla/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m, 1000) }

var valuesByField = map[Field]*rapid.Generator[float64]{
	Real: rapid.OneOf(
		rapid.Map(rapid.Uint64(), math.Float64frombits).Filter(func(v float64) bool { return !math.IsNaN(v) }),
		rapid.Float64(),
		rapid.SampledFrom([]float64{0, negativeZero, math.Inf(1), math.Inf(-1), math.MaxFloat64}),
	),
	Integer: rapid.OneOf(
		rapid.Map(rapid.Int64Range(-1<<53, 1<<53), func(n int64) float64 { return float64(n) }),
		rapid.Just(negativeZero),
	),
	Pattern: rapid.SampledFrom([]float64{0, 1}),
}

// drawFile returns row-major data and its text in a layout that can hold it.
func drawFile(t *rapid.T) (data []float64, text string) {
	layout := rapid.Custom(func(t *rapid.T) Layout {
		return Layout{
			rapid.SampledFrom([]Format{Coordinate, Array}).Draw(t, "format"),
			rapid.SampledFrom([]Field{Real, Integer, Pattern}).Draw(t, "field"),
			rapid.SampledFrom([]Symmetry{General, Symmetric, SkewSymmetric}).Draw(t, "symmetry"),
		}
	}).Filter(func(l Layout) bool { return l.validate() == nil }).Draw(t, "layout")
	rows := rapid.IntRange(0, 5).Draw(t, "rows")
	cols := rows
	if layout.Symmetry == General {
		cols = rapid.IntRange(0, 5).Draw(t, "cols")
	}
	data = rapid.SliceOfN(valuesByField[layout.Field], rows*cols, rows*cols).Draw(t, "data")
	for i := range rows {
		for j := i; j < cols; j++ {
			switch {
			case layout.Symmetry == Symmetric:
				data[i*cols+j] = data[j*cols+i]
			case layout.Symmetry == SkewSymmetric && i == j:
				data[i*cols+j] = 0
			case layout.Symmetry == SkewSymmetric:
				data[i*cols+j] = 0 - data[j*cols+i]
			}
		}
	}
	m, err := FromDense(rows, cols, data)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := Write(&out, m, layout); err != nil {
		t.Fatal(err)
	}
	return data, out.String()
}

func TestRoundTripKeepsEveryBit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, text := drawFile(t)
		m, err := readText(text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := m.Dense()
		if diff := cmp.Diff(want, got, sameBits); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestDamagedFileGivesValidMatrixOrNamesLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, text := drawFile(t)
		start := len(text) - rapid.IntRange(0, len(text)).Draw(t, "distance from end")
		end := rapid.IntRange(start, len(text)).Draw(t, "end")
		damage := rapid.StringMatching(`[-+0-9.,de% \n\r\x00]{0,4}`).Draw(t, "damage")
		m, err := readText(text[:start] + damage + text[end:])
		if err == nil {
			if err := m.validate(); err != nil {
				t.Fatal(err)
			}
		} else if !namesLine.MatchString(err.Error()) {
			t.Fatalf("error names no line: %v", err)
		}
	})
}
