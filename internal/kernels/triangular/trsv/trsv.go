package trsv

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		transposes := kernels.Transposes
		if t.IsComplex() {
			transposes = []kernels.Trans{kernels.NoTrans, kernels.Transposed, kernels.ConjTransposed}
		}
		for _, diag := range kernels.Diags {
			for _, uplo := range kernels.Uplos {
				for _, trans := range transposes {
					all = append(all, RowMajor{t, uplo, trans, diag})
				}
			}
			all = append(all, Strided{t, diag})
			for _, size := range kernels.Doublings(minSmall, maxSmall(t)) {
				all = append(all, Small{t, diag, size})
				if size <= maxCheckedSmall {
					all = append(all, CheckedSmall{t, diag, size})
				}
			}
			all = append(all, Batched{t, diag}, CheckedBatched{t, diag})
		}
	}
	return all
}

// RowMajor solves large systems whose rows are contiguous.
type RowMajor struct {
	DType ptx.Type
	Uplo  kernels.Uplo
	Trans kernels.Trans
	Diag  kernels.Diag
}

// Name implements [kernels.Variant].
func (RowMajor) Name() string { return "trsv" }

// Write implements [kernels.Variant].
func (v RowMajor) Write(k *builder.Kernel, class ptx.Class) {
	operator := map[kernels.Trans]string{kernels.NoTrans: "A", kernels.Transposed: "transpose(A)", kernels.ConjTransposed: "conj(transpose(A))"}[v.Trans]
	sys := declareSizes(k, v.Diag)
	first := k.Ptr("a", v.DType, "A, row-major")
	member, lda := k.Param("a_batch", ptx.S64, "elements from one A to the next; 0 shares one"), k.Param("lda", ptx.S64, "elements from one row of A to the next")
	sys.a = tile.View{First: first, BatchStride: member, RowStride: lda, ColStride: 1}
	sys.x = declareVector(k, v.DType)

	if (v.Uplo == kernels.Upper) != (v.Trans != kernels.NoTrans) {
		last := sys.n.Sub(1)
		sys.a = tile.View{First: sys.a.At(last, last), BatchStride: member, RowStride: lda.Neg(), ColStride: -1}
		sys.x.First, sys.x.RowStride = sys.x.At(last, 0), k.Const(ptx.S64, sys.x.RowStride).Neg()
	}
	if v.Trans != kernels.NoTrans {
		sys.a = sys.a.T()
	}
	if v.Trans == kernels.ConjTransposed {
		sys.conj = kernels.ConjugationIf(k, k.Const(ptx.U32, 1))
	}
	writeChain(k, class, summary(operator, v.Uplo, v.Diag), sys, v.Trans == kernels.NoTrans)
	k.FitBlocks(map[int]int{4: 2, 8: 1, 16: 2}[v.DType.Size()]) // a block has five tiles in registers
}

// Strided solves large lower triangular systems with any strides.
type Strided struct {
	DType ptx.Type
	Diag  kernels.Diag
}

// Name implements [kernels.Variant].
func (Strided) Name() string { return "trsv-strided" }

// Write implements [kernels.Variant].
func (v Strided) Write(k *builder.Kernel, class ptx.Class) {
	writeChain(k, class, summary("A", kernels.Lower, v.Diag), declareStrided(k, v.DType, v.Diag), true)
	k.FitBlocks(1) // the strides leave no room for two
}

// system is a batch of lower triangular systems as a kernel's arguments give it.
type system struct {
	batch, n builder.Value
	a, x     tile.View
	unit     bool
	conj     kernels.Conjugation // of A
}

func summary(operator string, uplo kernels.Uplo, diag kernels.Diag) string {
	diagonal := "A zero on its diagonal gives infinities or NaN."
	if diag == kernels.Unit {
		diagonal = "Its diagonal is taken to be ones, and is not read."
	}
	return fmt.Sprintf("Solves %s x = b in place for each member of a batch.\nOnly the %s triangle of A is read.\n%s", operator, uplo, diagonal)
}

func declareSizes(k *builder.Kernel, diag kernels.Diag) system {
	return system{
		batch: k.Param("batch", ptx.S32, "number of systems, at least 1"),
		n:     k.Param("n", ptx.S32, "order of each, at least 1"),
		unit:  diag == kernels.Unit,
	}
}

func declareVector(k *builder.Kernel, t ptx.Type) tile.View {
	return tile.View{
		First:       k.Ptr("x", t, "element 0 of b on entry, and of x on return"),
		BatchStride: k.Param("x_batch", ptx.S64, "elements from one x to the next"),
		RowStride:   k.Param("incx", ptx.S64, "elements from x[i] to x[i+1]; may be negative"),
		ColStride:   0,
	}
}

func declareStrided(k *builder.Kernel, t ptx.Type, diag kernels.Diag) system {
	sys := declareSizes(k, diag)
	sys.a = tile.DeclareView(k, "a", t, "A; swap or negate strides for a transposed or upper triangle")
	sys.x, sys.conj = declareVector(k, t), kernels.DeclareConjugation(k, t, "A")
	return sys
}
