package golden

import (
	"fmt"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/ptxas"
	"github.com/ptxla/ptxla/ptx"
)

// tunedFor is the target on which a spill is a failure.
const tunedFor = ptx.SM90

func TestAssembles(t *testing.T) {
	ptxas.Need(t)
	modules := allModules(t)
	if !ptxas.Everything() {
		modules = representatives(modules)
	}
	dt.Check(t, inParallel(len(modules), func(i int) error {
		m := modules[i]
		spilled, err := ptxas.Assemble(t, m.text, m.target)
		if err != nil {
			return fmt.Errorf("%s: %w", m.fileName(), err)
		}
		if spilled > 0 && m.target == tunedFor {
			return fmt.Errorf("%s spills %d bytes", m.fileName(), spilled)
		}
		return nil
	}))
}
