package golden

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/internal/kernels"
)

// fewFloat64Steps are the float32 kernels that may compute in float64 on any card, since they
// take a few steps for each row of a matrix and none for each element.
var fewFloat64Steps = []string{"det", "slogdet", "pinv-cutoff", "rcond-step", "rcond-step-definite", "logdet-definite", "hermitian-norm", "lu-review", "lu-review-rescaled", "lu-warp-checked"}

var float64Instruction = regexp.MustCompile(`(?m)^\s+(@\S+ )?[a-z]\S*\.f64\b.*`)

func TestFloat32KernelsAvoidSlowFloat64(t *testing.T) {
	for _, m := range allModules(t) {
		if m.class.FastFloat64 {
			continue
		}
		has := func(value string) bool {
			return slices.ContainsFunc(kernels.Params(m.variant), func(p kernels.Param) bool { return p.Value == value })
		}
		mayWiden := !has("f32") && !has("c64") || has("f64") || has("c128") || slices.Contains(fewFloat64Steps, m.variant.Name())
		for instruction := range strings.Lines(m.code()) {
			if strings.Contains(instruction, ".f64") && (!mayWiden || strings.Contains(instruction, "mma.")) && float64Instruction.MatchString(instruction) {
				t.Errorf("%s has %s", m.fileName(), strings.TrimSpace(instruction))
				break
			}
		}
	}
}
