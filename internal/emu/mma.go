package emu

import (
	"math"
	"math/bits"
)

func (w *warp) needAllLanes(mask uint32) {
	if mask != allLanes {
		w.fail(bits.TrailingZeros32(mask), "mma needs all 32 lanes, and has %#08x", mask)
	}
}

// mmaAction follows the layout of fragments that builder.Kernel.MMA documents.
func mmaAction(o operation) action {
	halves := len(o.dst) / 2 // of 8 rows each
	quarters := (len(o.src) - len(o.dst)) / (halves + 1)
	a, b, c := o.src[:halves*quarters], o.src[halves*quarters:][:quarters], o.src[len(o.src)-len(o.dst):]
	return func(w *warp, mask uint32) {
		w.needAllLanes(mask)
		var result [4][warpSize]float64
		for i := range c {
			sums := &result[i]
			*sums = *lanesOf[float64](w, c[i])
			for quarter := range quarters {
				rows, columns := lanesOf[float64](w, a[quarter*halves+i/2]), lanesOf[float64](w, b[quarter])
				for lane, sum := range sums {
					row, column := (*[4]float64)(rows[lane&^3:]), (*[4]float64)(columns[4*(lane%4*2+i%2):])
					sum = math.FMA(row[1], column[1], math.FMA(row[0], column[0], sum))
					sums[lane] = math.FMA(row[3], column[3], math.FMA(row[2], column[2], sum))
				}
			}
		}
		for i, dst := range o.dst {
			*lanesOf[float64](w, dst) = result[i]
		}
	}
}

// mixedMMAAction follows builder.Kernel.MixedMMA, for numbers that take the given bits of a word.
// It adds in float64 and rounds once, which is a little more accurate than a GPU.
func mixedMMAAction(o operation, width int, widen func(uint32) float64) action {
	words := (len(o.src) - len(o.dst)) / 3
	a, b, c := o.src[:2*words], o.src[2*words:3*words], o.src[3*words:]
	return func(w *warp, mask uint32) {
		w.needAllLanes(mask)
		// Four lanes in a row hold a line of A or of B.
		unpack := func(line *[16]float64, fragment slot, word, group int) {
			for q, packed := range lanesOf[uint32](w, fragment)[4*group:][:4] {
				for e := range 32 / width {
					line[(4*word+q)*2+e] = widen(packed >> (e * width))
				}
			}
		}
		var rows [16][16]float64
		var columns [8][16]float64
		for g := range columns {
			for word := range words {
				unpack(&rows[g], a[2*word], word, g)
				unpack(&rows[g+8], a[2*word+1], word, g)
				unpack(&columns[g], b[word], word, g)
			}
		}
		var result [4][warpSize]float32
		for i := range result {
			for lane, start := range lanesOf[float32](w, c[i]) {
				sum, column := float64(start), &columns[lane%4*2+i%2]
				for j, x := range &rows[lane/4+i/2*8] {
					sum += x * column[j]
				}
				result[i][lane] = float32(sum)
			}
		}
		for i, dst := range o.dst {
			*lanesOf[float32](w, dst) = result[i]
		}
	}
}
