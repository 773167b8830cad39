package main

import (
	"fmt"
	"image/color"
	"regexp"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// group is a line of the chart, with a dot for each row whose "op shape peer" matches.
type group struct{ label, pattern string }

// groups leaves out the peers that are no single call of a vendor's routine: a fill, a copy, and a loop over members.
// It has the real types on the card's own kernels.
var groups = []group{
	{"Trsv", `^trsv`},
	{"Trsm", `^trsm `},
	{"Gemm, Gemv", `^gem[mv][^@]* cublas`},
	{"Syrk, Trmm", `^(syrk|trmm).* cublas`},
	{"Getrf", `^getrf .* cusolver`},
	{"Getrf, batched", `^getrf .* cublas`},
	{"inverse", `^inverse .* cusolver`},
	{"inverse, batched", `^inverse .* cublas`},
	{"Potrf", `^potrf`},
	{"Geqrf", `^geqrf`},
	{"SVD, batched", `^svd.* gesvdjBatched$`},
	{"SVD beside gesvdj", `^svd.* gesvdj$`},
	{"SVD beside gesvdp", `^svd.* gesvdp$`},
	{"SVD beside gesvda", `^svd.* gesvda$`},
	{"Eigh", `^eigh.* Xsyevd$`},
	{"Eigh, batched", `^eigh.*Batched$`},
	{"sparse products", `^spm`},
	{"sparse solve", `^sptrsv `},
	{"sparse analysis", `^sptrsv-analysis`},
}

const least, most = 0.25, 32

var (
	colours  = [2]color.Color{color.NRGBA{0, 114, 178, 170}, color.NRGBA{213, 94, 0, 170}}
	gridLine = draw.LineStyle{Color: color.Gray{220}, Width: vg.Points(0.5)}
)

func drawChart(rows []row, file string) error {
	p := plot.New()
	p.Add(&plotter.Grid{Vertical: gridLine},
		&plotter.Line{XYs: plotter.XYs{{X: 1, Y: -0.5}, {X: 1, Y: float64(len(groups)) - 0.5}}, LineStyle: plotter.DefaultLineStyle})
	for dtype, name := range dtypes[:precisions] {
		dots := &plotter.Scatter{XYs: points(rows, dtype), GlyphStyle: draw.GlyphStyle{Color: colours[dtype], Radius: vg.Points(3), Shape: draw.CircleGlyph{}}}
		p.Add(dots)
		p.Legend.Add(name, dots)
	}

	var labels []string
	for _, g := range slices.Backward(groups) {
		labels = append(labels, g.label)
	}
	p.NominalY(labels...)
	var ticks plot.ConstantTicks
	for x := least; x <= most; x *= 2 {
		ticks = append(ticks, plot.Tick{Value: x, Label: fmt.Sprintf("%g×", x)})
	}
	ticks[len(ticks)-1].Label += " or more"
	p.X.Scale, p.X.Min, p.X.Max, p.X.Tick.Marker = plot.LogScale{}, least, most, ticks
	p.X.Label.Text = "speedup over cuBLAS, cuSOLVER or cuSPARSE; a dot for each shape"
	p.Legend.Top = true
	return save(p, 5.5*vg.Inch, file)
}

func save(p *plot.Plot, height vg.Length, file string) error {
	for _, style := range []*draw.TextStyle{&p.X.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle} {
		style.Font.Variant, style.Font.Size = "Sans", vg.Points(11)
	}
	return p.Save(8*vg.Inch, height, file)
}

// points puts the two precisions a little above and below their group's line.
func points(rows []row, dtype int) (xys plotter.XYs) {
	for i, g := range groups {
		pattern, y := regexp.MustCompile(g.pattern), float64(len(groups)-1-i)+0.16-0.32*float64(dtype)
		for _, r := range rows {
			if pattern.MatchString(r.String()) {
				xys = append(xys, plotter.XY{X: min(max(r.readings[dtype].speedup, least), most), Y: y})
			}
		}
	}
	return xys
}
