package main

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

func TestTheCheckOfAnSVDTellsVFromItsConjugate(t *testing.T) {
	d := device.Emulate(ptx.SM90)
	defer d.Close()
	b := &bench{Scratch: launch.Scratch{Stream: d.Stream()}}
	a := matrix[complex64](b, 2, 4, 3)
	f := factors[float32, complex64]{u: matrix[complex64](b, 2, 4, 3), v: matrix[complex64](b, 2, 3, 3), sigma: matrix[float32](b, 2, 3, 1)}
	grade(b, a)
	b.Do(func() error {
		return lapack.GesvjOf(b.Stream, lapack.ThinVectors, lapack.ThinVectors, a, f.sigma, f.u, f.v.T(), f.info)
	})
	residual, u, v := svdErrors(b, a, f)
	f.v = conjugate(b, f.v)
	wrong, _, _ := svdErrors(b, a, f)
	if b.Err() != nil || max(residual, u, v) >= 30 || wrong < 30 {
		t.Errorf("scaled errors %g, %g and %g, and a residual of %g for the conjugate: %v", residual, u, v, wrong, b.Err())
	}
}
