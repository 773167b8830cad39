package builder_test

import (
	"fmt"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func TestShufflesAndVotes(t *testing.T) {
	p := newProbe[int64](64)
	i := p.ThreadID()
	of := func(thread int) int64 { return int64(thread)<<32 + 1000 - int64(thread) }
	v := i.Convert(ptx.S64).MulAdd(1<<32-1, 1000)
	for _, width := range []int{4, 32} {
		p.expect(fmt.Sprint("index ", width), v.Shuffle(i.Mul(3), width), func(i int) int64 { return of(i&-width + 3*i%width) })
		p.expect(fmt.Sprint("up ", width), v.ShuffleUp(2, width), func(i int) int64 { return of(i - 2*min(1, i%width/2)) })
		p.expect(fmt.Sprint("down ", width), v.ShuffleDown(1, width), func(i int) int64 { return of(min(i+1, i|(width-1))) })
	}
	p.expect("xor", v.ShuffleXor(5), func(i int) int64 { return of(i ^ 5) })
	p.expect("reduce", p.Reduce(v, 8, func(a, b builder.Value) builder.Value { return a.Max(b) }), func(i int) int64 { return of(i | 7) })
	p.expect("sum", p.WarpSum(i).Convert(ptx.S64), func(i int) int64 { return int64(496 + 32*(i&32)) })
	p.expectPred("all", p.All(i.Ne(40)), func(i int) bool { return i < 32 })
	p.expectPred("any", p.Any(i.Eq(40)), func(i int) bool { return i >= 32 })
	p.expect("ballot", p.Ballot(i.Lt(35)).Convert(ptx.S64), func(i int) int64 { return []int64{1<<32 - 1, 7}[i/32] })
	p.expect("match", p.Match(i.Shr(2)).Convert(ptx.S64), func(i int) int64 { return 15 << (i & 28) })
	p.run(t, ptx.SM75, nil, 0)
}

func TestIntegerReductions(t *testing.T) {
	p := newProbe[int32](32)
	v := p.ThreadID().Sub(5)
	p.expect("add", p.WarpAddInt(v), func(int) int32 { return 496 - 5*32 })
	p.expect("min", p.WarpMinInt(v), func(int) int32 { return -5 })
	p.expect("max", p.WarpMaxInt(v), func(int) int32 { return 26 })
	p.expect("unsigned max", p.WarpMaxInt(v.Bitcast(ptx.U32)).Bitcast(ptx.S32), func(int) int32 { return -1 })
	p.run(t, ptx.SM80, nil, 0)
}

func TestMMA(t *testing.T) {
	const side = 16 // of A, B and C in memory; a shape uses their corners
	data := dt.Random[float64](1, 3*side*side)
	for i := range data {
		data[i] = float64(int(100 * data[i])) // exact in any order
	}
	for _, shape := range []struct {
		m, k   int
		target ptx.Target
	}{{8, 4, ptx.SM80}, {16, 4, ptx.SM90}, {16, 8, ptx.SM90}, {16, 16, ptx.SM90}} {
		p := newProbe[float64](32)
		g, q, halves := p.Lane().Shr(2), p.Lane().And(3), shape.m/8
		var a, b, c []builder.Value
		for i := range halves * shape.k / 4 {
			a = append(a, p.in.At(g.MulAdd(side, q)).Load(8*(i%halves)*side+4*(i/halves)))
		}
		for i := range shape.k / 4 {
			b = append(b, p.in.At(q.MulAdd(side, g)).Load((side+4*i)*side))
		}
		for i := range 2 * halves {
			c = append(c, p.in.At(g.MulAdd(side, q.Mul(2))).Load((2*side+8*(i/2))*side+i%2))
		}
		for i, d := range p.MMA(a, b, c) {
			p.expect(fmt.Sprintf("m%dn8k%d %d", shape.m, shape.k, i), d, func(lane int) float64 {
				row, col := lane/4+8*(i/2), lane%4*2+i%2
				sum := data[(2*side+row)*side+col]
				for k := range shape.k {
					sum += data[row*side+k] * data[(side+k)*side+col]
				}
				return sum
			})
		}
		p.run(t, shape.target, data, 0)
	}
}
