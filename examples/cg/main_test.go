package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func runOn(t *testing.T, text string) (string, error) {
	name := filepath.Join(t.TempDir(), "a.mtx")
	dt.Check(t, os.WriteFile(name, []byte("%%MatrixMarket matrix coordinate real "+text), 0o600))
	var out strings.Builder
	err := run(&out, []string{name}, false)
	return out.String(), err
}

func TestSolvesAndDraws(t *testing.T) {
	var grid strings.Builder
	dt.Check(t, run(&grid, nil, false))
	file := dt.Must(runOn(t, "symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n"))(t)
	for _, out := range []string{grid.String(), file} {
		if !strings.Contains(out, "######\n") || !strings.Contains(out, "x is between 1.000000 and 1.000000") {
			t.Errorf("got\n%s", out)
		}
	}
}

func TestUnsuitableFiles(t *testing.T) {
	for text, want := range map[string]string{
		"symmetric\n2 2 3\n1 1 1\n2 1 3\n2 2 2\n":  "not positive definite",
		"general\n2 2 2\n1 1 1\n2 1 1\n":           "row 1 is zero or missing",
		"general\n0 0 0\n":                         "is empty",
		"symmetric\n2 2 3\n1 1 1\n2 1 -1\n2 2 1\n": "is singular",
		"general\n2 3 1\n1 1 1\n":                  "not square",
		"general\n2 2 3\n1 1 1\n2 1 -9\n2 2 1\n":   "needs a symmetric matrix",
	} {
		_, err := runOn(t, text)
		dt.WantError(t, err, want)
	}
}

func TestFullSizeNeedsAGPU(t *testing.T) {
	if dev, err := device.Open(0); err == nil {
		dt.Check(t, dev.Close())
		t.Skip("there is a GPU")
	}
	dt.WantError(t, run(new(strings.Builder), nil, true), "needs a GPU")
}
