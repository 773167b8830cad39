package emu

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
)

// halfFormat is a float of 16 bits.
type halfFormat struct{ fractionBits, bias int }

var f16, bf16 = halfFormat{10, 15}, halfFormat{7, 127}

const halfSign = 1 << 15

func (f halfFormat) infinity() uint32 { return uint32(2*f.bias+1) << f.fractionBits }

// narrow returns the bits of the number that is nearest to x.
func (f halfFormat) narrow(x float32) uint32 {
	sign, magnitude := math.Float32bits(x)>>16&halfSign, min(math.Abs(float64(x)), 0x1p128)
	if math.IsNaN(magnitude) {
		return halfSign - 1
	}
	// The leading bit of the significand, and a carry out of it, add themselves to the exponent.
	exponent := max(math.Ilogb(magnitude), 1-f.bias)
	significand := uint32(math.RoundToEven(math.Ldexp(magnitude, f.fractionBits-exponent)))
	return sign | min(uint32(exponent+f.bias-1)<<f.fractionBits+significand, f.infinity())
}

// widen returns the number in the low half of a word.
func (f halfFormat) widen(word uint32) float64 {
	magnitude, x := word&(halfSign-1), math.Inf(1)
	if magnitude > f.infinity() {
		return math.NaN()
	} else if magnitude < f.infinity() {
		biased := max(magnitude>>f.fractionBits, 1)
		x = math.Ldexp(float64(magnitude-(biased-1)<<f.fractionBits), int(biased)-f.bias-f.fractionBits)
	}
	if word&halfSign != 0 {
		return -x
	}
	return x
}

// widenTF32 ignores the bits that tensor cores do.
func widenTF32(word uint32) float64 { return float64(math.Float32frombits(word >> 13 << 13)) }

// narrowAction converts between F32 and the formats of 16 bits.
func narrowAction(o operation) action {
	pack := func(f halfFormat) action {
		return scalar2(o, func(high, low float32) uint32 { return f.narrow(high)<<16 | f.narrow(low) })
	}
	switch o.Op {
	case ptx.OpPackF16:
		return pack(f16)
	case ptx.OpPackBF16:
		return pack(bf16)
	case ptx.OpUnpackF16:
		return scalar(o, func(word uint32) float32 { return float32(f16.widen(word)) })
	}
	return nil
}
