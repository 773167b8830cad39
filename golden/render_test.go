package golden

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/catalogue"
	"github.com/ptxla/ptxla/ptx"
)

// module is a variant's PTX for one class.
type module struct {
	variant kernels.Variant
	class   ptx.Class
	text    string
}

func (m module) fileName() string {
	return fmt.Sprintf("%s.%v.ptx", kernels.Symbol(m.variant), m.class)
}

// code is the PTX from its entry point on, which names neither target nor version.
func (m module) code() string { return m.text[strings.Index(m.text, ".visible .entry"):] }

// inParallel runs f(0), ..., f(n-1) on all cores.
func inParallel(n int, f func(i int) error) error {
	var group sync.WaitGroup
	errs, cores := make([]error, n), make(chan struct{}, runtime.GOMAXPROCS(0))
	for i := range n {
		cores <- struct{}{}
		group.Go(func() {
			errs[i] = f(i)
			<-cores
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// render prints the whole catalogue, oldest target first.
var render = sync.OnceValues(func() (modules []module, err error) {
	debug.SetGCPercent(300) // the generators leave much garbage
	for _, class := range ptx.Classes() {
		for _, v := range catalogue.Variants(class) {
			if strings.HasPrefix(v.Name(), *only) {
				modules = append(modules, module{variant: v, class: class})
			}
		}
	}
	return modules, inParallel(len(modules), func(i int) (err error) {
		m := &modules[i]
		m.text, err = kernels.New(m.variant, m.class).PTX(m.class.Target)
		return err
	})
})

func allModules(t *testing.T) []module {
	t.Helper()
	modules, err := render()
	if err != nil {
		t.Fatal(err)
	}
	return modules
}

func manifest(modules []module) string {
	hashes := map[string][]byte{}
	for _, m := range modules {
		symbol := kernels.Symbol(m.variant)
		sum := sha256.Sum256(append(hashes[symbol], m.text...))
		hashes[symbol] = sum[:]
	}
	var lines []string
	for symbol, hash := range hashes {
		lines = append(lines, fmt.Sprintf("%s %x\n", symbol, hash[:12]))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// representatives picks each kernel's shortest module for a class.
func representatives(modules []module, class ptx.Class) []module {
	shortest := map[string]module{}
	for _, m := range modules {
		name := m.variant.Name()
		if best, ok := shortest[name]; m.class == class && (!ok || len(m.text) < len(best.text)) {
			shortest[name] = m
		}
	}
	return slices.Collect(maps.Values(shortest))
}
