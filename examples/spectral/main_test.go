package main

import (
	"io"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestTheRingsAreSeparated(t *testing.T) {
	for _, n := range dt.Sizes([]int{smallCount}, fullCount) {
		dt.Check(t, run(dt.Stream(t), io.Discard, n))
	}
}

func TestTheHostRefusesOtherPairs(t *testing.T) {
	dt.WantError(t, verify(io.Discard, []point{{}, {length}}, []float64{0.25, 1}, []float64{1, 0, 0, 1}), "wrong")
}
