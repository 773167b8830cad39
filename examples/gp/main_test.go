package main

import (
	"errors"
	"io"
	"testing"

	"github.com/ptxla/ptxla/examples/gp/rbf"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

func TestLikelihoodAgreesWithTheHost(t *testing.T) {
	for _, points := range dt.Sizes([]int{40}, 1000) {
		dt.Check(t, run(dt.Stream(t), io.Discard, points))
	}
}

func TestWrongAnswersAreErrors(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(linalg.Randn[float64](s, 1, 5, dimensions))(t)
	dt.WantError(t, verify(s, io.Discard, x, x.Col(0), 0), "another likelihood")
	if _, err := rbf.LogLikelihood(s, x, x.Col(0), length, -2); !errors.Is(err, linalg.ErrNotPositiveDefinite) {
		t.Errorf("negative noise gives %v", err)
	}
}
