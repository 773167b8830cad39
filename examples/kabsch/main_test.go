package main

import (
	"io"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestRotationsAreProperAndTheBest(t *testing.T) {
	s := dt.Stream(t)
	for _, frames := range dt.Sizes([]int{smallFrames}, 10_000) {
		a := dt.Must(run(s, io.Discard, frames))(t)
		host := func(m matrix) []float64 { return dt.Convert[float64](dt.Must(device.Download(s, m))(t)) }
		rotations, p, rmsd := host(a.rotation), host(a.p), host(a.rmsd)
		for i := range frames {
			r := mat.NewDense(3, 3, rotations[9*i:][:9])
			var product mat.Dense
			if product.Mul(r.T(), r); !mat.EqualApprox(&product, mat.NewDiagDense(3, []float64{1, 1, 1}), 1e-5) || mat.Det(r) < 0 {
				t.Fatalf("frame %d got\n%v", i, mat.Formatted(r))
			}
			// The best that a rotation can do for a mirror image is to reflect its thinnest direction.
			want := 0.0
			if i%len(kindNames) == mirrored {
				var svd mat.SVD
				set := mat.NewDense(points, 3, p[i*points*3:][:points*3])
				var centred mat.Dense
				centred.Apply(func(_, j int, x float64) float64 { return x - mat.Sum(set.ColView(j))/points }, set)
				svd.Factorize(&centred, mat.SVDNone)
				want = 2 * svd.Values(nil)[2] / math.Sqrt(points)
			}
			if math.Abs(rmsd[i]-want) > 1e-5 {
				t.Fatalf("%s frame %d: RMSD %g, want %g", kindNames[i%len(kindNames)], i, rmsd[i], want)
			}
		}
	}
}
