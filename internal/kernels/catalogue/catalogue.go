// Package catalogue lists every kernel of the library. ptxgen prints from it,
// the golden tests pin it, and the launchers run nothing that it lacks.
package catalogue

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/cholesky"
	"github.com/ptxla/ptxla/internal/kernels/eigen/smalleig"
	"github.com/ptxla/ptxla/internal/kernels/eigen/stedc"
	"github.com/ptxla/ptxla/internal/kernels/eigen/tridiag"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/kernels/kron"
	"github.com/ptxla/ptxla/internal/kernels/kronmul"
	"github.com/ptxla/ptxla/internal/kernels/krylov"
	"github.com/ptxla/ptxla/internal/kernels/lstsq"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/internal/kernels/lu/laswp"
	"github.com/ptxla/ptxla/internal/kernels/lu/panel"
	"github.com/ptxla/ptxla/internal/kernels/lu/refine"
	"github.com/ptxla/ptxla/internal/kernels/lu/scaling"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/kernels/mttkrp"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/kernels/sparse/incomplete"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/internal/kernels/sparse/sptrsv"
	"github.com/ptxla/ptxla/internal/kernels/svd/blockjacobi"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/kernels/svd/spectrum"
	"github.com/ptxla/ptxla/internal/kernels/triangular/trsm"
	"github.com/ptxla/ptxla/internal/kernels/triangular/trsv"
	"github.com/ptxla/ptxla/ptx"
)

var families = []func(ptx.Class) []kernels.Variant{
	blockjacobi.Variants,
	cholesky.Variants,
	csr.Variants,
	elementwise.Variants,
	factors.Variants,
	failure.Variants,
	gemm.Variants,
	qr.Variants,
	incomplete.Variants,
	index.Variants,
	jacobi.Variants,
	kron.Variants,
	kronmul.Variants,
	krylov.Variants,
	laswp.Variants,
	lstsq.Variants,
	mttkrp.Variants,
	panel.Variants,
	reduce.Variants,
	refine.Variants,
	scaling.Variants,
	smalleig.Variants,
	smalllu.Variants,
	spectrum.Variants,
	sptrsv.Variants,
	stedc.Variants,
	tridiag.Variants,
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

// listed has the variants of each class that has been asked about. Kernels are generated side by side, and one listing serves them all.
var listed = struct {
	sync.Mutex
	of map[ptx.Class][]kernels.Variant
}{of: map[ptx.Class][]kernels.Variant{}}

// Check returns an error unless v exists for class.
func Check(v kernels.Variant, class ptx.Class) error {
	listed.Lock()
	defer listed.Unlock()
	if listed.of[class] == nil {
		listed.of[class] = Variants(class)
	}
	if !slices.Contains(listed.of[class], v) {
		return fmt.Errorf("kernel %s is not in the catalogue for %v", kernels.Symbol(v), class)
	}
	return nil
}
