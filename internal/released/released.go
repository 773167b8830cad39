// Package released keeps the promise that ptxgen goes on printing each released
// kernel, to be launched in the same way. Only ptxgen and the golden tests import it.
//
// kernels.txt has a line of tab-separated fields for each such kernel, in the order of
// [Promise]. An empty field is the same as the one above it. A kernel whose generator
// is gone has its last text in the folder retired.
package released

import (
	"cmp"
	_ "embed" // for the list
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/ptx"
)

//go:embed kernels.txt
var promises string

// Promise is a released kernel, for the targets on which it is launched alike.
type Promise struct {
	Command string // ptxgen's arguments, such as "trsm -dtype f32 -width 16"
	Targets []ptx.Target
	Launch
}

// Launch is all that a program which launches a kernel depends on.
type Launch struct {
	Symbol    string
	Arguments string // each as name:type, in order
	Block     string // the threads that the kernel requires, or 0, and the dynamic shared memory that it always takes
	Samples   string // the values of its formulas for some fixed arguments
}

// Promises returns the released kernels, in the order in which ptxgen prefers them.
var Promises = sync.OnceValue(func() (all []Promise) {
	var above [6]string
	for line := range strings.Lines(promises) {
		for i, field := range strings.Split(strings.TrimSuffix(line, "\n"), "\t") {
			above[i] = cmp.Or(field, above[i])
		}
		p := Promise{Command: above[0], Launch: Launch{above[2], above[3], above[4], above[5]}}
		for _, target := range ptx.Targets() {
			if slices.Contains(strings.Fields(above[1]), strconv.Itoa(int(target))) {
				p.Targets = append(p.Targets, target)
			}
		}
		all = append(all, p)
	}
	return all
})

// Format returns the text of kernels.txt for the given promises.
func Format(all []Promise) string {
	var text strings.Builder
	var above [6]string
	for _, p := range all {
		targets := make([]string, len(p.Targets))
		for i, target := range p.Targets {
			targets[i] = strconv.Itoa(int(target))
		}
		fields := [...]string{p.Command, strings.Join(targets, " "), p.Symbol, p.Arguments, p.Block, p.Samples}
		for i, field := range fields {
			if field == above[i] {
				fields[i] = ""
			}
			above[i] = field
		}
		text.WriteString(strings.TrimRight(strings.Join(fields[:], "\t"), "\t") + "\n")
	}
	return text.String()
}
