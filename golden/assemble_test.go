package golden

import (
	"fmt"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/ptxas"
	"github.com/ptxla/ptxla/ptx"
)

// tunedFor is the class on which a spill is a failure.
var tunedFor = ptx.SM90.Class()

// worthAssembling keeps every module for the tuned class, every other code for the oldest target that has it,
// and one variant of each kernel for the newest target. The verifier holds each instruction to its targets.
func worthAssembling(modules []module) []module {
	classes, seen := ptx.Classes(), map[string]bool{}
	kept := representatives(modules, classes[len(classes)-1])
	for _, m := range modules {
		if m.class == tunedFor {
			kept, seen[m.code()] = append(kept, m), true
		}
	}
	for _, m := range modules {
		if !seen[m.code()] {
			kept, seen[m.code()] = append(kept, m), true
		}
	}
	return kept
}

func TestAssembles(t *testing.T) {
	ptxas.Need(t)
	modules := allModules(t)
	if ptxas.Everything() {
		modules = worthAssembling(modules)
	} else {
		modules = representatives(modules, tunedFor)
	}
	dt.Check(t, inParallel(len(modules), func(i int) error {
		m := modules[i]
		spilled, err := ptxas.Assemble(t, m.text, m.class.Target)
		if err != nil {
			return fmt.Errorf("%s: %w", m.fileName(), err)
		}
		if spilled > 0 && m.class == tunedFor {
			return fmt.Errorf("%s spills %d bytes", m.fileName(), spilled)
		}
		return nil
	}))
}
