package main

import (
	"io"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

func TestFiltersAgreeWithTheHost(t *testing.T) {
	s := dt.Stream(t)
	for _, j := range dt.Sizes([]job{small}, full) {
		dt.Check(t, run(s, io.Discard, j))
	}
}

func TestTheHostRefusesOtherStates(t *testing.T) {
	s := dt.Stream(t)
	m, x := dt.Must(randomModel(s, small))(t), dt.Must(linalg.Randn[float64](s, 9, small.filters, states, 1))(t)
	dt.WantError(t, verify(s, io.Discard, m, x, m.f), "wrong")
}
