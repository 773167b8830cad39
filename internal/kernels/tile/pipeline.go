package tile

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Pipeline copies from global to shared memory, asynchronously where the class can.
type Pipeline struct {
	K     *builder.Kernel
	Class ptx.Class
}

// Copy starts to copy n elements in one access, or zeros where src's When fails.
func (p Pipeline) Copy(dst, src builder.Ptr, n int) {
	if p.Class.HasAsyncCopy() {
		p.K.CopyAsync(dst, src, n, n)
	} else {
		dst.StoreVec(0, src.LoadVec(0, n)...)
	}
}

// Commit makes a group of the loads since the last group.
func (p Pipeline) Commit() {
	if p.Class.HasAsyncCopy() {
		p.K.CommitAsync()
	}
}

// Await is a barrier, after which the block may read all groups but the latest pending.
func (p Pipeline) Await(pending int) {
	if p.Class.HasAsyncCopy() {
		p.K.WaitAsync(pending)
	}
	p.K.Barrier()
}

// Drain waits for all of the thread's own loads. Other threads need a barrier after that.
func (p Pipeline) Drain() {
	if p.Class.HasAsyncCopy() {
		p.K.CommitAsync()
		p.K.WaitAsync(0)
	}
}
