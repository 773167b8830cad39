package main

import (
	"slices"
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestRunReachesTheTrueResidual(t *testing.T) {
	for _, side := range dt.Sizes([]int{smallSide}, 40) {
		var out strings.Builder
		x := dt.Must(run(dt.Stream(t), &out, side))(t)
		// The matrix is an M-matrix and b is positive, so the solution is too.
		if residual := newProblem(side).residual(x); residual <= tolerance && slices.Min(x) > 0 {
			continue
		}
		t.Errorf("side %d: the least element is %g after\n%s", side, slices.Min(x), &out)
	}
}
