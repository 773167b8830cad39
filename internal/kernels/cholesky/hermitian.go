package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// realIf drops v's imaginary part where it lies on the diagonal.
func realIf(onDiagonal builder.Pred, v builder.Value) builder.Value {
	if !v.Type().IsComplex() {
		return v
	}
	return onDiagonal.Select(v.Real(), v)
}

func declareMirror(k *builder.Kernel) builder.Pred {
	return k.Param("mirror", ptx.S32, "1 to write the conjugates above the diagonal too, else 0").Ne(0)
}

// HermitianMirror completes a Hermitian matrix from its lower triangle.
type HermitianMirror struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (HermitianMirror) Name() string { return "hermitian-mirror" }

// Write implements [kernels.Variant].
func (v HermitianMirror) Write(k *builder.Kernel, _ ptx.Class) {
	const height, width, across = 32, 64, 8 // a warp moves 4 rows of 8 elements, which suits either layout
	k.Doc("Sets the elements above the diagonal of each member to the conjugates of those below it.", "batch * ceil(n / 32) x ceil(n / 64) x 1 blocks")
	k.RequireThreads(height * across)
	n, a := k.Param("n", ptx.S32, "order of each member"), tile.DeclareView(k, "a", v.DType, "the matrix")

	member, band := kernels.DivMod(k.BlockID(builder.X), n.Sub(1).Div(height).Add(1))
	down, first := kernels.Coordinates(k.ThreadID(), across)
	a, i, left := a.Member(member), band.MulAdd(height, down), k.BlockID(builder.Y).Mul(width)
	k.ReturnIf(i.Ge(n))
	k.For(left.Add(first), left.Add(width).Min(i), across, func(j builder.Value) { a.At(j, i).Store(0, a.At(i, j).Load(0).Conj()) })
}

// HermitianNorm takes the 1-norm of a Hermitian matrix from its lower triangle. Some lanes of a warp sum a row, which
// turns down its column at the diagonal. A warp has four rows or more, so that it reads whole sectors on both legs.
type HermitianNorm struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (HermitianNorm) Name() string { return "hermitian-norm" }

// Write implements [kernels.Variant].
func (v HermitianNorm) Write(k *builder.Kernel, class ptx.Class) {
	const warps, inFlight = 4, 4
	const shrink, overRootOfShrink = 0x1p-32, 0x1p16 // no sum of shrunk elements overflows
	k.Doc("Computes the 1-norm of each Hermitian member, or its square root, which cannot overflow.", "ceil(batch * n / (4 * warp_rows)) x 1 x 1 blocks")
	k.RequireThreads(warps * builder.WarpSize)
	batch, n := k.Param("batch", ptx.S64, "number of members"), k.Param("n", ptx.S32, "order of each, at least 1")
	warpRows := k.Param("warp_rows", ptx.S32, "rows that share a warp, a power of two up to 32")
	a, norm := tile.DeclareView(k, "a", v.DType, "the lower triangle"), tile.DeclareView(k, "norm", ptx.F64, "0 on entry, and the result on return")
	rooted := k.Param("rooted", ptx.S32, "1 for the square root, else 0").Ne(0)

	lanes := tile.Lanes(k, class, builder.WarpSize).Interleaved(warpRows)
	member, row := kernels.DivMod(k.BlockID(builder.X).MulAddWide(warpRows.Mul(warps), lanes.Index().Convert(ptx.S64)), n.Convert(ptx.S64))
	i, end := row.Convert(ptx.S32), member.Lt(batch).Select(n, 0)
	a = a.Member(member)
	plain, shrunk := k.Var(v.DType.Real(), 0), k.Var(v.DType.Real(), 0)
	k.For(lanes.Rank(), end, lanes.Size().Mul(inFlight), func(first builder.Value) {
		for _, x := range kernels.Unroll(inFlight, func(turn int) builder.Value {
			j := lanes.Size().MulAdd(turn, first)
			return realIf(i.Eq(j), a.At(i.Max(j), i.Min(j)).When(j.Lt(end)).Load(0))
		}) {
			size := x.Abs()
			plain.Set(size.Add(plain))
			shrunk.Set(size.MulAdd(shrink, shrunk))
		}
	})
	sum := lanes.Sum(plain.Get())
	fits := ieee.IsFinite(sum)
	root := fits.Select(sum, lanes.Sum(shrunk.Get())).Sqrt()
	// As integers, floats without a sign have the same order, and a NaN is the greatest.
	bits := rooted.Select(fits.Select(root, root.Mul(overRootOfShrink)), sum).Convert(ptx.F64).Bitcast(ptx.U64).And(1<<63 - 1)
	norm.Member(member).First.As(ptx.U64).When(lanes.Rank().Eq(0).And(end.Gt(0))).AtomicMax(0, bits)
}
