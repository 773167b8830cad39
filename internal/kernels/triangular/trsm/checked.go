package trsm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// CheckedSmall is [Small] for package linalg: it leaves B alone, and reports the members that fail.
type CheckedSmall struct {
	DType ptx.Type
	Size  int
}

// Checked plans a solve by [CheckedSmall], or reports that the order is too large for that.
func (p Problem) Checked() (_ kernels.Plan, ok bool) {
	if p.N > maxSmall(p.DType) {
		return kernels.Plan{}, false
	}
	return plan(CheckedSmall{p.DType, max(minSmall, kernels.CeilPow2(p.N))}, p), true
}

// Name implements [kernels.Variant].
func (CheckedSmall) Name() string { return "trsm-small-checked" }

// checks are the arguments that a checked kernel has besides the system.
type checks struct {
	failure.Triangle
	unit builder.Pred
	x    tile.View
}

// Write implements [kernels.Variant].
func (v CheckedSmall) Write(k *builder.Kernel, _ ptx.Class) {
	doc := fmt.Sprintf("Solves A X = alpha B for each member of a batch, and reports those whose lower\n"+
		"triangle is singular or not finite. It writes to x, and not to b. n is at most %d.", v.Size)
	sys := declareSystem(k, v.DType)
	c := checks{failure.DeclareTriangle(k), declareUnit(k), tile.DeclareView(k, "x", v.DType, "receives X")}
	Small{v.DType, kernels.NonUnit, v.Size}.write(k, doc, sys, &c)
}
