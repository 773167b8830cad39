//go:build gorgonia

package gorgoniacu

import (
	"cmp"
	"errors"
	"math/bits"
	"sync"

	"gorgonia.org/cu"

	"github.com/ptxla/ptxla/internal/driver"
)

// pool makes cu's allocations stream-ordered. cu.MemFree waits for the device,
// so freed blocks are kept, for later work on the same stream.
type pool struct {
	mu    sync.Mutex
	sizes map[cu.DevicePtr]int // of every block
	idle  map[shelf][]cu.DevicePtr
}

type shelf struct {
	stream driver.Stream
	bytes  int
}

func newPool() *pool {
	return &pool{sizes: map[cu.DevicePtr]int{}, idle: map[shelf][]cu.DevicePtr{}}
}

// sizeClass rounds up by at most an eighth, so that similar sizes share blocks.
func sizeClass(bytes int) int {
	step := max(256, 1<<bits.Len(uint(bytes))/16)
	return (bytes + step - 1) / step * step
}

// take needs the context to be current.
func (p *pool) take(s driver.Stream, bytes int) (cu.DevicePtr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := shelf{s, sizeClass(bytes)}
	if blocks := p.idle[key]; len(blocks) > 0 {
		p.idle[key] = blocks[:len(blocks)-1]
		return blocks[len(blocks)-1], nil
	}
	ptr, err := cu.MemAlloc(int64(key.bytes))
	if errors.Is(err, cu.OutOfMemory) {
		if err = p.freeIdle(); err == nil {
			ptr, err = cu.MemAlloc(int64(key.bytes))
		}
	}
	if err == nil {
		p.sizes[ptr] = key.bytes
	}
	return ptr, err
}

func (p *pool) put(s driver.Stream, ptr cu.DevicePtr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := shelf{s, p.sizes[ptr]}
	p.idle[key] = append(p.idle[key], ptr)
}

func (p *pool) freeIdle() error {
	err := cu.Synchronize()
	for _, blocks := range p.idle {
		for _, ptr := range blocks {
			err = cmp.Or(err, cu.MemFree(ptr))
			delete(p.sizes, ptr)
		}
	}
	clear(p.idle)
	return err
}

// freeAll is for when all work is done.
func (p *pool) freeAll() (err error) {
	for ptr := range p.sizes {
		err = cmp.Or(err, cu.MemFree(ptr))
	}
	return err
}
