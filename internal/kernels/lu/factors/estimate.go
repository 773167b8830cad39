package factors

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Probe is a right-hand side with which [Estimate] looks for the largest column of A⁻¹.
type Probe string

// The probes. Signs is to be solved with Aᴴ. The others are to be solved with
// A, and have one 1-norm, so the size of each solution bounds ‖A⁻¹‖₁ from below.
const (
	Even        Probe = "even"        // all elements alike, to start with
	Signs       Probe = "signs"       // those of the last solution
	Peak        Probe = "peak"        // one element, where the last solution is largest
	Alternating Probe = "alternating" // a ramp of alternating signs, which catches what misleads the search
)

var probes = []Probe{Even, Signs, Peak, Alternating}

// Search lists the probes in the order in which they are tried. The host cannot see when the search has settled,
// so it has the most rounds that LAPACK would make. The last only takes in the solution before it, and needs none itself.
var Search = []Probe{Even, Signs, Peak, Signs, Peak, Signs, Peak, Signs, Peak, Alternating, Signs}

// probeMargin is how far above the subnormal numbers a probe and its solution are kept.
const probeMargin = 1 << 10

// Estimate is the work between two solves in Hager's estimate of the condition
// number, as Higham refined it. It takes in the last solution and writes the Next probe.
//
// A probe's 1-norm is the lesser of 1 and ‖A‖. The solution, and its products with
// A's elements, then stay below the condition number, and overflow only where that does.
// At the ends of the range the probe is larger, so that neither it nor the solution is lost.
type Estimate struct {
	DType ptx.Type
	Next  Probe
}

// Name implements [kernels.Variant].
func (Estimate) Name() string { return "rcond-step" }

// Write implements [kernels.Variant].
func (v Estimate) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("One step of the estimate of each member's reciprocal condition number.\nIt replaces the last solution with the probe \""+string(v.Next)+"\".", grid)
	g := declareGroup(k, class)
	x := g.vector("x", v.DType, "the last solution on entry, and the next right-hand side on return")
	norm := g.vector("anorm", v.DType.Real(), "the norm of A")(0).When(g.n.Gt(0)).Load(0).Convert(ptx.F64)
	estimator{g, v.DType, x, g.result("rcond", v.DType.Real(), "the least estimate so far"), norm, k.Const(ptx.F64, 1)}.step(v.Next)
}

// estimator is a group's view of a member's estimate.
type estimator struct {
	Group
	elem  ptx.Type
	x     Vector
	rcond builder.Ptr

	// The norm of A is the product of these two F64s, and so may be beyond that type's range.
	norm, normFactor builder.Value
}

// step takes in the last solution, and replaces it by the next probe.
func (e estimator) step(next Probe) {
	g, least := e.Group, probeMargin*e.elem.SmallestNormal()
	scale, n := e.norm.Mul(e.normFactor).Min(1).Max(e.norm.Mul(least).Mul(e.normFactor).Max(least)), g.n.Convert(ptx.F64)
	element := func(i builder.Value) builder.Value { return e.x(i).Load(0).Convert(e.elem.Double()) }
	size := func(i builder.Value) builder.Value { return element(i).Abs() }

	var probe func(i builder.Value) builder.Value
	switch next {
	case Even:
		e.rcond.Store(0, e.norm.IsNaN().Select(e.norm, 1).Convert(e.rcond.Elem()))
		probe = func(builder.Value) builder.Value { return scale.Div(n) }
	case Signs:
		lowerEstimate(g, e.rcond, e.norm.Div(scale).Mul(e.normFactor), size)
		probe = func(i builder.Value) builder.Value { return withSign(scale, element(i)) }
	case Peak:
		peak := findPeak(g, size)
		probe = func(i builder.Value) builder.Value { return i.Eq(peak).Select(scale, 0) }
	case Alternating:
		lowerEstimate(g, e.rcond, e.norm.Div(scale).Mul(e.normFactor), size)
		// The ramp from 1 to 2 adds up to 3n/2.
		unit, slope := scale.Div(n.Mul(1.5)), n.Sub(1).Max(1).Recip()
		probe = func(i builder.Value) builder.Value {
			return i.Convert(ptx.F64).MulAdd(slope, 1).Mul(i.And(1).Eq(0).Select(unit, unit.Neg()))
		}
	}
	g.k.Comment("Write the next probe.")
	g.each(func(i builder.Value) { e.x(i).Store(0, probe(i).Convert(e.elem)) })
}

// withSign returns the number of that magnitude which points the way x does, or is positive if x has no direction.
func withSign(magnitude, x builder.Value) builder.Value {
	if !x.Type().IsComplex() {
		return x.Lt(0).Select(magnitude.Neg(), magnitude)
	}
	size := x.Abs()
	return isOrdinary(size).Select(x.Div(size).Mul(magnitude), magnitude)
}

// lowerEstimate lowers rcond to what the last solution shows. One that is not
// finite shows a singular matrix, and an rcond that is NaN stays so.
func lowerEstimate(g Group, rcond builder.Ptr, normOverProbe builder.Value, size func(i builder.Value) builder.Value) {
	g.k.Comment("Take the 1-norm of the solution.")
	condition := g.reduce(ptx.F64, 0, tile.Add, size).Mul(normOverProbe)
	shown, known := isOrdinary(condition).Select(condition.Recip(), 0).Convert(rcond.Elem()), rcond.Load(0)
	rcond.Store(0, shown.Lt(known).Select(shown, known))
}

// findPeak gives every lane of the group the first index where size is greatest.
func findPeak(g Group, size func(i builder.Value) builder.Value) builder.Value {
	g.k.Comment("Find the largest element of the solution.")
	greatest, where := g.k.Var(ptx.F64, math.Inf(-1)), g.k.Var(ptx.S32, 0)
	g.each(func(i builder.Value) {
		v := size(i)
		where.Set(v.Gt(greatest).Select(i, where))
		greatest.Set(v.Max(greatest))
	})
	_, peak := g.ArgMax([]builder.Value{greatest.Get()}, []builder.Value{where.Get()})
	return peak
}

// Guard withdraws the estimates of [Estimate] that rest on a norm or a pivot that has overflowed.
type Guard struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Guard) Name() string { return "rcond-guard" }

// Write implements [kernels.Variant].
func (v Guard) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Sets rcond to NaN for each member whose norm or one of whose pivots is not finite.\n"+
		"It spares those whose first pivot is infinite, since no overflow can have made that.", grid)
	g := declareGroup(k, class)
	diagonal, norm := g.vector("diagonal", v.DType, "the diagonal of U"), g.result("anorm", v.DType.Real(), "the norm of A")
	rcond := g.result("rcond", v.DType.Real(), "the estimate")
	largest := g.reduce(v.DType.Real(), norm.Load(0), maxOrNaN, func(i builder.Value) builder.Value { return ieee.LargerPart(diagonal(i).Load(0)) })
	givenInfinite := ieee.LargerPart(diagonal(0).When(g.leads).Load(0)).Eq(math.Inf(1))
	rcond.When(ieee.IsFinite(largest).Or(givenInfinite).Not()).Store(0, math.NaN())
}
