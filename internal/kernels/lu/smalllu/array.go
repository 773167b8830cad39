package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
)

// array is a row-major array in shared memory.
type array struct {
	first builder.Ptr
	pitch builder.Operand
}

func (a array) row(i builder.Operand) builder.Ptr { return a.first.Offset(i, a.pitch) }

func (a array) from(i, j builder.Operand) array { return array{a.row(i).At(j), a.pitch} }

// down returns a tile's height of elements, from the first down.
func (a array) down() []builder.Ptr { return walk(a.first, a.pitch, tileSize) }

func (a array) loadDown() []builder.Value {
	elements := a.down()
	return kernels.Unroll(tileSize, func(i int) builder.Value { return elements[i].Load(0) })
}

// walk returns n pointers a stride apart.
func walk(first builder.Ptr, stride builder.Operand, n int) []builder.Ptr {
	all := []builder.Ptr{first}
	for len(all) < n {
		all = append(all, all[len(all)-1].At(stride))
	}
	return all
}

// storeRun stores whole vectors, the first of them last.
func storeRun(first builder.Ptr, values []builder.Value) {
	vector := kernels.VectorLength(first.Elem())
	for i := len(values) - vector; i >= 0; i -= vector {
		first.StoreVec(i, values[i:i+vector]...)
	}
}
