package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
)

// smallLU describes a job on a's members for the choosers of the kernels that give each a block or less.
func smallLU[T blas.Number](s *device.Stream, job smalllu.Job, a device.Matrix[T]) smalllu.Problem {
	return smalllu.Problem{Card: launch.Card(s), DType: device.TypeOf[T](), Job: job, Batch: a.Batch(), M: a.Rows(), N: a.Cols()}
}

// getrfSmall is Getrf with a block or less for each member, for checked operands that are not empty.
func getrfSmall[T blas.Number](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) error {
	if p := smallLU(s, smalllu.Factor, a); p.SuitsParts() {
		return getrfInParts(s, a, span{0, p.FirstPart()}, piv, info)
	}
	return gesvSmall(s, a, piv, a.Slice(0, a.Rows(), 0, 0), info)
}

// getrfInParts is for members that do not quite fit the kernel for the tensor
// cores. That factors a first panel as a matrix of its own, and then the corner that is left.
func getrfInParts[T blas.Number](s *device.Stream, a device.Matrix[T], first span, piv, info device.Matrix[int32]) error {
	f := newBlockedLU(s, a, piv)
	f.factorLeading(first, info)
	f.factorCorner(span{first.to, piv.Rows()}, info)
	return f.Close()
}

// getrfWide is for members whose leading square suits getrfSmall. The other columns are only solved for.
func getrfWide[T blas.Number](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) error {
	f := newBlockedLU(s, a, piv)
	f.factorLeading(span{0, a.Rows()}, info)
	return f.Close()
}

// factorLeading factors the first columns, which suit getrfSmall, and updates the rest.
func (f *blockedLU[T]) factorLeading(first span, info device.Matrix[int32]) {
	f.Do(func() error { return getrfSmall(f.Stream, f.panel(first), f.piv.Slice(0, first.to, 0, 1), info) })
	f.update(f.Stream, first, span{0, f.a.Cols()}, first)
}

// gesvSmall factors a in one launch, and solves for the columns of b, which may have some only if a fits in a warp.
func gesvSmall[T blas.Number](s *device.Stream, a device.Matrix[T], piv device.Matrix[int32], b device.Matrix[T], info device.Matrix[int32]) error {
	plan, _ := smallLU(s, smalllu.Factor, a).Plan()
	return launch.Queue(s, plan, "a", a, "piv", piv, "info", info, "nrhs", b.Cols(), "b", b)
}
