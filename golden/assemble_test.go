package golden

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/ptxas"
	"github.com/ptxla/ptxla/ptx"
)

// tunedFor is the class on which a spill is a failure.
var tunedFor = ptx.SM90.Class()

// worthAssembling keeps every module for the tuned class, and one variant of each kernel for the newest target.
// Of the other code it keeps, for each class, the shortest variant of each kernel. The verifier holds each instruction to its targets.
func worthAssembling(modules []module) []module {
	classes, seen := ptx.Classes(), map[string]bool{}
	kept := representatives(modules, classes[len(classes)-1])
	for _, m := range modules {
		if m.class == tunedFor {
			kept, seen[m.code()] = append(kept, m), true
		}
	}
	type kind struct {
		name  string
		class ptx.Class
	}
	shortest := map[kind]module{}
	for _, m := range modules {
		k := kind{m.variant.Name(), m.class}
		if best, ok := shortest[k]; !seen[m.code()] && (!ok || len(m.text) < len(best.text)) {
			shortest[k] = m
		}
		seen[m.code()] = true
	}
	return slices.AppendSeq(kept, maps.Values(shortest))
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
