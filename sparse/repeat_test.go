package sparse

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestILU0AndSpMVRepeatTheirBits(t *testing.T) {
	t.Parallel()
	s, side, runs := stream(t), 9, 3
	if dt.Large() {
		side, runs = 60, 100
	}
	n := side * side
	a := put[float32](t, s, grid(side, side).withUpper(arrow(n)), n)
	p, x := planFor(t, s, plainLower, a), dt.Must(device.Upload(s, dt.Random[float32](1, n)))(t)
	y, info := dt.Must(device.New[float32](s, 2, n, 1))(t), dt.Must(device.New[int32](s, 1))(t)
	var first []float32
	for range runs {
		factors := dt.Must(a.Clone(s))(t)
		dt.Check(t, errors.Join(ILU0(s, p, factors, info), SpMV(s, NoTrans, 1, factors, x, 0, y.Member(0)), SpMV(s, Trans, 1, factors, x, 0, y.Member(1))))
		got := slices.Concat(dt.Must(device.Download(s, factors.Values()))(t), dt.Must(device.Download(s, y))(t))
		if first == nil {
			first = got
		}
		dt.WantClose(t, got, first, 0)
		dt.Check(t, factors.Free())
	}
	if slices.ContainsFunc(first, func(v float32) bool { return math.IsNaN(float64(v)) }) {
		t.Error("a NaN hides differences")
	}
}
