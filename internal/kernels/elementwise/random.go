package elementwise

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// The random fills. Their operands are the coordinate position and dst, after the scalar seed.
const (
	Uniform Op = "uniform"
	Normal  Op = "normal"
)

func writeRandom(k *builder.Kernel, op Op, t ptx.Type) {
	l := newLoop(k, "Sets each element of dst to a "+string(op)+" random number, from Philox4x32-10 at the offset called position.")
	keyLow, keyHigh := k.Param("seed", ptx.U64, "the generator's key").Split()
	position := l.coordinate("position")
	l.assign(t, []*operand{position}, func(x []value) value {
		low, high := x[0].Split()
		zero := k.Const(ptx.U32, 0)
		if op == Uniform {
			return uniform(k, t, philox([4]value{low, high, zero, zero}, keyLow, keyHigh))
		}
		return normal(k, t, philox([4]value{low, high, k.Const(ptx.U32, 1), zero}, keyLow, keyHigh))
	})
}

// uniform makes each part of a number from two of the words.
func uniform(k *builder.Kernel, t ptx.Type, bits [4]value) value {
	re := unitInterval(k, t.Real(), bits[0], bits[1])
	if !t.IsComplex() {
		return re
	}
	return k.Complex(re, unitInterval(k, t.Real(), bits[2], bits[3]))
}

// normal is Box and Muller's transform. The radius takes 1 - u, which is never 0.
// Each part of a complex number has half of the variance.
func normal(k *builder.Kernel, t ptx.Type, bits [4]value) value {
	log := k.Const(t.Real(), 1).Sub(unitInterval(k, t.Real(), bits[0], bits[1])).Log()
	angle := func() value { return unitInterval(k, t.Real(), bits[2], bits[3]).Sub(0.5).Mul(2 * math.Pi) }
	if !t.IsComplex() {
		return log.Mul(-2).Sqrt().Mul(angle().Cos())
	}
	sin, cos := angle().Sincos()
	return k.Complex(cos, sin).Mul(log.Neg().Sqrt())
}

// philox encrypts a counter of four words by Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
func philox(x [4]value, keyLow, keyHigh value) [4]value {
	const (
		rounds                   = 10
		multiplier0, multiplier1 = uint32(0xD2511F53), uint32(0xCD9E8D57)
		keyStepLow, keyStepHigh  = uint32(0x9E3779B9), uint32(0xBB67AE85)
	)
	for range rounds {
		low0, high0 := x[0].MulAddWide(multiplier0, 0).Split()
		low1, high1 := x[2].MulAddWide(multiplier1, 0).Split()
		x = [4]value{high1.Xor(x[1]).Xor(keyLow), low1, high0.Xor(x[3]).Xor(keyHigh), low0}
		keyLow, keyHigh = keyLow.Add(keyStepLow), keyHigh.Add(keyStepHigh)
	}
	return x
}

// unitInterval makes a number in [0, 1) of as many leading bits as t holds exactly.
func unitInterval(k *builder.Kernel, t ptx.Type, leading, following value) value {
	digits, bits := t.FractionBits()+1, leading
	if t.IsDouble() {
		bits = k.Join(ptx.U64, following, leading)
	}
	return bits.Shr(8*t.Size() - digits).Convert(t).Mul(math.Ldexp(1, -digits))
}
