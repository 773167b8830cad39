// Package jacobi generates the kernels of the one-sided Jacobi SVD.
//
// A has at least as many rows as columns. A scaled copy W is rotated, a pair of
// columns at a time, until its columns are orthogonal, and the same rotations
// turn the identity into V. Then W = U·Σ.
//
// A kernel's operand v is the transpose of Vᴴ, so a complex V is conjugated as it is stored. Then A = u·Σ·vᵀ
// in all four types, and a wide A is decomposed by transposing it and exchanging u and v.
//
// There is no Deep [Team] in complex128, where it has the registers for too few rows and gains nothing.
//
// A column that shrinks to a member's floor is dead: its value is 0, and it is
// rotated no more. To complete U, dead columns are refilled with noise that is
// below the floor, and further sweeps make that orthogonal to the rest.
package jacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// What the kernels write to info, besides 0.
const (
	NotFinite     = 1
	NoConvergence = 2
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		for cols := 2; cols <= maxTiny; cols++ {
			for rows := cols; rows <= maxTiny; rows++ {
				all = append(all, Tiny{t, rows, cols})
			}
		}
		for _, lanes := range kernels.Doublings(1, builder.WarpSize) {
			all = append(all, Team{t, lanes, false})
		}
		all = append(all, Survey{t}, Scale{t}, Measure{t}, Finish{t}, Signs{t})
	}
	for _, t := range deepTypes {
		for _, lanes := range deepLanes {
			all = append(all, Team{t, lanes, true})
		}
	}
	for _, t := range kernels.Floats {
		all = append(all, Order{t})
	}
	return all
}

func summary(t ptx.Type) string {
	const text = "Computes A = U diag(sigma) transpose(V) for each member of a batch, by one-sided Jacobi."
	if t.IsComplex() {
		return text + "\nsigma is real, and the columns of V are the conjugates of the right singular vectors."
	}
	return text
}

// results is where a decomposition goes.
type results struct {
	wantU, wantV      builder.Pred
	sigma, u, v, info tile.View
}

func declareResults(k *builder.Kernel, t ptx.Type) results {
	return results{
		wantU: k.Param("want_u", ptx.S32, "0 to leave u alone").Ne(0),
		wantV: k.Param("want_v", ptx.S32, "0 to leave v alone").Ne(0),
		sigma: tile.DeclareView(k, "sigma", t.Real(), "the singular values, cols x 1, largest first"),
		u:     tile.DeclareView(k, "u", t, "U, rows x cols"),
		v:     tile.DeclareView(k, "v", t, "V, cols x cols"),
		info:  tile.DeclareView(k, "info", ptx.S32, "0; 1 if A is not finite, when the rest is NaN; 2 if the sweeps ran out"),
	}
}

func (r results) member(i builder.Value) results {
	r.sigma, r.u, r.v, r.info = r.sigma.Member(i), r.u.Member(i), r.v.Member(i), r.info.Member(i)
	return r
}

func status(finite, converged builder.Pred) builder.Value {
	return finite.Select(converged.Select(0, NoConvergence), NotFinite)
}

func declareBatch(k *builder.Kernel) builder.Value {
	return k.Param("batch", ptx.S32, "number of members")
}

func declareShape(k *builder.Kernel) (rows, cols builder.Value) {
	return k.Param("rows", ptx.S32, "rows of A, at least cols"), k.Param("cols", ptx.S32, "columns of A, at least 1")
}

// declareSignByU is for kernels that also take a transposed triangle, whose U is the caller's V.
func declareSignByU(k *builder.Kernel) builder.Pred {
	return k.Param("sign_by_u", ptx.S32, "0 to make the largest element of each column of V positive, and 1 for U").Ne(0)
}

func declareSweeps(k *builder.Kernel) builder.Value {
	return k.Param("sweeps", ptx.S32, "how many sweeps to allow")
}
