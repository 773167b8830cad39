package main

import (
	"io"
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestFactorsRebuildTheTensor(t *testing.T) {
	s := dt.Stream(t)
	for _, n := range dt.Sizes([]size{small}, size{100, 10}) {
		m := dt.Must(run(s, io.Discard, n))(t)
		host := func(m matrix) []float64 { return dt.Convert[float64](dt.Must(device.Download(s, m))(t)) }
		a, b, c := host(m.a), host(m.b), host(m.c)
		var misfit, norm float64
		for at, x := range host(m.tensor) {
			i, j, k, rest := at/n.side/n.side, at/n.side%n.side, at%n.side, x
			for r := range n.rank {
				rest -= a[i*n.rank+r] * b[j*n.rank+r] * c[k*n.rank+r]
			}
			misfit, norm = misfit+rest*rest, norm+x*x
		}
		if relative := math.Sqrt(misfit / norm); relative > 1.01*tolerance || math.IsNaN(relative) {
			t.Errorf("%+v: the relative error is %g", n, relative)
		}
	}
}
