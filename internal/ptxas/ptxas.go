// Package ptxas runs NVIDIA's assembler for tests. It needs no GPU.
package ptxas

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/ptxla/ptxla/ptx"
)

// Everything reports whether the tests are to assemble all that they can, as CI has them do.
func Everything() bool { return os.Getenv("PTXLA_ASSEMBLE") == "all" }

// Need skips a test where ptxas is not installed, or fails it if [Everything].
func Need(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("ptxas"); err != nil && Everything() {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

var spills = regexp.MustCompile(`(\d+) bytes spill stores`)

// Assemble assembles text, with warnings as errors, and returns how many bytes of registers it spills.
// Machine code with a known fault of ptxas is an error too.
func Assemble(t testing.TB, text string, target ptx.Target) (spilled int, err error) {
	file := filepath.Join(t.TempDir(), "kernel.ptx")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return 0, err
	}
	report, err := exec.Command("ptxas", "-v", "-Werror", "-arch", target.String(), "-o", file+".cubin", file).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("ptxas: %w\n%s", err, report)
	}
	if target == ptx.SM90 {
		if err := checkMMAWaits(file + ".cubin"); err != nil {
			return 0, err
		}
	}
	match := spills.FindSubmatch(report)
	if match == nil {
		return 0, fmt.Errorf("ptxas reported nothing of spills:\n%s", report)
	}
	return strconv.Atoi(string(match[1]))
}
