package main

import (
	"io"
	"testing"

	"github.com/ptxla/ptxla/examples/cpals/als"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestFactorsRebuildTheTensor(t *testing.T) {
	s := dt.Stream(t)
	for _, j := range dt.Sizes([]job{smallFit, {[]int{9, 7}, 2, 0}}, job{[]int{100, 100, 100}, 10, 0}, job{[]int{12, 11, 10, 9, 8}, 4, 0}) {
		dt.Check(t, run[float32](s, io.Discard, j))
	}
	dt.Check(t, run[float64](s, io.Discard, smallSweeps))
}

func TestTheHostRefusesOtherFactors(t *testing.T) {
	s := dt.Stream(t)
	tensor := dt.Must(als.Tensor(s, randomFactors[float64](s, smallSweeps, 1)))(t)
	dt.WantError(t, verify(s, io.Discard, tensor, randomFactors[float64](s, smallSweeps, 9), false), "wrong")
}
