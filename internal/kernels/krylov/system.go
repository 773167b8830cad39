package krylov

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// residualVector is where a check leaves the true residual.
const residualVector = 0

// system is one right-hand side, as a block that works on it sees it.
//
// Squares would leave the range long before A or b does. So the methods solve gain·A·y = scale·b,
// with two powers of two that bring the vectors near 1, and add gain/scale times their corrections to x.
type system struct {
	grid
	a                          csr.Matrix
	tiles                      builder.Value
	hostAppliesA, hostAppliesM builder.Pred
	b, x, diagonal, heads      vector
	u, z, w                    vector
	workspace                  tile.View
	tolerance, iterationLimit  builder.Value

	record builder.Ptr
	saved  []builder.Var
	words  int // of the record that those take

	outcome, iterations, residual builder.Var // residual is relative to b
	scale, gain, normB            builder.Var
	checking                      builder.Var // 1 if the next turn is a check
	failure                       builder.Var // the outcome, unless that check finds x good enough
	lastChecked                   builder.Var // the true residual of the last check
	mustFall                      builder.Var // 1 if the next check must find a smaller one
}

func declareSystem(k *builder.Kernel, class ptx.Class, t ptx.Type) *system {
	s := &system{a: csr.DeclareMatrix(k, t), grid: declareGrid(k, class, t)}
	s.tiles = k.Param("tile_count", ptx.S32, "of A; 0 if the host applies A")
	s.hostAppliesA, s.hostAppliesM = s.tiles.Eq(0), k.Param("hosts_m", ptx.S32, "1 if the host applies M, else 0").Ne(0)
	s.diagonal = vector{k.Ptr("diagonal", t, "of the inverse of M, or null"), 1}

	index := k.BlockID(builder.Y)
	member, col := kernels.DivMod(k.Param("first", ptx.S32, "system of the launch, counted through the columns of each member").Add(index), k.Param("cols", ptx.S32, "of b and x"))
	column := func(name, doc string) vector {
		v := tile.DeclareView(k, name, t, doc).Member(member)
		return vector{v.At(0, col), v.RowStride}
	}
	s.heads = vector{tile.DeclareView(k, "heads", t, "a contiguous row for each system, with an element for each tile; null if no row of A is split").At(index, 0), 1}
	s.b, s.x = column("b", "the right-hand sides"), column("x", "the iterates")
	s.workspace = tile.DeclareView(k, "vectors", t, "a member for each vector, with a contiguous row for each system").From(index, 0)
	s.u = s.vector(k.Param("u", ptx.S32, "the vector that M is applied to; z, unless the host does that"))
	s.z, s.w = s.vector(k.Param("z", ptx.S32, "the vector that A is applied to")), s.vector(k.Param("w", ptx.S32, "the vector in which the host leaves A z"))
	s.tolerance, s.iterationLimit = k.Param("tolerance", t.Real(), "of the residual, relative to b"), k.Param("limit", ptx.S32, "of iterations")

	s.record = k.Ptr("records", ptx.S64, "for each system").Offset(index, RecordWords)
	s.outcome, s.iterations, s.residual = s.persistent(ptx.S32), s.persistent(ptx.S32), s.persistent(t.Real())
	s.scale, s.gain, s.normB, s.lastChecked = s.persistent(t.Real()), s.persistent(t.Real()), s.persistent(t.Real()), s.persistent(t.Real())
	s.checking, s.failure, s.mustFall = s.persistent(ptx.S32), s.persistent(ptx.S32), s.persistent(ptx.S32)
	return s
}

func (s *system) vector(index builder.Operand) vector {
	return vector{s.workspace.Member(index).First, 1}
}

// persistent declares a variable that lasts from launch to launch in the record, with a word for each part.
func (s *system) persistent(t ptx.Type) builder.Var {
	v := s.k.Var(t, builder.FromParts(kernels.Unroll(t.Parts(), func(i int) builder.Value { return s.record.At(s.words + i).As(t.Real()).Load(0) })...))
	s.saved, s.words = append(s.saved, v), s.words+t.Parts()
	return v
}

// save leaves the record to the last block, since by then all have read it.
func (s *system) save() {
	word := s.record.When(s.barrier.Close().And(s.k.ThreadID().Eq(0)))
	for _, v := range s.saved {
		for _, part := range v.Get().Parts() {
			word.As(part.Type()).Store(0, part)
			word = word.At(1)
		}
	}
}

func (s *system) isChecking() builder.Pred { return s.checking.Get().Ne(0) }

// powerOfTwoOver returns the normal power of two that is nearest to 1/x from above.
func (s *system) powerOfTwoOver(x builder.Value) builder.Value {
	return ieee.Pow2(s.k, x.Type(), ieee.NormalLogb(x).Neg())
}

// start finds the scale of b, and settles the system if b is zero or not finite.
func (s *system) start() {
	k, own := s.k, s.k.Var(s.t.Real(), 0)
	s.pass(func(_ row, in []builder.Value) {
		own.Set(ieee.IsFinite(in[0]).Select(ieee.LargerPart(in[0]), math.Inf(1)).Max(own))
	}, s.b)
	largest := s.combine(tile.Max, own.Get())[0]
	s.scale.Set(s.powerOfTwoOver(largest))
	s.gain.Set(1)
	s.checking.Set(1)
	k.If(largest.Eq(0), func() {
		s.pass(func(at row, _ []builder.Value) { at.store(s.x, 0) })
		s.outcome.Set(int(Solved))
	})
	k.If(ieee.IsFinite(largest).Not(), func() {
		s.residual.Set(math.NaN())
		s.outcome.Set(int(NotFinite))
	})
}

// copyXToZ prepares a check for which the host applies A, since the host always multiplies by z.
func (s *system) copyXToZ() { s.pass(func(at row, in []builder.Value) { at.store(s.z, in[0]) }, s.x) }

// setU stores the row's element of the next u, and returns what it has stored. If the kernel applies M itself, u and z are
// one vector, and the element is first multiplied by diagonal, which is the row's element of M⁻¹.
func (s *system) setU(at row, element, diagonal builder.Value) builder.Value {
	z := s.diagonal.given().Select(element.Mul(diagonal), element)
	at.store(s.u, z)
	return z
}

// unscale returns the factor that takes a correction of the scaled system to one of x.
func (s *system) unscale() builder.Value { return s.gain.Get().Div(s.scale) }

// advance stores the row's next element of x, and returns its term of the next residual's squared norm. An element that
// would overflow keeps its value, and the term is then infinite: r need not show it, least of all if its column of A is empty.
func (s *system) advance(at row, x, r builder.Value) builder.Value {
	finite := ieee.IsFinite(x)
	at.store(s.x.when(finite), x)
	return finite.Select(r.AbsSq(), math.Inf(1))
}

// judge takes the sums of a check, and ends the iteration or lets it begin again.
func (s *system) judge(sums []builder.Value) {
	s.normB.Set(sums[1].Sqrt())
	residual := sums[0].Sqrt().Div(s.normB)
	outcome := s.mustFall.Get().Ne(0).And(residual.Ge(s.lastChecked)).Select(int(Stalled), int(Running))
	outcome = s.iterations.Get().Ge(s.iterationLimit).Select(int(OutOfIterations), outcome)
	outcome = s.failure.Get().Ne(0).Select(s.failure, outcome)
	outcome = ieee.IsFinite(residual).Select(outcome, int(NotFinite))
	s.outcome.Set(residual.Le(s.tolerance).Select(int(Solved), outcome))
	s.residual.Set(residual)
	s.lastChecked.Set(residual)
	s.checking.Set(0)
	s.mustFall.Set(0)
}

// norm returns the norm of the scaled residual.
func (s *system) norm() builder.Value { return s.residual.Get().Mul(s.normB) }

// noteEstimate takes the norm that the recurrences give the residual. They drift from the truth, so it only says when to check.
func (s *system) noteEstimate(norm builder.Value) {
	s.residual.Set(norm.Div(s.normB))
	small := s.residual.Get().Le(s.tolerance.Max(s.t.Epsilon() / 256))
	s.mustFall.Set(small.Select(1, 0))
	s.checking.Set(small.Or(s.iterations.Get().Ge(s.iterationLimit)).Select(1, 0))
	s.failIf(ieee.IsFinite(norm).Not(), NotFinite)
}

// failIf ends the iteration by way of a check, so that the residual is that of the x which is left. The first cause stays.
func (s *system) failIf(failed builder.Pred, cause Outcome) {
	s.failure.Set(failed.And(s.failure.Get().Eq(0)).Select(int(cause), s.failure))
	s.checking.Set(failed.Select(1, s.checking))
}

// unlessChecking writes work that is left out once a check is due.
func (s *system) unlessChecking(work func()) { s.k.If(s.isChecking().Not(), work) }

func (s *system) countIteration() { s.iterations.Set(s.iterations.Get().Add(1)) }

// optionalDiagonal returns s.diagonal as an input of a pass, which reads as zeros if the launch gives none.
func (s *system) optionalDiagonal() vector { return s.diagonal.when(s.diagonal.given()) }
