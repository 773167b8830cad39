package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func file(t *testing.T, body string) []string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "a.mtx")
	dt.Check(t, os.WriteFile(name, []byte("%%MatrixMarket matrix coordinate real general\n"+body), 0o600))
	return []string{name}
}

func wantOutput(t *testing.T, files []string, lower bool, parts ...string) {
	t.Helper()
	var out strings.Builder
	dt.Check(t, run(&out, files, lower))
	for _, part := range append(parts, "device: ", "rcond: ", "time: ", "scaled residual: ") {
		if !strings.Contains(out.String(), part) {
			t.Errorf("the output lacks %q:\n%s", part, &out)
		}
	}
}

func TestSolves(t *testing.T) {
	wantOutput(t, nil, false, "built-in, 300×300")
	wantOutput(t, nil, true, "lower triangle of built-in")
	wantOutput(t, file(t, "2 2 2\n1 2 3\n2 1 5\n"), false, "2×2", "rcond: 0.6\n", "scaled residual: 0\n")
}

func TestWarnsOnlyOfAnIllConditionedMatrix(t *testing.T) {
	for corner, warns := range map[string]bool{"1.001": false, "1.0000000000000004": true} {
		var out strings.Builder
		dt.Check(t, run(&out, file(t, "2 2 4\n1 1 1\n1 2 1\n2 1 1\n2 2 "+corner+"\n"), false))
		if strings.Contains(out.String(), "no right digit") != warns {
			t.Errorf("with %s in the corner:\n%s", corner, &out)
		}
	}
}

func TestSolutionThatOverflows(t *testing.T) {
	const n = 36
	body := fmt.Sprintln(n, n, 2*n-1)
	for i := 1; i <= n; i++ {
		if body += fmt.Sprintln(i, i, 0.3); i > 1 {
			body += fmt.Sprintln(i, i-1, 1e10)
		}
	}
	wantOutput(t, file(t, body), true, "scaling b", "no right digit")
}

func TestFailuresNameTheCause(t *testing.T) {
	for want, files := range map[string][]string{
		"singular at pivot 1":   file(t, "2 2 2\n1 1 3\n2 1 5\n"),
		"2×3, not square":       file(t, "2 3 0\n"),
		"NaN in row 1":          file(t, "1 1 1\n1 1 nan\n"),
		"line 3":                file(t, "1 1 1\n1 1 x\n"),
		"missing.mtx":           {"missing.mtx"},
		"want at most one file": {"a.mtx", "-lower"},
	} {
		dt.WantError(t, run(io.Discard, files, false), want)
	}
}

func TestResidualSeesAWrongSolution(t *testing.T) {
	sys := system{n: 2, a: []float64{2, 1, 1, 1}}
	if got := sys.scaledResidual([]float64{1, 1 + 0x1p-40}, sys.rowSums()); got < 1365 || got > 1366 {
		t.Errorf("got %v, want 4096/3", got)
	}
}
