package cuda

import (
	"cmp"
	"unsafe"

	"github.com/ptxla/ptxla/internal/driver"
)

const (
	captureRelaxed = 2 // ties the capture to no thread, and forbids other threads nothing

	instantiateWithPriorities         = 8
	prioritiesSince           version = 11070
)

// NewGraph captures what queue puts on s.
func (b *Backend) NewGraph(s driver.Stream, queue func() error) (driver.Graph, error) {
	if err := b.call(cuStreamBeginCapture, uintptr(s), captureRelaxed); err != nil {
		return 0, err
	}
	var template, flags uintptr
	var g driver.Graph
	err := cmp.Or(queue(), b.call(cuStreamEndCapture, uintptr(s), uintptr(unsafe.Pointer(&template))))
	if b.version >= prioritiesSince {
		flags = instantiateWithPriorities
	}
	if err == nil {
		err = b.call(cuGraphInstantiateWithFlags, uintptr(unsafe.Pointer(&g)), template, flags)
	}
	if err == nil {
		b.track(func() { b.graphs[g] = struct{}{} })
	}
	if template != 0 {
		err = cmp.Or(err, b.call(cuGraphDestroy, template))
	}
	return g, err
}

// Replay queues a graph.
func (b *Backend) Replay(s driver.Stream, g driver.Graph) error {
	return b.call(cuGraphLaunch, uintptr(g), uintptr(s))
}

// DestroyGraph releases g once its replays are done.
func (b *Backend) DestroyGraph(g driver.Graph) error {
	b.track(func() { delete(b.graphs, g) })
	return b.call(cuGraphExecDestroy, uintptr(g))
}
