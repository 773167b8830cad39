package devicetest

import (
	"math"
	"math/bits"
	"slices"

	"pgregory.net/rapid"

	"github.com/ptxla/ptxla/device"
)

var coin = rapid.Bool()

// below draws evenly from [0, n), and shrinks towards 0. Rapid's own ranges
// favour small numbers so much that a short run would seldom fill a tile.
func below(r *rapid.T, n int) int {
	fraction, digits := 0, bits.Len(uint(n))+3
	for range digits {
		if fraction *= 2; coin.Draw(r, "") {
			fraction++
		}
	}
	return fraction * n >> digits
}

func among[V any](r *rapid.T, choices ...V) V { return choices[below(r, len(choices))] }

// draw makes a value that a failure's log shows under its name.
func draw[V any](c *Case, name string, from func(*rapid.T) V) V {
	c.Helper()
	return rapid.Custom(from).Draw(c.draws, name)
}

// OneOf draws one of the choices, the simplest of which should come first.
func OneOf[V any](c *Case, name string, choices ...V) V {
	c.Helper()
	return draw(c, name, func(r *rapid.T) V { return among(r, choices...) })
}

// Bool draws true or false.
func (c *Case) Bool(name string) bool {
	c.Helper()
	return coin.Draw(c.draws, name)
}

// Int draws evenly from least to most, both included.
func (c *Case) Int(name string, least, most int) int {
	c.Helper()
	return draw(c, name, func(r *rapid.T) int { return least + below(r, most-least+1) })
}

// size draws a size up to most: seldom 0 or 1, and mostly beside or at the edge
// of a tile, which is a power of two or three times one.
func size(r *rapid.T, most int) int {
	most = max(most, 1)
	switch kind := below(r, 24); {
	case kind == 0:
		return 0
	case kind < 3:
		return 1
	case kind < 9:
		return 1 + below(r, most)
	}
	edges := []int{2}
	for edge := 4; edge-1 <= most; edge += 1 << (bits.Len(uint(edge)) - 2) {
		edges = append(edges, edge)
	}
	larger := max(below(r, len(edges)), below(r, len(edges)))
	return min(most, edges[larger]+among(r, -1, 0, 1))
}

// room turns a limit on elements that suits the emulator into this device's.
func room(elements int) int {
	if Large() {
		return 4 * elements
	}
	return elements
}

// Size draws a size whose product with the others is within the given number of
// elements, or within several times that if [Large].
func (c *Case) Size(name string, elements int, others ...int) int {
	c.Helper()
	most := room(elements)
	for _, other := range others {
		most /= max(other, 1)
	}
	return draw(c, name, func(r *rapid.T) int { return size(r, most) })
}

// batchOf draws how many members of the given size there are: as a rule a few, at times all that fit.
func batchOf(r *rapid.T, elements, each int) int {
	if below(r, 3) < 2 {
		return among(r, 1, 1, 2, 3)
	}
	return size(r, room(elements)/max(each, 16))
}

// side draws the rows or columns of a square that has at most the given number of elements.
func side(r *rapid.T, elements int) int { return size(r, int(math.Sqrt(float64(room(elements))))) }

// Shape draws a batch of squarish, tall or wide members, under a limit like that of [Case.Size].
func (c *Case) Shape(name string, elements int) (batch, rows, cols int) {
	c.Helper()
	shape := draw(c, name, func(r *rapid.T) Shape {
		rows, cols := side(r, elements), side(r, elements)
		switch below(r, 6) {
		case 3, 4:
			rows = size(r, room(elements)/max(cols, 4))
		case 5:
			cols = size(r, room(elements)/max(rows, 4))
		}
		return Shape{batchOf(r, elements, rows*cols), rows, cols}
	})
	return shape[0], shape[1], shape[2]
}

// Square is [Case.Shape] for n×n members.
func (c *Case) Square(name string, elements int) (batch, n int) {
	c.Helper()
	shape := draw(c, name, func(r *rapid.T) Shape {
		n := side(r, elements)
		return Shape{batchOf(r, elements, n*n), n, n}
	})
	return shape[0], shape[1]
}

// Layout draws any order of the axes, with or without padding, alignment, a unit stride and negative ones.
func (c *Case) Layout(name string) Layout {
	c.Helper()
	return draw(c, name, func(r *rapid.T) Layout {
		l := Layout{columnMajor: coin.Draw(r, ""), finite: coin.Draw(r, "")}
		if below(r, 5) == 0 {
			return l
		}
		l.interleaved, l.aligned = among(r, 0, 0, 0, 0, 1, 2), coin.Draw(r, "")
		l.offset = among(r, 0, 0, longestVector, 1, 2, 3)
		l.gaps = [3]int{among(r, 0, 0, 0, 0, 0, 0, 1, 2), among(r, 0, 0, 1, 2, 5), among(r, 0, 0, 1, 2, 5)}
		for axis := range l.reversed {
			l.reversed[axis] = below(r, 6) == 5
		}
		return l
	})
}

// DrawScale draws a scale, often an extreme one, of which that many can be multiplied together.
// Their product leaves a factor of 2²⁶ to either end of T's normal range, for sums and small elements.
func DrawScale[T Number](c *Case, name string, factors int) Scale {
	c.Helper()
	reach := (device.TypeOf[T]().ExponentBias() - 1 - 26) / factors
	return draw(c, name, func(r *rapid.T) Scale {
		exponent := func() int { return among(r, 0, reach, -reach, below(r, 2*reach+1)-reach) }
		even := exponent()
		return Scale{even, among(r, even, even, even, exponent())}
	})
}

// Seed draws a seed for bulk data, which would be slow to draw element by element.
func (c *Case) Seed(name string) uint64 {
	c.Helper()
	return uint64(c.Int(name+" seed", 0, 1<<20))
}

// Values draws elements evenly from [-1, 1). At times all members are alike, so that [Input] can share one.
func Values[T Number](c *Case, name string, shape Shape) Host[T] {
	c.Helper()
	if shape[0] > 1 && OneOf(c, name+" repeats a member", false, false, true) {
		return Host[T]{shape, slices.Repeat(Random[T](c.Seed(name), shape[1]*shape[2]), shape[0])}
	}
	return Host[T]{shape, Random[T](c.Seed(name), shape.Len())}
}

// Integers is [Values] for the whole numbers from least to most, whose sums are exact in any order.
func Integers[T device.Scalar](c *Case, name string, shape Shape, least, most int) Host[T] {
	c.Helper()
	whole := Host[T]{shape, make([]T, shape.Len())}
	round := func(v float64) int64 { return int64(least + int((v+1)/2*float64(most-least+1))) }
	if IsComplex[T]() {
		for i, z := range Values[complex128](c, name, shape).Data {
			whole.Data[i] = fromReal[T](round(real(z)), round(imag(z)))
		}
		return whole
	}
	for i, v := range Values[float64](c, name, shape).Data {
		whole.Data[i] = As[T](round(v))
	}
	return whole
}

// Degenerate is [Values] half of the time. Otherwise it has few different
// elements, which makes for ties and for zero and repeated rows and columns.
func Degenerate[T Number](c *Case, name string, shape Shape) Host[T] {
	c.Helper()
	if !c.Bool(name + " is degenerate") {
		return Values[T](c, name, shape)
	}
	period := func(axis string, size int) int {
		return OneOf(c, name+" distinct "+axis, size, size, (size+1)/2, min(size, 2))
	}
	distinct := Shape{shape[0], period("rows", shape[1]), period("columns", shape[2])}
	return Tabulate(shape, Integers[T](c, name, distinct, -1, 1).At)
}

// Plant replaces, half of the time, one element of h with one of the values.
func Plant[T device.Scalar](c *Case, name string, h Host[T], values ...T) {
	c.Helper()
	if len(h.Data) > 0 && c.Bool(name+" has a special element") {
		h.Data[c.Int("its place", 0, len(h.Data)-1)] = OneOf(c, "its value", values...)
	}
}
