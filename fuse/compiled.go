package fuse

import (
	"sync"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// compiled is a kernel that is written once for each class of card that asks for it. A device compiles it at its first launch.
type compiled struct {
	name  string
	write func(k *builder.Kernel, class ptx.Class)

	mu      sync.Mutex
	kernels map[ptx.Class]*builder.Kernel
}

// kernel returns the kernel for a class. Its mistakes come back from its launch.
func (c *compiled) kernel(class ptx.Class) *builder.Kernel {
	c.mu.Lock()
	defer c.mu.Unlock()
	k, ok := c.kernels[class]
	if !ok {
		k = builder.New(c.name)
		c.write(k, class)
		if c.kernels == nil {
			c.kernels = map[ptx.Class]*builder.Kernel{}
		}
		c.kernels[class] = k
	}
	return k
}

func (c *compiled) ptx(class ptx.Class) (string, error) {
	if err := class.Target.Check(); err != nil {
		return "", err
	}
	return c.kernel(class).PTX(class.Target)
}
