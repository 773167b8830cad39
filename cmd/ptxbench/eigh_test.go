package main

import (
	"io"
	"testing"

	"github.com/ptxla/ptxla/blas"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

func TestTheChecksOfEighTellRightFromWrong(t *testing.T) {
	const batch, n = 2, 6
	b := dt.Must(newBench(dt.Stream(t).Device(), io.Discard))(t)
	s, a := b.Stream, hermitian[float32, complex64](b, eighCase{op: eighClustered, batch: batch, n: n})
	w, v := matrix[float32](b, batch, n, 1), matrix[complex64](b, batch, n, n)
	dt.Check(t, lapack.Heev(s, blas.Upper, a, w, v, matrix[int32](b, batch)))
	pairs := func() (float64, error) {
		residual, orthogonality := eighErrors(b, a, w, v)
		return max(residual, orthogonality), b.Err()
	}
	values := valuesCheck(b, w, pairs)

	dt.Check(t, blas.Conj(s, v, v))
	if residual, _ := eighErrors(b, a, w, v); residual < dt.Threshold {
		t.Errorf("conjugated vectors have a residual of %v", residual)
	}
	dt.Check(t, blas.Scal(s, 1.001, v.Member(1).Col(2)))
	if _, orthogonality := eighErrors(b, a, w, v); orthogonality < dt.Threshold {
		t.Errorf("a long vector has an error of %v", orthogonality)
	}
	dt.WantSmall(t, "the right pairs and values", dt.Must(values())(t))
	if stale := dt.Must(values())(t); stale < dt.Threshold {
		t.Errorf("values that nothing has written have an error of %v", stale)
	}
}
