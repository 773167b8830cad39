package golden

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
)

var release = flag.Bool("release", false, "add the catalogue's new kernels to released.txt")

// releasedFile has a line for each kernel and way to launch it: its symbol, a hash of that way, and the targets.
const releasedFile = "released.txt"

var launchTerms = regexp.MustCompile(`(?ms)^// Launch$.*?^//$|^//   mailbox [^\n]*|^//   \w+ +[suf](32|64)\*?`)

// launchHash covers what a caller's code depends on: the grid, the block, the shared memory, the arguments and the mailbox's size.
func (m module) launchHash() string {
	header, _, _ := strings.Cut(m.text, ".version")
	words := strings.Fields(strings.Join(launchTerms.FindAllString(header, -1), " "))
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.Join(words, " "))))
}

func TestReleasedKernelsLaunchAsBefore(t *testing.T) {
	if *only != "" {
		t.Skip("the list is for the whole catalogue")
	}
	targets := map[string][]string{}
	for _, m := range allModules(t) {
		if m.class != m.class.Target.Class() {
			continue
		}
		key := kernels.Symbol(m.variant) + " " + m.launchHash()
		targets[key] = append(targets[key], fmt.Sprint(int(m.class.Target)))
	}
	for line := range strings.Lines(string(dt.Must(os.ReadFile(releasedFile))(t))) {
		fields := strings.Fields(line)
		for _, target := range fields[2:] {
			if !slices.Contains(targets[fields[0]+" "+fields[1]], target) {
				t.Errorf("%s for sm_%s is gone or is launched in another way; keep it, and add a variant", fields[0], target)
			}
		}
	}
	if *release && !t.Failed() {
		var text []byte
		for _, key := range slices.Sorted(maps.Keys(targets)) {
			text = fmt.Appendln(text, key, strings.Join(targets[key], " "))
		}
		dt.Check(t, os.WriteFile(releasedFile, text, 0o666))
	}
}
