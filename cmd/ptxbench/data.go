package main

import (
	"sync"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// The benchmark makes and checks its data with plain kernels of its own: the
// host would take minutes, and the library should not vouch for itself.

const helperThreads = 256

// helper returns a function that writes a kernel once for each element type.
func helper(name string, write func(k *builder.Kernel, t ptx.Type)) func(ptx.Type) *builder.Kernel {
	written := map[ptx.Type]func() *builder.Kernel{}
	for _, t := range kernels.Numbers {
		written[t] = sync.OnceValue(func() *builder.Kernel {
			k := builder.New(name)
			k.RequireThreads(helperThreads)
			write(k, t)
			return k
		})
	}
	return func(t ptx.Type) *builder.Kernel { return written[t]() }
}

func widened(m tile.View, i, j builder.Operand) builder.Value {
	return m.At(i, j).Load(0).Convert(m.First.Elem().Double())
}

// viewArgs gives matrices as the arguments that tile.DeclareView declares.
func viewArgs[T device.Scalar](args []device.Arg, views ...device.Matrix[T]) []device.Arg {
	for _, m := range views {
		args = append(args, m)
	}
	return args
}

// columnMajor allocates a batch in the layout of the vendor's libraries.
func columnMajor[T device.Scalar](b *bench, batch, rows, cols int) device.Matrix[T] {
	return matrix[T](b, batch, cols, rows).T()
}

func everyNthRow[T blas.Number](m device.Matrix[T], n int) device.Matrix[T] {
	batch, row, col := m.Strides()
	return m.Strided(0, [3]int{m.Batch(), (m.Rows()-1)/n + 1, m.Cols()}, [3]int{batch, n * row, col})
}

func everyNthColumn[T blas.Number](m device.Matrix[T], n int) device.Matrix[T] {
	return everyNthRow(m.T(), n).T()
}

// randomize draws m's elements evenly from centre ± radius, and imaginary parts from ± radius.
// They depend on the seed and their indices alone, so every layout gets the same matrix.
func randomize[T blas.Number](s *device.Stream, m device.Matrix[T], seed uint64, centre, radius float64) error {
	return s.Launch(randomKernel(device.TypeOf[T]()), device.Grid{X: kernels.CeilDiv(m.Len(), helperThreads)},
		viewArgs([]device.Arg{m.Len(), m.Rows(), m.Cols(), seed, centre, radius}, m)...)
}

var randomKernel = helper("randomize", func(k *builder.Kernel, t ptx.Type) {
	count, rows, cols := k.Param("count", ptx.S64), k.Param("rows", ptx.S64), k.Param("cols", ptx.S64)
	seed, centre, radius := k.Param("seed", ptx.U64), k.Param("centre", ptx.F64), k.Param("radius", ptx.F64)
	m := tile.DeclareView(k, "m", t, "")

	i := k.GlobalID64()
	k.ReturnIf(i.Ge(count))
	draw := func(seed builder.Value, centre builder.Operand) builder.Value {
		bits := seed.Shl(48).Add(i.Bitcast(ptx.U64)).Mul(uint64(0x9e3779b97f4a7c15)) // SplitMix64
		bits = bits.Xor(bits.Shr(30)).Mul(uint64(0xbf58476d1ce4e5b9))
		bits = bits.Xor(bits.Shr(27)).Mul(uint64(0x94d049bb133111eb))
		uniform := bits.Xor(bits.Shr(31)).Bitcast(ptx.S64).Convert(ptx.F64).Mul(0x1p-63)
		return uniform.MulAdd(radius, centre).Convert(t.Real())
	}
	parts := []builder.Value{draw(seed, centre), draw(seed.Not(), 0)}
	line := i.Div(cols)
	m.Member(line.Div(rows)).At(line.Rem(rows), i.Rem(cols)).Store(0, builder.FromParts(parts[:t.Parts()]...))
})
