package devicetest

import (
	"testing"

	"github.com/ptxla/ptxla/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m, 1000) }

// A helper that stopped drawing some kind of case would leave every property passing.
func TestDrawsReachEveryKindOfCase(t *testing.T) {
	if testing.Short() || OnGPU() {
		t.Skip("needs all its cases, and launches nothing")
	}
	seen := map[string]bool{}
	Properties{"Input": func(c *Case) {
		batch, rows, cols := c.Shape("a", 100)
		h, scale := Values[float32](c, "a", Shape{batch, rows, cols}), DrawScale[float32](c, "scale", 1)
		a := Input(c, "a", h)
		member, row, col := a.Strides()
		full := a.Batch() > 1 && rows > 1 && cols > 1
		for kind, is := range map[string]bool{
			"an empty batch":      batch == 0,
			"empty members":       rows == 0,
			"a shared member":     batch > a.Batch(),
			"a broadcast view":    full && member == 0,
			"a packed batch":      full && a.IsPacked(),
			"column-major":        full && row == 1,
			"interleaved members": full && member == 1,
			"aligned padding":     full && col == 1 && row > cols && (int(a.Address()/4)|member|row)%longestVector == 0,
			"an odd start":        full && a.Address()%8 != 0,
			"no unit stride":      full && min(member, row, col) > 1,
			"reversed members":    full && member < 0,
			"reversed columns":    full && col < 0,
			"both extreme scales": scale == Scale{100, -100},
		} {
			seen[kind] = seen[kind] || is
		}
	}}.Check(t)
	for kind, was := range seen {
		if !was {
			t.Errorf("no case had %s", kind)
		}
	}
}
