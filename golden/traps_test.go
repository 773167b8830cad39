package golden

import (
	"strings"
	"testing"
)

// A trap ends all GPU work of the process, and a bound on a wait cannot tell a long one from an endless one.
func TestNoKernelTraps(t *testing.T) {
	for _, m := range allModules(t) {
		if strings.Contains(m.code(), "trap;") {
			t.Errorf("%s can trap", m.fileName())
		}
	}
}
