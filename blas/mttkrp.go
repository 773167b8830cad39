package blas

import (
	"slices"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/kernels/mttkrp"
	"github.com/ptxla/ptxla/internal/kronecker"
	"github.com/ptxla/ptxla/internal/launch"
)

// MTTKRP sets dst to the tensor, unfolded along a mode, times the Khatri-Rao product of the other modes' factors,
// which is not formed. Factor k is nₖ×r, and dst has the shape of factors[mode], whose elements are not read:
//
//	dst[i, c] = Σ X[i₀, i₁, …]·∏ factors[k][iₖ, c],  over all indices with i_mode = i, and for k ≠ mode
//
// Each member of tensor holds the ∏nₖ elements of an X in row-major order, with the last index fastest, and
// may have any shape. So may a whole batch hold a single X, as one of n₀×n₁×n₂ does. A tensor that has gaps or
// lies in another order is copied first. Nothing is conjugated. dst may be factors[mode] itself.
func MTTKRP[T Number](s *device.Stream, tensor device.Matrix[T], factors []device.Matrix[T], mode int, dst device.Matrix[T]) error {
	whole, _, err := kronecker.CheckMTTKRP(s, tensor, factors, mode, check.Out("dst", dst))
	switch {
	case err != nil || dst.Len() == 0:
	case tensor.Len() == 0:
		err = Fill(s, 0, dst)
	default:
		w := launch.Scratch{Stream: s}
		x, stride := packedTensor(&w, tensor, whole)
		others, before := mergedFactors(&w, slices.Delete(slices.Clone(factors), mode, mode+1), mode)
		if w.Err() == nil {
			contract(&w, x, stride, others, before, dst)
		}
		err = w.Close()
	}
	return check.Named("blas.MTTKRP", err)
}

// packedTensor returns the tensors, each of them packed, and the distance from one to the next.
func packedTensor[T Number](w *launch.Scratch, tensor device.Matrix[T], whole bool) (x device.Matrix[T], stride int) {
	if x = tensor; !tensor.Member(0).IsPacked() || whole && !tensor.IsPacked() {
		x = launch.Temporary[T](w, tensor.Batch(), tensor.Rows(), tensor.Cols())
		w.Do(func() error { return Copy(w.Stream, tensor, x) })
	}
	if !whole {
		stride, _, _ = x.Strides()
	}
	return x, stride
}

// mergedFactors makes one mode of the two adjacent ones with the fewest rows, until the kernel
// can take them all. before is how many of the factors belong to modes before the result's.
func mergedFactors[T Number](w *launch.Scratch, factors []device.Matrix[T], before int) ([]device.Matrix[T], int) {
	for len(factors) > mttkrp.MaxFactors && w.Err() == nil {
		best, rows := 0, 0
		for i := 1; i < len(factors); i++ {
			if n := factors[i-1].Rows() * factors[i].Rows(); i != before && (best == 0 || n < rows) {
				best, rows = i, n
			}
		}
		slow, fast := factors[best-1], factors[best]
		merged := launch.Temporary[T](w, max(slow.Batch(), fast.Batch()), rows, slow.Cols())
		w.Queue(mttkrp.Merge{DType: device.TypeOf[T]()}.Plan(merged.Len()), "dst", merged, "a0", fast, "a1", slow)
		if factors = slices.Replace(factors, best-1, best+1, merged); best < before {
			before--
		}
	}
	return factors, before
}

func contract[T Number](w *launch.Scratch, x device.Matrix[T], stride int, others []device.Matrix[T], before int, dst device.Matrix[T]) {
	card := launch.Card(w.Stream)
	p := mttkrp.Problem{DType: device.TypeOf[T](), Batch: dst.Batch(), Rows: dst.Rows(), Rank: dst.Cols(), Before: before}
	for _, f := range others {
		p.Others = append(p.Others, f.Rows())
	}
	plan, u := p.Plan(card)
	var a [mttkrp.MaxFactors]device.Matrix[T]
	for i := range a {
		if a[i] = dst; i < len(others) { // the rest are not read
			a[i] = others[u.Order[i]]
		}
	}
	m := dst
	if u.Parts > 1 {
		m = launch.Temporary[T](w, u.Parts*p.Batch, p.Rows, p.Rank)
	}
	w.Queue(plan, "x", x, "x_batch", stride, "x_i", u.I, "x_j", u.J, "x_high", u.High, "x_low", u.Low, "m", m,
		"a0", a[0], "a1", a[1], "a2", a[2], "a3", a[3], "a4", a[4], "a5", a[5])
	if u.Parts > 1 {
		sum := gemm.Problem{DType: p.DType, Batch: p.Batch, M: p.Rows, N: p.Rank}
		w.Queue(sum.PlanSum(card, u.Parts), "alpha", T(1), "beta", T(0), "c", dst, "partial", m)
	}
}
