package golden

import (
	"flag"
	"os"
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/catalogue"
	"github.com/ptxla/ptxla/ptx"
)

// TestEveryVariantIsLaunched follows a run of the other tests with the same PTXLA_LAUNCHED, as in .ci/run.
func TestEveryVariantIsLaunched(t *testing.T) {
	if !*launched {
		t.Skip("needs -launched")
	}
	seen := map[string]bool{}
	for _, file := range dt.Must(os.ReadDir(os.Getenv("PTXLA_LAUNCHED")))(t) {
		seen[file.Name()] = true
	}
	for _, class := range ptx.Classes() {
		for _, v := range catalogue.Variants(class) {
			if symbol := kernels.Symbol(v); !seen[symbol] && strings.HasPrefix(v.Name(), *only) {
				seen[symbol] = true
				t.Errorf("no test launches %s; test it, or retire it if no chooser picks it", symbol)
			}
		}
	}
}

var launched = flag.Bool("launched", false, "check that the folder PTXLA_LAUNCHED names every variant")
