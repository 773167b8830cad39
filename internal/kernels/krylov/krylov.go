// Package krylov generates the kernels of the Krylov solvers: one for each method, which holds the whole iteration.
//
// Some blocks of a cooperative launch share each right-hand side. All of them work out the same scalars from the same sums, so they
// take the same branches and meet at the same barriers. Every method goes in turns of the same form:
//
//	z = M⁻¹·u  →  w = A·z  →  sums  →  updates, which leave the next u
//
// A turn that checks the true residual multiplies by x in place of z. The kernel applies a sparse A and a diagonal M itself, and
// then runs many turns in a launch. For any other it saves its scalars and ends, the host queues that operator, and the
// next launch resumes. The two operators alternate whatever the scalars are, so the host need not look at those.
package krylov

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Method is a Krylov method.
type Method string

// The methods.
const (
	CG       Method = "cg"
	BiCGSTAB Method = "bicgstab"
	GMRES    Method = "gmres"
)

// Outcome is how the iteration for a right-hand side has ended.
type Outcome int

// The outcomes.
const (
	Running Outcome = iota
	Solved
	OutOfIterations
	Stalled // the true residual did not fall from one check to the next
	NotFinite
	Breakdown
	Indefinite               // CG met a direction in which A is not positive
	IndefinitePreconditioner // or one in which M is not
)

// A right-hand side's scalars last from launch to launch in a record of int64, which starts as zeros.
// These are the words that the host reads.
const (
	OutcomeWord = iota
	IterationsWord
	ResidualWord // has the bits of a float

	// RecordWords is the length of a record.
	RecordWords = 32
)

const (
	// MostRestart is the longest cycle of GMRES.
	MostRestart = 250

	threads = csr.Threads
	// sumCount is how many real sums the blocks combine at a time.
	sumCount = 4
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		all = append(all, Iterate{t, CG}, Iterate{t, BiCGSTAB}, Iterate{t, GMRES})
	}
	return all
}

// Iterate runs turns of a method.
type Iterate struct {
	DType  ptx.Type
	Method Method
}

// Name implements [kernels.Variant].
func (Iterate) Name() string { return "krylov" }

// Setting says who applies the operators.
type Setting struct {
	Tiles          int  // of the sparse A that the kernel applies, or 0 if the host applies A
	Preconditioned bool // whether the kernel or the host applies M
	HostAppliesM   bool
	Restart        int // of GMRES
}

// Layout numbers the vectors of the workspace. U, Z and W may be ones that the method has anyway.
type Layout struct{ Vectors, U, Z, W int }

// Layout returns the vectors that a setting needs.
func (v Iterate) Layout(s Setting) (l Layout) {
	l.Vectors = map[Method]int{CG: cgVectors, BiCGSTAB: bicgstabVectors, GMRES: s.Restart + 1}[v.Method]
	own := func(needed bool, otherwise int) int {
		if !needed {
			return otherwise
		}
		l.Vectors++
		return l.Vectors - 1
	}
	l.Z = own(v.Method != CG || s.Preconditioned, residualVector)
	l.U, l.W = own(s.HostAppliesM && v.Method != CG, l.Z), own(s.Tiles == 0 && v.Method != BiCGSTAB, l.Z)
	if s.HostAppliesM && v.Method == CG {
		l.U = residualVector
	}
	if v.Method == BiCGSTAB {
		l.W = tVector
	}
	return l
}

// Blocks returns how many blocks share each of so many right-hand sides, where the card holds resident blocks at once.
func (v Iterate) Blocks(card tuning.Card, s Setting, n, systems, resident int) int {
	most := min(resident, v.fitting(card)*card.Multiprocessors) / systems
	return max(1, min(most, max(s.Tiles, kernels.CeilDiv(n, tuning.Krylov.For(card).RowsPerBlock))))
}

// fitting returns how many blocks share a multiprocessor.
func (v Iterate) fitting(card tuning.Card) int {
	if v.Method == GMRES {
		return tuning.Krylov.For(card).GMRESBlocks.Of(v.DType)
	}
	return tuning.Krylov.For(card).Blocks.Of(v.DType)
}

// SmallShape returns the shape of the matrix in which a right-hand side's blocks meet: two rounds of their partial sums, and what GMRES adds.
func (v Iterate) SmallShape(s Setting, blocks int) (rows, cols int) {
	cols = kernels.RoundUp(max(sumCount*blocks, s.Restart+2), sumCount)
	if v.Method == GMRES {
		return firstGMRESRow + 2*s.Restart + 2, cols
	}
	return partialRows, cols
}

// Plan plans a launch. The launcher adds the operands, the limits, and where to resume.
func (v Iterate) Plan(s Setting, n, systems, blocks int) kernels.Plan {
	l := v.Layout(s)
	return kernels.NewPlan(v, "n", n, "systems", systems, "blocks", blocks, "tile_count", s.Tiles, "hosts_m", s.HostAppliesM,
		"restart", s.Restart, "u", l.U, "z", l.Z, "w", l.W)
}

// method is what tells the methods apart. Each part ends with a barrier if it has written what another block reads.
type method interface {
	// begin starts the recurrences from the true residual, and sets the first u.
	begin()
	// preconditioned follows z = M⁻¹·u.
	preconditioned()
	// multiplied takes an element of w, and returns its terms of fewer than sumCount real sums. A second call must do the same.
	multiplied(at row, w builder.Value) []builder.Value
	// step takes those sums, and either sets the next u or asks for a check.
	step(sums []builder.Value)
	// judge takes the sums of a check in place of step. That of [system] serves unless a method adds to it.
	judge(sums []builder.Value)
}

// Write implements [kernels.Variant].
func (v Iterate) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(fmt.Sprintf("Runs turns of %s for each right-hand side of A x = b.", v.Method), "blocks x systems x 1 blocks, launched cooperatively")
	s := declareSystem(k, class, v.DType)
	k.FitBlocks(v.fitting(tuning.Card{Class: class}))
	turns := k.Param("turns", ptx.S32, "the most turns to begin; 2 reaches the next operator of the host")
	resumes := k.Var(ptx.S32, k.Param("multiplied", ptx.S32, "1 if the host has just applied A, else 0"))
	m := map[Method]func(*system) method{CG: newCG, BiCGSTAB: newBiCGSTAB, GMRES: newGMRES}[v.Method](s)

	k.ReturnIf(s.outcome.Get().Ne(int(Running)))
	k.If(s.scale.Get().Eq(0), s.start)
	k.For(0, turns, 1, func(builder.Value) {
		k.BreakIf(s.outcome.Get().Ne(int(Running)))
		preconditioned := resumes.Get().Eq(0)
		k.If(preconditioned, func() {
			m.preconditioned()
			k.If(s.isChecking().And(s.hostAppliesA), s.copyXToZ)
		})
		k.BreakIf(preconditioned.And(s.hostAppliesA))
		resumes.Set(0)

		sums := s.multiply(m)
		k.IfElse(s.isChecking(), func() {
			m.judge(sums)
			k.If(s.outcome.Get().Eq(int(Running)), m.begin)
		}, func() { m.step(sums) })
		k.BreakIf(s.hostAppliesM)
	})
	s.save()
}
