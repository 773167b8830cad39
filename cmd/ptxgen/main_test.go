package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/released"
	"github.com/ptxla/ptxla/ptx"
)

func ptxgen(command string) (string, error) {
	var out strings.Builder
	err := run(strings.Fields(command), &out)
	return out.String(), err
}

func TestPrintsAKernelWithItsInstructions(t *testing.T) {
	text := dt.Must(ptxgen("trsv -sm 90 -dtype f64 -uplo lower -trans n -diag nonunit"))(t)
	for _, want := range []string{
		".version 7.8\n.target sm_90\n", ".entry trsv_f64_lower_n_nonunit(",
		"//   grid:  batch * ceil(n / 64)", "//   block: 256 x 1 x 1", "//   lda      s64   elements from one row",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the PTX lacks %q", want)
		}
	}
	if short := dt.Must(ptxgen("trsv -dtype=f64 -sm sm_90"))(t); short != text {
		t.Error("parameters that are left out did not take their first values")
	}
}

func TestPrintsAComplexKernel(t *testing.T) {
	text := dt.Must(ptxgen("elementwise -op scale -dtype c128"))(t)
	for _, want := range []string{".param .f64 $arg_alpha_re,\n\t.param .f64 $arg_alpha_im,", " c128*  ", "ld.global.v2.f64"} {
		if !strings.Contains(text, want) {
			t.Errorf("the PTX lacks %q", want)
		}
	}
}

func TestAllWritesWhatListNames(t *testing.T) {
	dt.NeedTime(t)
	dir := filepath.Join(t.TempDir(), "new folder")
	dt.Check(t, run([]string{"all", "-sm", "75", "-o", dir}, nil))
	lines := strings.Split(strings.TrimSpace(dt.Must(ptxgen("list -sm 75"))(t)), "\n")
	if files := dt.Must(os.ReadDir(dir))(t); len(files) != len(lines) {
		t.Fatalf("%d files for %d kernels", len(files), len(lines))
	}
	seen := map[string]bool{}
	for _, line := range lines {
		if name := strings.Fields(line)[0]; !seen[name] {
			seen[name] = true
			text := dt.Must(ptxgen(line + " -sm 75"))(t)
			symbol := strings.Fields(text)[2] // of "// Kernel symbol"
			if file := dt.Must(os.ReadFile(filepath.Join(dir, symbol+".ptx")))(t); string(file) != text {
				t.Errorf("%s.ptx is not what %q prints", symbol, line)
			}
		}
	}
}

func TestMistakesListWhatIsValid(t *testing.T) {
	for command, want := range map[string]string{
		"":                   "usage:",
		"trsw":               "trsv, trsv-strided, trsv-small",
		"trsv -dtype f16":    `-dtype "f16" is not one of f32, f64`,
		"trsv -uplo Lower":   "lower, upper",
		"trsv -sm 70":        "75, 80, 86, 89, 90, 100, 120",
		"trsv -side left":    "-sm, -dtype, -uplo, -trans, -diag",
		"trsv f64":           `unexpected argument "f64"`,
		"trsv-small -size 5": "4, 8, 16, 32",
		"all -sm 90":         "-o DIR",
		"list -sm ninety":    "75, 80",
	} {
		out, err := ptxgen(command)
		dt.WantError(t, err, want)
		if out != "" {
			t.Errorf("%q printed %q", command, out)
		}
	}
}

// The golden tests check the text of each of these.
func TestEveryReleasedCommandStillChoosesItsKernel(t *testing.T) {
	params := map[string][]string{}
	for _, target := range ptx.Targets() {
		offer := released.Offer(target.Class())
		for _, p := range released.Promises() {
			if !slices.Contains(p.Targets, target) {
				continue
			}
			words := strings.Fields(p.Command)
			name := words[0]
			if _, ok := params[name]; !ok {
				params[name] = dt.Must(paramsOf(name))(t)
			}
			_, values, err := parse(words[1:], params[name]...)
			dt.Check(t, err)
			if k := dt.Must(choose(offer, name, params[name], values))(t); k.Symbol != p.Symbol {
				t.Errorf("%s -sm %d gives %s, want %s", p.Command, target, k.Symbol, p.Symbol)
			}
		}
	}
}

func TestSaysWhichKernelsMayChange(t *testing.T) {
	const warning = "may change"
	lines := strings.Split(strings.TrimSpace(dt.Must(ptxgen("list"))(t)), "\n")
	for line, want := range map[string]bool{lines[0]: false, lines[len(lines)-1]: true} {
		if text := dt.Must(ptxgen(line))(t); strings.HasSuffix(line, " -may-change") != want || strings.Contains(text, warning) != want {
			t.Errorf("%q and its header should both say whether it may change, which is %v", line, want)
		}
	}
}

func TestSlowFloat64HasKernelsOfItsOwn(t *testing.T) {
	for command, want := range map[string]bool{"": true, " -slow64": false} {
		if text := dt.Must(ptxgen("trsv -dtype f32 -sm 90" + command))(t); strings.Contains(text, ".f64") != want {
			t.Errorf("with %q, whether trsv computes in float64 should be %v", command, want)
		}
	}
}
