package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var jobLabels = map[string]string{
	"job-gp":        "Gaussian process, 8000 points",
	"job-kalman":    "100,000 Kalman filters, 100 steps",
	"job-mmse":      "MMSE detection, 100,000 channels",
	"job-spectral":  "spectral embedding, 4000 points",
	"job-cg":        "conjugate gradients",
	"job-kronsolve": "Kronecker solve, 64⁴ unknowns",
	"job-cpals":     "CP-ALS, 64⁴ tensor, 20 sweeps",
}

// drawJobs gives each job a line, from PyTorch's time to ours.
func drawJobs(calls []call, file string) error {
	jobs := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return !strings.HasPrefix(c.op, "job-") || c.pytorch == 0 })
	if len(jobs) == 0 {
		return errors.New("no job has a time of PyTorch's")
	}
	slices.SortFunc(jobs, func(a, b call) int { return cmp.Compare(a.pytorch/a.ms, b.pytorch/b.ms) })

	p := plot.New()
	p.Add(&plotter.Grid{Vertical: gridLine})
	var labels []string
	var sides [2]plotter.XYs
	for i, job := range jobs {
		ends := plotter.XYs{{X: job.ms, Y: float64(i)}, {X: job.pytorch, Y: float64(i)}}
		p.Add(&plotter.Line{XYs: ends, LineStyle: plotter.DefaultLineStyle})
		sides[0], sides[1] = append(sides[0], ends[0]), append(sides[1], ends[1])
		labels = append(labels, fmt.Sprintf("%s: %s×", cmp.Or(jobLabels[job.op], job.op), threeDigits(job.pytorch/job.ms)))
	}
	for side, name := range []string{"ptxla", "PyTorch"} {
		dots := &plotter.Scatter{XYs: sides[side], GlyphStyle: draw.GlyphStyle{Color: colours[side], Radius: vg.Points(5), Shape: draw.CircleGlyph{}}}
		p.Add(dots)
		p.Legend.Add(name, dots)
	}
	p.NominalY(labels...)
	var ticks plot.ConstantTicks
	for _, ms := range []float64{0.1, 1, 10, 100, 1000} {
		ticks = append(ticks, plot.Tick{Value: ms, Label: fmt.Sprint(ms)})
	}
	p.X.Scale, p.X.Min, p.X.Max, p.X.Tick.Marker = plot.LogScale{}, 0.1, 1000, ticks
	p.Y.Min, p.Y.Max = -0.5, float64(len(jobs))-0.5
	p.X.Label.Text = "milliseconds for the whole job on an H100"
	return save(p, 3*vg.Inch, file)
}
