package tuning

import "github.com/ptxla/ptxla/ptx"

// Table has a routine's numbers for each class of card. A class that has none of
// its own, because nothing was measured on it, goes by the H100's.
type Table[T any] struct {
	H100 *T // float64 tensor cores, from sm_90 on
	A100 *T // those of sm_80
	FMA  *T // no fast float64, so products take fused multiply-adds
}

// For returns the numbers for a card. They must not be changed.
func (t *Table[T]) For(card Card) *T {
	switch {
	case !card.HasFloat64MMA() && t.FMA != nil:
		return t.FMA
	case card.HasFloat64MMA() && card.Target < ptx.SM90 && t.A100 != nil:
		return t.A100
	}
	return t.H100
}

// Row is a number for each element type: float32, float64, complex64 and complex128.
// Where a routine has no complex kernels, those columns repeat float64's. Integers go by float32's.
type Row [4]int

// Of returns the number for t.
func (r *Row) Of(t ptx.Type) int {
	column := 0
	if t.IsDouble() {
		column = 1
	}
	if t.IsComplex() {
		column += 2
	}
	return r[column]
}
