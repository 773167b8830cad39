package launch

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
)

// compiler compiles kernels for a device in the background, each as soon as a rehearsal comes to it.
type compiler struct {
	device  *device.Device
	started map[kernels.Variant]bool
	cores   chan struct{}
	group   sync.WaitGroup
}

func newCompiler(d *device.Device) *compiler {
	return &compiler{device: d, started: map[kernels.Variant]bool{}, cores: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

func (c *compiler) start(plan kernels.Plan) {
	if !c.started[plan.Variant()] {
		c.started[plan.Variant()] = true
		own := plan // only this goes to the heap, and not the plan of every launch
		c.group.Go(func() {
			c.cores <- struct{}{}
			if p, err := program(c.device, &own); err == nil {
				_ = c.device.Compile(p.Kernel)
			}
			<-c.cores
		})
	}
}

var hasHadBallast atomic.Bool

// ballast returns memory that is never touched, once in a process. A heap of a few megabytes would be
// collected ten times while a routine's kernels are generated, which takes a third of the time to a first result.
func ballast() []byte {
	if hasHadBallast.Swap(true) {
		return nil
	}
	return make([]byte, 64<<20)
}
