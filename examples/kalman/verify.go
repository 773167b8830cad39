package main

import (
	"cmp"
	"fmt"
	"io"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
)

// verify runs some of the filters again on the host.
func verify(s *device.Stream, out io.Writer, m model, xs, ps matrix) (err error) {
	const samples, tolerance = 20, 1e-10
	download := func(a matrix) *mat.Dense {
		data, downloadErr := device.Download(s, a)
		if err = cmp.Or(err, downloadErr); err != nil {
			return nil
		}
		return mat.NewDense(a.Rows(), a.Cols(), data)
	}
	h, q, r, worst := download(m.h), download(m.q), download(m.r), 0.0
	for sample := range samples {
		i := sample * (xs.Batch() - 1) / (samples - 1)
		f, z, x, p := download(m.f.Member(i)), download(m.z.Member(i)), download(m.x0), download(m.p0)
		gotX, gotP := download(xs.Member(i)), download(ps.Member(i))
		for t := 0; t < m.z.Rows() && err == nil; t++ {
			err = step(f, h, q, r, z.RowView(t), x, p)
		}
		if err != nil {
			return err
		}
		worst = max(worst, distance(gotX, x), distance(gotP, p))
	}
	fmt.Fprintf(out, "  largest relative error of %d filters, by the host: %.1e\n", samples, worst)
	if worst <= tolerance {
		return nil
	}
	return fmt.Errorf("the filters are wrong by %.1e", worst)
}

// step updates x and p.
func step(f, h, q, r *mat.Dense, z mat.Vector, x, p *mat.Dense) error {
	x.Copy(product(f, x))
	p.Add(product(f, p, f.T()), q)
	var covariance, gainT, innovation mat.Dense
	covariance.Add(product(h, p, h.T()), r)
	if err := gainT.Solve(&covariance, product(h, p)); err != nil {
		return err
	}
	innovation.Sub(z, product(h, x))
	x.Add(x, product(gainT.T(), &innovation))
	p.Sub(p, product(gainT.T(), h, p))
	return nil
}

func product(factors ...mat.Matrix) *mat.Dense {
	var result mat.Dense
	result.Product(factors...)
	return &result
}

func distance(got, want *mat.Dense) float64 {
	var difference mat.Dense
	difference.Sub(got, want)
	return mat.Norm(&difference, 2) / mat.Norm(want, 2)
}
