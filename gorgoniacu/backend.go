//go:build gorgonia

package gorgoniacu

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/ptxla/ptxla/internal/cuda"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
)

// backend does through cu what cu can, and leaves the rest to the built-in binding.
type backend struct {
	*cuda.Backend
	context cu.CUContext
	callers driver.Stream
	started atomic.Bool // the caller's stream has been given out
}

// do runs op with the context current on a thread that stays put.
func (b *backend) do(what string, op func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cu.PushCurrentCtx(b.context)
	if err == nil {
		err = op()
		_, popErr := cu.PopCurrentCtx()
		err = cmp.Or(err, popErr)
	}
	switch {
	case errors.Is(err, cu.OutOfMemory):
		return fmt.Errorf("cu: %s: %w", what, driver.ErrOutOfMemory)
	case err != nil:
		return fmt.Errorf("cu: %s: %w", what, err)
	}
	return nil
}

// NewStream gives the caller's stream first, which the device takes for its own.
func (b *backend) NewStream(highPriority bool) (driver.Stream, error) {
	if !b.started.Swap(true) {
		return b.callers, nil
	}
	return b.Backend.NewStream(highPriority)
}

func (b *backend) Sync(s driver.Stream) error {
	return b.do("Synchronize", convert[cu.Stream](s).Synchronize)
}

func (b *backend) Close() error { return cmp.Or(b.Sync(b.callers), b.Backend.Close()) }

// Allocate and Release are what the built-in binding's pool stands on.
func (b *backend) Allocate(bytes int) (address driver.Address, err error) {
	err = b.do("MemAlloc", func() error {
		ptr, err := cu.MemAlloc(int64(bytes))
		address = driver.Address(ptr)
		return err
	})
	return address, err
}

func (b *backend) Release(address driver.Address) error {
	return b.do("MemFree", func() error { return cu.MemFree(cu.DevicePtr(address)) })
}

func (b *backend) Fill(s driver.Stream, dst driver.Address, bytes int, word uint32) error {
	return b.do("MemsetD32Async", func() error {
		return cu.MemsetD32Async(cu.DevicePtr(dst), uint(word), int64(bytes/4), convert[cu.Stream](s))
	})
}

func (b *backend) CopyIn(s driver.Stream, dst driver.Address, src []byte) error {
	return b.do("MemcpyHtoDAsync", func() error {
		return cu.MemcpyHtoDAsync(cu.DevicePtr(dst), unsafe.Pointer(&src[0]), int64(len(src)), convert[cu.Stream](s))
	})
}

func (b *backend) CopyOut(s driver.Stream, dst []byte, src driver.Address) error {
	return b.do("MemcpyDtoHAsync", func() error {
		return cu.MemcpyDtoHAsync(unsafe.Pointer(&dst[0]), cu.DevicePtr(src), int64(len(dst)), convert[cu.Stream](s))
	})
}

func (b *backend) Load(k *ptx.Kernel, text string) (driver.Function, error) {
	var module cu.Module
	if b.do("LoadData", func() (err error) { module, err = cu.LoadData(text); return err }) != nil {
		return b.Backend.Load(k, text) // fails too, with the JIT's log
	}
	return b.Prepare(convert[uintptr](module), k.Name)
}

func (b *backend) Launch(s driver.Stream, f driver.Function, g driver.Geometry, args []uint64) error {
	if g.Cooperative {
		return b.Backend.Launch(s, f, g, args)
	}
	params := make([]unsafe.Pointer, len(args))
	for i := range args {
		params[i] = unsafe.Pointer(&args[i])
	}
	return b.do("Launch", func() error {
		return convert[cu.Function](f).Launch(g.Blocks[0], g.Blocks[1], g.Blocks[2], g.Threads, 1, 1, g.DynamicBytes, convert[cu.Stream](s), params)
	})
}
