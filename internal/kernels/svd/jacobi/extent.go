package jacobi

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// extent spans the exponents of some elements. Both fields grow from 0 as
// elements are added, so that atomic maxima on zeroed memory can gather it.
type extent struct {
	height builder.Value // the largest biased exponent
	depth  builder.Value // how far the smallest nonzero element's is below that of infinity
}

func extentOf(x builder.Value) extent {
	e := ieee.Exponent(x)
	return extent{e, x.Ne(0).Select(e.Neg().Add(ieee.Special(x.Type())), 0)}
}

func (e extent) join(other extent) extent {
	return extent{e.height.Max(other.height), e.depth.Max(other.depth)}
}

// survey returns the extent of all that walk visits, inside device loops or not.
func survey(k *builder.Kernel, walk func(visit func(x builder.Value))) extent {
	height, depth := k.Var(ptx.S32, 0), k.Var(ptx.S32, 0)
	walk(func(x builder.Value) {
		e := extent{height.Get(), depth.Get()}.join(extentOf(x))
		height.Set(e.height)
		depth.Set(e.depth)
	})
	return extent{height.Get(), depth.Get()}
}

func (e extent) mergeInto(p builder.Ptr) {
	p.AtomicMax(0, e.height)
	p.AtomicMax(1, e.depth)
}

func loadExtent(p builder.Ptr) extent { return extent{p.Load(0), p.Load(1)} }
