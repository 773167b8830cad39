package linalg_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

func TestSpectrumProperties(t *testing.T) {
	dt.Four(t, spectrumProperties[float32, float32]().Check, spectrumProperties[float64, float64]().Check,
		spectrumProperties[float32, complex64]().Check, spectrumProperties[float64, complex128]().Check)
}

func spectrumProperties[R linalg.Float, T dt.Number]() dt.Properties {
	return dt.Properties{"SVD": anySVD[R, T], "Norm": anyNorm[R, T], "Cond": anyCond[R, T], "Rank": anyRank[T], "Pinv": anyPinv[T], "QR": anyQR[T], "Lstsq": anyLstsq[T]}
}

// designed is a batch that was made from its SVD, so that the right answers are known.
type designed[T dt.Number] struct {
	batch, m, n int
	a           dt.Host[T] // not scaled, like the others
	pinv        dt.Host[T] // of the first rank values alone
	sigma       []float64  // of every member
	rank        int
	scale       dt.Scale
}

// design draws members whose first singular values fall from 1 towards ¼, and whose others, if any, are rest.
func design[T dt.Number](c *dt.Case, rest float64, scale dt.Scale) designed[T] {
	batch, m, n := c.Shape("a", 300/dt.Parts[T]())
	k := min(m, n)
	d := designed[T]{batch: batch, m: m, n: n, sigma: slices.Repeat([]float64{rest}, k), scale: scale}
	d.rank = min(k, dt.OneOf(c, "rank", k, c.Int("lower rank", 1, max(k, 1))))
	for i := range d.rank {
		d.sigma[i] = 1 - 0.75*float64(i)/float64(d.rank)
	}
	d.a, d.pinv = dt.Unset[T](dt.Shape{batch, m, n}), dt.Unset[T](dt.Shape{batch, n, m})
	inverses, seed := kernels.Unroll(d.rank, func(i int) float64 { return 1 / d.sigma[i] }), c.Seed("vectors")
	for member := range judged(d.a.Shape) {
		u, v := dt.Orthonormal[T](seed+uint64(2*member), m, k), dt.Orthonormal[T](seed+uint64(2*member+1), n, k)
		copy(d.a.Member(member), dt.FromDense[T](productOf(u, dt.DenseDiagonal[T](k, k, d.sigma), v.T())))
		copy(d.pinv.Member(member), dt.FromDense[T](productOf(v, dt.DenseDiagonal[T](k, k, inverses), u.T())))
	}
	return d
}

// designCutoff draws members, and a cut-off that lies well within the gap after their rank.
func designCutoff[T dt.Number](c *dt.Case) (designed[T], linalg.CutoffOption) {
	const small, gap = 1.0 / 64, 1.0 / 16
	scale := dt.DrawScale[T](c, "scale of a", 2)
	switch dt.OneOf(c, "cut-off", "default", "rtol", "atol") {
	case "rtol":
		return design[T](c, small, scale), linalg.Rtol(gap)
	case "atol":
		return design[T](c, small, dt.Scale{scale[0], scale[0]}), linalg.Atol(math.Ldexp(gap, scale[0]))
	}
	d := design[T](c, 0, scale)
	if d.rank < len(d.sigma) && max(d.m, d.n) < 8 { // the default is then as small as rounding
		return d, linalg.Rtol(gap)
	}
	return d, nil
}

func (d designed[T]) place(c *dt.Case) device.Matrix[T] {
	return dt.WholeInput(c, "a", d.a.Scaled(d.scale))
}

// tolerance is for a number that is as well determined as the largest singular value.
func (d designed[T]) tolerance() float64 {
	return dt.Threshold * float64(max(d.m, d.n)) * dt.Epsilon[T]()
}

// judged returns how many members have elements, which gonum insists on.
func judged(shape dt.Shape) int { return min(shape[0], shape.Len()) }

func dense[T dt.Number](h dt.Host[T], member int) *mat.Dense {
	return dt.Dense(h.Shape[1], h.Shape[2], h.Member(member))
}

func wantOrthonormalMembers[T dt.Number](c *dt.Case, what string, q dt.Host[T]) {
	for member := range judged(q.Shape) {
		wantOrthonormalColumns[T](c, what, dense(q, member))
	}
}

func wantLeftOut[T dt.Number](c *dt.Case, what string, m device.Matrix[T]) {
	if m != (device.Matrix[T]{}) {
		c.Fatalf("%s is %v, want the zero Matrix", what, m)
	}
}

// drawFull draws whether to ask for square orthogonal factors, unless the host would take long over them.
func (d designed[T]) drawFull(c *dt.Case) bool { return max(d.m, d.n) <= 100 && c.Bool("full") }

func anyQR[T dt.Number](c *dt.Case) {
	d := design[T](c, 0, dt.DrawScale[T](c, "scale", 1))
	inner, withoutQ, options := len(d.sigma), dt.OneOf(c, "without q", false, false, true), []linalg.QROption{}
	if d.drawFull(c) {
		inner, options = d.m, append(options, linalg.FullQ())
	}
	if withoutQ {
		options = append(options, linalg.WithoutQ())
	}
	left, right, err := linalg.QR(c.Stream, d.place(c), options...)
	r := result[T](c, dt.Shape{d.batch, inner, d.n})(right, err).Scaled(d.scale.Inverse())
	dt.WantClose(c, r.Data, dt.Tabulate(r.Shape, func(member, i, j int) T { return onlyIf(i <= j, r.At(member, i, j)) }).Data, 0)
	if withoutQ {
		wantLeftOut(c, "q", left)
		for member := range judged(d.a.Shape) {
			a, r := dense(d.a, member), dense(r, member)
			wantMatrix[T](c, "Rᴴ·R", productOf(r.T(), r), productOf(a.T(), a))
		}
		return
	}
	q := result[T](c, dt.Shape{d.batch, d.m, inner})(left, nil)
	wantOrthonormalMembers(c, "Q", q)
	for member := range judged(d.a.Shape) {
		wantMatrix[T](c, "Q·R", productOf(dense(q, member), dense(r, member)), dense(d.a, member))
	}
}

func anySVD[R linalg.Float, T dt.Number](c *dt.Case) {
	d := design[T](c, 0, dt.DrawScale[T](c, "scale", 1))
	k, sides := len(d.sigma), dt.OneOf(c, "vectors", "both", "both", "u", "vt", "none")
	options := []linalg.SVDOption{map[string]linalg.SVDOption{"u": linalg.WithoutVT(), "vt": linalg.WithoutU(), "none": linalg.ValuesOnly()}[sides]}
	uCols, vtRows := k, k
	if d.drawFull(c) {
		uCols, vtRows, options = d.m, d.n, append(options, linalg.FullVectors())
	}
	left, values, right, err := linalg.SVDOf[R](c.Stream, d.place(c), options...)
	sigma := result[R](c, dt.Shape{d.batch, k, 1})(values, err).Scaled(d.scale.Inverse())
	var u, v dt.Host[T]
	if sides == "both" || sides == "u" {
		u = result[T](c, dt.Shape{d.batch, d.m, uCols})(left, nil)
	} else {
		wantLeftOut(c, "u", left)
	}
	if sides == "both" || sides == "vt" {
		v = dt.ConjAll(result[T](c, dt.Shape{d.batch, vtRows, d.n})(right, nil).T())
	} else {
		wantLeftOut(c, "vt", right)
	}
	wantOrthonormalMembers(c, "U", u)
	wantOrthonormalMembers(c, "V", v)
	for member := range judged(d.a.Shape) {
		got := dt.Convert[float64](sigma.Member(member))
		dt.WantSmall(c, "sigma", dt.Threshold*floats.Distance(got, d.sigma, 2)/d.tolerance())
		if sides == "both" {
			product := productOf(dense(u, member), dt.DenseDiagonal[T](uCols, vtRows, got), dense(v, member).T())
			wantMatrix[T](c, "U·Σ·Vᴴ", product, dense(d.a, member))
		}
	}
}

func anyNorm[R linalg.Float, T dt.Number](c *dt.Case) {
	d := design[T](c, 0, dt.DrawScale[T](c, "scale", 1))
	each := func(norm float64) dt.Host[R] {
		return dt.Tabulate(dt.Shape{d.batch, 1, 1}, func(_, _, _ int) R { return R(norm) })
	}
	moduli := dt.Tabulate(d.a.Shape, func(member, i, j int) R { return R(dt.Abs(d.a.At(member, i, j))) })
	kind := dt.OneOf(c, "kind", linalg.Max, linalg.One, linalg.Inf, linalg.Frobenius, linalg.Spectral, linalg.Nuclear)
	want := map[linalg.NormKind]dt.Host[R]{
		linalg.Max: lutest.Norms(lapack.MaxAbs, moduli), linalg.One: lutest.Norms(lapack.MaxColumnSum, moduli), linalg.Inf: lutest.Norms(lapack.MaxRowSum, moduli),
		linalg.Frobenius: each(floats.Norm(d.sigma, 2)), linalg.Spectral: each(floats.Norm(d.sigma, math.Inf(1))), linalg.Nuclear: each(floats.Sum(d.sigma)),
	}[kind]
	dt.WantClose(c, dt.Must(linalg.NormOf[R](c.Stream, d.place(c), kind))(c), want.Scaled(d.scale).Data, d.tolerance())
}

func anyCond[R linalg.Float, T dt.Number](c *dt.Case) {
	d, want := design[T](c, 1.0/8, dt.DrawScale[T](c, "scale", 1)), math.Inf(1)
	if len(d.sigma) > 0 {
		want = d.sigma[0] / slices.Min(d.sigma)
	}
	dt.WantClose(c, dt.Must(linalg.CondOf[R](c.Stream, d.place(c)))(c), slices.Repeat([]R{R(want)}, d.batch), d.tolerance())
}

func anyRank[T dt.Number](c *dt.Case) {
	d, cutoff := designCutoff[T](c)
	wantRanks(c, slices.Repeat([]int{d.rank}, d.batch)...)(linalg.Rank(c.Stream, d.place(c), cutoff))
}

func anyPinv[T dt.Number](c *dt.Case) {
	d, cutoff := designCutoff[T](c)
	pinv := result[T](c, d.pinv.Shape)(linalg.Pinv(c.Stream, d.place(c), cutoff)).Scaled(d.scale)
	for member := range judged(pinv.Shape) {
		wantMatrix[T](c, "pinv", dense(pinv, member), dense(d.pinv, member))
	}
}

func anyLstsq[T dt.Number](c *dt.Case) {
	d, cutoff := designCutoff[T](c)
	b, scale := dt.Values[T](c, "b", dt.Shape{d.batch, d.m, c.Size("columns", 20)}), dt.DrawScale[T](c, "scale of b", 2)
	matrix, rhs := inputPair(c, d.a.Scaled(d.scale), b.Scaled(scale))
	x := result[T](c, dt.Shape{d.batch, d.n, b.Shape[2]})(linalg.Lstsq(c.Stream, matrix, rhs, cutoff)).Scaled(d.scale.Times(scale.Inverse()))
	if d.m == 0 {
		dt.WantClose(c, x.Data, make([]T, len(x.Data)), 0)
		return
	}
	for member := range judged(x.Shape) {
		// Judged by the sizes of the factors, since B may be nearly outside the range of A.
		pinv, b, miss := dense(d.pinv, member), dense(b, member), dense(x, member)
		miss.Sub(miss, productOf(pinv, b))
		dt.WantSmall(c, "x", dt.Threshold*miss.Norm(2)/pinv.Norm(2)/b.Norm(2)/d.tolerance())
	}
}
