package kron

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	flatDepth   = 8 // elements that a thread loads before it stores any
	sectorBytes = 32
	maxFlat     = 1 << 30 // elements, so that every index fits a [kernels.Divisor]
)

// Flat computes a packed product as one long vector, so that warps store whole sectors whatever its shape.
//
// A thread finds the indices of one element by division, and goes on from there by
// whole periods. A period is some steps along one axis, and so a constant distance in
// each factor. A segment is a part of the vector in which that axis runs once.
type Flat struct {
	Kind  Kind
	DType ptx.Type
}

// Name implements [kernels.Variant].
func (Flat) Name() string { return "kron-flat" }

// Write implements [kernels.Variant].
func (v Flat) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc(v.Kind.summary()+"\ndst is packed, and has at most 2^30 elements.",
		fmt.Sprintf("ceil(ceil(segment / (period * repeats)) * segments * period / %d) x 1 x 1 blocks", threads))
	k.RequireThreads(threads)
	m, p := kernels.DeclareDivisor(k, "m", "rows of a"), kernels.DeclareDivisor(k, "p", "rows of b")
	q, cols := kernels.DeclareDivisor(k, "q", "columns of b"), kernels.DeclareDivisor(k, "cols", "columns of dst")
	segments := kernels.DeclareDivisor(k, "segments", "how often one chosen index of member, i, k, j and l runs through its range")
	period := kernels.DeclareDivisor(k, "period", fmt.Sprintf("elements of dst in some steps of that index, at least %d", builder.WarpSize))
	segment, repeats := k.Param("segment", ptx.U32, "elements of dst in its whole range"), k.Param("repeats", ptx.U32, "periods that a thread takes")
	stepA, stepB := k.Param("a_step", ptx.S64, "elements of a in those steps"), k.Param("b_step", ptx.S64, "elements of b in those steps")
	a, b := tile.DeclareView(k, "a", v.DType, "the left factor"), tile.DeclareView(k, "b", v.DType, "the right factor")
	dst := k.Ptr("dst", v.DType, "receives the product").Cached(ptx.CacheStreaming)
	writeReadAhead(k, v.DType)

	k.Comment("Find the thread's first element. Each period is turned so that warps start at sectors.")
	rest, place := period.Divide(k.GlobalID().Bitcast(ptx.U32))
	round, number := segments.Divide(rest)
	start := number.Mul(segment)
	skew := dst.At(start).Address().Neg().Convert(ptx.U32).Div(v.DType.Size()).And(builder.WarpSize - 1)
	first := round.Mul(repeats).MulAdd(period.Value, kernels.Wrap(place.Add(skew), period.Value))
	k.ReturnIf(first.Ge(segment))
	row, col := cols.Divide(start.Add(first))
	rest, rowOfB := p.Divide(row)
	member, rowOfA := m.Divide(rest)
	colOfA, colOfB := col, col
	if v.Kind == Kronecker {
		colOfA, colOfB = q.Divide(col)
	}

	k.Comment("Go on by periods.")
	further, _ := period.Divide(segment.Sub(first).Sub(1))
	left, right := k.PtrVar(a.Member(member).At(rowOfA, colOfA)), k.PtrVar(b.Member(member).At(rowOfB, colOfB))
	out := k.PtrVar(dst.At(start.Add(first)))
	k.For(further.Add(1).Min(repeats).Bitcast(ptx.S32), 0, -flatDepth, func(remaining value) {
		products := kernels.Unroll(flatDepth, func(i int) value {
			product := left.Get().When(remaining.Gt(i)).Load(0).Mul(right.Get().When(remaining.Gt(i)).Load(0))
			left.Advance(stepA)
			right.Advance(stepB)
			return product
		})
		for i, product := range products {
			out.Get().When(remaining.Gt(i)).Store(0, product)
			out.Advance(period.Value)
		}
	})
}
