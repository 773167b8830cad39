package device

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// module is a kernel compiled for one device.
type module struct {
	name, text string

	mu       sync.Mutex
	resident map[blockShape]int
	loaded   bool // the fields below are set, for good

	function driver.Function
	params   []ptx.Param
	threads  int
	shared   ptx.SharedLayout
}

type blockShape struct{ threads, dynamicBytes int }

// moduleCache finds a module by its PTX, so a kernel that is written anew for
// each launch is still compiled once. Texts are compared and not hashed, which
// takes no time for the very string that a kernel gave before.
type moduleCache struct {
	mu      sync.Mutex
	modules map[int][]*module // by the length of their text

	// recent spares a kernel that is launched again the search and its locks.
	// Being of a fixed size, it keeps few kernels from the garbage collector.
	recent [509]atomic.Pointer[loadedKernel]
}

type loadedKernel struct {
	kernel *builder.Kernel
	module *module
}

func (c *moduleCache) slot(k *builder.Kernel) *atomic.Pointer[loadedKernel] {
	return &c.recent[uintptr(unsafe.Pointer(k))%uintptr(len(c.recent))]
}

func (c *moduleCache) find(name, text string) *module {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.modules[len(text)] {
		if m.text == text {
			return m
		}
	}
	if c.modules == nil {
		c.modules = map[int][]*module{}
	}
	m := &module{name: name, text: text, resident: map[blockShape]int{}}
	c.modules[len(text)] = append(c.modules[len(text)], m)
	return m
}

// load returns k's module, and compiles it if this is its first use.
func (d *Device) load(k *builder.Kernel) (*module, error) {
	if k == nil {
		return nil, bad.Argument("the kernel is nil")
	}
	slot := d.modules.slot(k)
	if recent := slot.Load(); recent != nil && recent.kernel == k {
		return recent.module, nil
	}
	m, err := d.compile(k)
	if err == nil {
		slot.Store(&loadedKernel{k, m})
	}
	return m, err
}

// compile compiles k unless a kernel of the same text has been.
func (d *Device) compile(k *builder.Kernel) (*module, error) {
	text, err := k.PTX(d.info.Target)
	if err != nil {
		return nil, err
	}
	m := d.modules.find(k.Name(), text)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.loaded {
		return m, nil
	}
	ir, err := k.Build(d.info.Target)
	if err != nil {
		return nil, err
	}
	// A failure is not remembered: the device may only have been short of memory.
	if m.function, err = d.backend.Load(ir, text); err != nil {
		return nil, fmt.Errorf("compiling kernel %q: %w", k.Name(), err)
	}
	m.params, m.threads, m.shared, m.loaded = ir.Params, ir.Threads, ir.SharedLayout(), true
	d.compiled.Add(1)
	return m, nil
}

// Compile compiles k now, which its first launch would otherwise do.
func (d *Device) Compile(k *builder.Kernel) error {
	return d.do(func() error {
		_, err := d.load(k)
		return err
	})
}
