// Package catalogue lists every kernel of the library. ptxgen prints from it,
// the golden tests pin it, and the launchers run nothing that it lacks.
package catalogue

import (
	"sync"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/kernels/kron"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/internal/kernels/lu/laswp"
	"github.com/ptxla/ptxla/internal/kernels/lu/panel"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/internal/kernels/sparse/sptrsv"
	"github.com/ptxla/ptxla/internal/kernels/svd/blockjacobi"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/kernels/svd/spectrum"
	"github.com/ptxla/ptxla/internal/kernels/triangular/trsm"
	"github.com/ptxla/ptxla/internal/kernels/triangular/trsv"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

var families = []func(ptx.Class) []kernels.Variant{
	blockjacobi.Variants,
	csr.Variants,
	elementwise.Variants,
	factors.Variants,
	failure.Variants,
	gemm.Variants,
	qr.Variants,
	index.Variants,
	jacobi.Variants,
	kron.Variants,
	laswp.Variants,
	panel.Variants,
	reduce.Variants,
	smalllu.Variants,
	spectrum.Variants,
	sptrsv.Variants,
	trsm.Variants,
	trsv.Variants,
}

// Variants returns the variants that exist for class.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, family := range families {
		all = append(all, family(class)...)
	}
	return all
}

// lazyKernels holds the variants of a build, each written when it is first asked for.
type lazyKernels map[kernels.Variant]func() *builder.Kernel

var builds sync.Map // kernels.Build → lazyKernels

// Kernel returns v's kernel, which must not be changed, or nil if the class lacks v.
func Kernel(v kernels.Variant, b kernels.Build) *builder.Kernel {
	index, ok := builds.Load(b)
	if !ok {
		listed := lazyKernels{}
		for _, v := range Variants(b.Class) {
			listed[v] = sync.OnceValue(func() *builder.Kernel { return kernels.Generate(v, b) })
		}
		index, _ = builds.LoadOrStore(b, listed)
	}
	if kernel := index.(lazyKernels)[v]; kernel != nil {
		return kernel()
	}
	return nil
}
