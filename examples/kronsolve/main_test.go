package main

import (
	"io"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

func TestTheHostAcceptsOnlyTheSolution(t *testing.T) {
	s := dt.Stream(t)
	for _, n := range dt.Sizes([]int{smallOrder}, 33) {
		dt.Check(t, run(s, io.Discard, n))
	}
	a, b := dt.Must(linalg.Randn[float64](s, 1, 4, 2, 2))(t), dt.Must(linalg.Randn[float64](s, 2, 16))(t)
	dt.WantError(t, verify(s, io.Discard, a, b, b), "backward error")
}
