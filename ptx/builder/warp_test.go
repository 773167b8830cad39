package builder_test

import (
	"fmt"
	"testing"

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
