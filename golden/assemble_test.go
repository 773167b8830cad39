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

// worthAssembling keeps every module for the oldest, the tuned and the newest
// target, and for the others what has code of its own. That halves the time.
func worthAssembling(modules []module) (kept []module) {
	targets, seen := ptx.Targets(), map[string]bool{}
	for _, m := range modules {
		if m.class.Target == targets[0] || m.class == tunedFor || m.class.Target == targets[len(targets)-1] {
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
		modules = representatives(modules)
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
