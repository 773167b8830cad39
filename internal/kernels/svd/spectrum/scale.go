package spectrum

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// scaleResults is where scales go.
type scaleResults struct {
	k                   *builder.Kernel
	scales, roots, info builder.Ptr
	notFinite           builder.Value
}

func declareScaleResults(k *builder.Kernel, t ptx.Type, doc string) scaleResults {
	return scaleResults{
		k:         k,
		scales:    k.Ptr("scale", t, doc),
		roots:     k.Ptr("root", t, "receives their square roots"),
		info:      k.Ptr("info", ptx.S32, "one for each member; left alone if its magnitudes are finite"),
		notFinite: k.Param("not_finite", ptx.S32, "what info receives otherwise"),
	}
}

// rootExponent returns the exponent of the root of a magnitude's scale: a power of four that is a normal float, or 1 if it is not finite.
func rootExponent(magnitude builder.Value) builder.Value {
	return ieee.IsFinite(magnitude).Select(ieee.Exponent(magnitude).Max(1).Sub(magnitude.Type().ExponentBias()).Shr(1), 0)
}

func (r scaleResults) store(index, member, magnitude builder.Value) {
	root := ieee.Pow2(r.k, magnitude.Type(), rootExponent(magnitude))
	r.scales.Store(index, root.Mul(root))
	r.roots.Store(index, root)
	r.info.When(ieee.IsFinite(magnitude).Not()).Ordered(ptx.Relaxed, ptx.GPU).Store(member, r.notFinite)
}

// Scale finds exact scale factors for given magnitudes. Of a complex type it reads the real parts, and stores imaginary parts of 0.
type Scale struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Scale) Name() string { return "pinv-scale" }

// Write implements [kernels.Variant].
func (v Scale) Write(k *builder.Kernel, _ ptx.Class) {
	e := start(k, "Rounds magnitudes to powers of four that are normal floats.")
	out := declareScaleResults(k, v.DType, "the magnitudes, packed; receives the powers, or 1 for one that is not finite")
	out.store(e.index, e.member, out.scales.Load(e.index).Real())
}

// ScaleCopy finds the magnitudes for [Scale] itself, and divides by the scales too. A block has all the elements that share one.
type ScaleCopy struct{ DType ptx.Type }

// perThread is how many elements a thread of [ScaleCopy] loads at once.
const perThread = 4

// ScaleCopyFor plans count scales for each member, which is 1 or cols, unless passes over the whole batch are better.
func ScaleCopyFor(t ptx.Type, batch, rows, cols, count int, card tuning.Card) (plan kernels.Plan, ok bool) {
	const mostWarps = 32
	most, shared := tuning.Lstsq.For(card), rows*cols/max(count, 1)
	if shared == 0 || shared > most.BlockScales.Of(t) || batch*count*max(shared, perThread*builder.WarpSize) > most.ScaleElements.Of(t)*card.Multiprocessors {
		return plan, false
	}
	warps := min(kernels.CeilDiv(shared, perThread*builder.WarpSize), mostWarps)
	return kernels.NewPlan(ScaleCopy{t}, "batch", batch, "count", count, "width", cols/count, "elements", shared, "warps", warps), true
}

// Name implements [kernels.Variant].
func (ScaleCopy) Name() string { return "pinv-scale-copy" }

// Write implements [kernels.Variant].
func (v ScaleCopy) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Copies src to dst, and divides each band of its columns by a power of four near the band's largest element.",
		"batch * count x 1 x 1 blocks\nof 32 * warps threads\nwhere warps is from 1 to 32")
	block := tile.Block(k, class, 0)
	member, band := kernels.DivMod(k.BlockID(builder.X), k.Param("count", ptx.S32, "bands in a member"))
	width, elements := kernels.DeclareDivisor(k, "width", "columns in a band"), k.Param("elements", ptx.S32, "elements in a band")
	declare := func(name, doc string) tile.View {
		return tile.DeclareView(k, name, v.DType, doc).Member(member).From(0, band.Mul(width.Value.Convert(ptx.S32)))
	}
	src, dst := declare("src", "the matrix"), declare("dst", "receives its scaled copy")
	out := declareScaleResults(k, v.DType, "receives the powers, packed, or 1 for a band that is not finite")

	// each loads the thread's elements a few at a time, with zeros past the end.
	each := func(use func(values []builder.Value, places []builder.Ptr)) {
		k.For(block.Rank(), elements, block.Size().Mul(perThread), func(first builder.Value) {
			var values []builder.Value
			var places []builder.Ptr
			for turn := range perThread {
				index := block.Size().MulAdd(turn, first)
				i, j := width.Divide(index.Convert(ptx.U32))
				values = append(values, src.At(i, j).When(index.Lt(elements)).Load(0))
				places = append(places, dst.At(i, j).When(index.Lt(elements)))
			}
			use(values, places)
		})
	}
	word := k.Var(ptx.S32, 0)
	each(func(values []builder.Value, _ []builder.Ptr) {
		var parts []builder.Value
		for _, x := range values {
			parts = append(parts, x.Parts()...)
		}
		word.Set(ieee.TopWord(ieee.RoughMaxAbs(k, parts)).Max(word))
	})
	magnitude := ieee.FromTopWord(k, v.DType.Real(), block.Max(word.Get()))
	k.If(block.Rank().Eq(0), func() { out.store(k.BlockID(builder.X), member, magnitude) })
	factor := ieee.Pow2(k, v.DType.Real(), rootExponent(magnitude).Mul(-2))
	each(func(values []builder.Value, places []builder.Ptr) {
		for i, place := range places {
			place.Store(0, values[i].Mul(factor))
		}
	})
}
