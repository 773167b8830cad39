package builder

import (
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/ptx"
)

// MMA returns A·B + C in F64 on the tensor cores, for matrices spread over a
// whole warp. With g = lane/4 and q = lane%4, a lane holds
//
//	a[i] = A[g + 8·(i%2), q + 4·(i/2)]
//	b[i] = B[q + 4·i, g]
//	c[i] = C[g + 8·(i/2), 2·q + i%2]
//
// The lengths choose the shape m×n×k: 1, 1, 2 for 8×8×4 (sm_80); and 2, 1, 4 or
// 4, 2, 4 or 8, 4, 4 for 16×8×4, 16×8×8 and 16×8×16 (sm_90).
func (k *Kernel) MMA(a, b, c []Value) []Value {
	op, ok := mmaShapes[[3]int{len(a), len(b), len(c)}]
	if !ok {
		k.Fail("MMA has no shape with fragments of %d, %d and %d values", len(a), len(b), len(c))
		return c
	}
	return k.mma(op, ptx.F64, a, b, c)
}

func (k *Kernel) mma(op ptx.Op, t ptx.Type, a, b, c []Value) []Value {
	in := ptx.Instr{Op: op, Type: t}
	for _, v := range slices.Concat(a, b, c) {
		in.Src = append(in.Src, k.use(v))
	}
	return k.compute(in, slices.Repeat([]ptx.Type{t}, len(c))...)
}

var mmaShapes = map[[3]int]ptx.Op{
	{1, 1, 2}: ptx.OpMMA8x8x4,
	{2, 1, 4}: ptx.OpMMA16x8x4,
	{4, 2, 4}: ptx.OpMMA16x8x8,
	{8, 4, 4}: ptx.OpMMA16x8x16,
}

// Format is a narrow kind of float that tensor cores multiply. Such numbers have no
// arithmetic of their own: they are held in U32 words, which [Kernel.Pack] makes from F32s.
type Format uint8

// The formats.
const (
	F16  Format = iota + 1 // two a word, with 11 significant bits and magnitudes up to 65504
	BF16                   // two a word, with 8 significant bits and the range of F32; it needs sm_80
	TF32                   // one a word, with 11 significant bits and the range of F32; it needs sm_80
)

// String returns the PTX name of f, such as "bf16".
func (f Format) String() string {
	if f < F16 || f > TF32 {
		return fmt.Sprintf("Format(%d)", uint8(f))
	}
	return [...]string{F16: "f16", BF16: "bf16", TF32: "tf32"}[f]
}

// PerWord returns how many numbers of the format a word holds.
func (f Format) PerWord() int {
	if f == TF32 {
		return 1
	}
	return 2
}

// tf32Unused is the bits of an F32 that TF32 lacks.
const tf32Unused = 1<<13 - 1

// Pack rounds F32 values to the nearest numbers of a format, and returns them in U32
// words, with the first of a pair in the low half. A tie goes to the even number, but
// in TF32 away from zero. What is too large becomes infinite.
func (k *Kernel) Pack(format Format, values ...Value) []Value {
	if len(values)%format.PerWord() != 0 {
		k.Fail("Pack takes an even number of values for %v, not %d", format, len(values))
	}
	k.checkFormat("Pack", format, values, ptx.F32)
	words := make([]Value, (len(values)+format.PerWord()-1)/format.PerWord())
	for i := range words {
		if format == TF32 {
			words[i] = roundToTF32(values[i])
			continue
		}
		op := ptx.OpPackF16
		if format == BF16 {
			op = ptx.OpPackBF16
		}
		words[i] = k.op(op, ptx.U32, ptx.U32, k.use(values[min(2*i+1, len(values)-1)]), k.use(values[2*i]))
	}
	return words
}

// roundToTF32 gives a NaN a payload first, since its own may lie in the bits that go.
func roundToTF32(v Value) Value {
	const nan = 1<<31 - 1
	return v.IsNaN().Select(nan, v.Bitcast(ptx.U32).Add(tf32Unused/2+1)).And(^uint32(tf32Unused))
}

// Unpack returns the numbers in U32 words of a format as F32s, in the order of [Kernel.Pack]. It is exact.
func (k *Kernel) Unpack(format Format, words ...Value) (values []Value) {
	k.checkFormat("Unpack", format, words, ptx.U32)
	for _, word := range words {
		switch format {
		case TF32:
			values = append(values, word.And(^uint32(tf32Unused)).Bitcast(ptx.F32))
		case BF16:
			values = append(values, word.Shl(16).Bitcast(ptx.F32), word.And(uint32(0xffff0000)).Bitcast(ptx.F32))
		default:
			for _, half := range []Value{word, word.Shr(16)} {
				values = append(values, k.op(ptx.OpUnpackF16, ptx.F32, ptx.F32, k.use(half)))
			}
		}
	}
	return values
}

// checkFormat records a mistake unless the format is known and all values have type t.
func (k *Kernel) checkFormat(function string, format Format, values []Value, t ptx.Type) {
	if format < F16 || format > TF32 {
		k.Fail("%s takes the format F16, BF16 or TF32, not %v", function, format)
	}
	for _, v := range values {
		if v.Type() != t {
			k.Fail("%s takes values of type %v, not %v", function, t, v.Type())
		}
	}
}

// MixedMMA is [Kernel.MMA] for factors of a narrow format, with C and the result in F32.
// a and b are words from [Kernel.Pack]. With n = format.PerWord(), number e of a lane's word is
//
//	a[i], e = A[g + 8·(i%2), n·(q + 4·(i/2)) + e]
//	b[i], e = B[n·(q + 4·i) + e, g]
//	c[i]    = C[g + 8·(i/2), 2·q + i%2]
//
// The lengths choose the shape: 2, 1, 4 for 16×8×4n, and 4, 2, 4 for 16×8×8n. All need sm_80 but
// for the smaller in F16. The products are exact. How they are added and rounded differs between devices.
func (k *Kernel) MixedMMA(format Format, a, b, c []Value) []Value {
	k.checkFormat("MixedMMA", format, slices.Concat(a, b), ptx.U32)
	op, ok := mixedShapes[mixedShape{format, len(a), len(b)}]
	if !ok || len(c) != 4 {
		k.Fail("MixedMMA has no shape with fragments of %d words, %d words and %d values", len(a), len(b), len(c))
		return c
	}
	return k.mma(op, ptx.F32, a, b, c)
}

type mixedShape struct {
	format Format
	a, b   int
}

var mixedShapes = map[mixedShape]ptx.Op{
	{F16, 2, 1}: ptx.OpMMAF16K8, {F16, 4, 2}: ptx.OpMMAF16K16,
	{BF16, 2, 1}: ptx.OpMMABF16K8, {BF16, 4, 2}: ptx.OpMMABF16K16,
	{TF32, 2, 1}: ptx.OpMMATF32K4, {TF32, 4, 2}: ptx.OpMMATF32K8,
}
