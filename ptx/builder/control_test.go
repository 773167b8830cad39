package builder_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func TestLoops(t *testing.T) {
	p := newProbe[int32](70)
	i := p.ThreadID()

	n, steps := p.Var(ptx.S32, i.Add(1)), p.Var(ptx.S32, 0)
	p.While(func() builder.Pred { return n.Get().Ne(1) }, func() {
		p.IfElse(n.Get().And(1).Eq(0), func() { n.Set(n.Get().Shr(1)) }, func() { n.Set(n.Get().MulAdd(3, 1)) })
		steps.Set(steps.Get().Add(1))
	})
	p.expect("collatz", steps.Get(), func(i int) (steps int32) {
		for n := i + 1; n != 1; steps++ {
			n = []int{n / 2, 3*n + 1}[n%2]
		}
		return steps
	})

	sum := p.Var(ptx.S32, 0)
	p.For(i, 3, -2, func(j builder.Value) {
		p.ContinueIf(j.Rem(3).Eq(0))
		p.BreakIf(sum.Get().Gt(100))
		sum.Set(j.Add(sum))
	})
	p.expect("down", sum.Get(), func(i int) (sum int32) {
		for j := int32(i); j > 3 && sum <= 100; j -= 2 {
			sum += j * min(j%3, 1)
		}
		return sum
	})

	cursor := p.PtrVar(p.in.At(1))
	p.For(0, i.And(3), 1, func(builder.Value) { cursor.Advance(1) })
	p.expect("pointer", cursor.Get().Load(-1), func(i int) int32 { return int32(10 * (i & 3)) })
	p.run(t, ptx.SM75, []int32{0, 10, 20, 30}, 0)
}

// program writes random statements to a kernel, and returns what they do in Go.
// It tests the passes that remove moves and the emulator's sharing of registers.
type program struct {
	*builder.Kernel
	random *rand.Rand
	vars   []builder.Var
	count  int // of the values made
}

// state holds the Vars and then the values.
type state map[int]int32

type made struct {
	builder.Value
	id int
}

func (p *program) block(depth int, visible []made) func(state) {
	var statements []func(state)
	define := func(v builder.Value, compute func(state) int32) {
		p.count++
		id := len(p.vars) + p.count
		visible = append(visible[:len(visible):len(visible)], made{v, id})
		statements = append(statements, func(s state) { s[id] = compute(s) })
	}
	for range 3 + p.random.IntN(6) {
		v := p.random.IntN(len(p.vars))
		a, b := visible[len(visible)-1], visible[p.random.IntN(len(visible))]
		switch choice := p.random.IntN(8); {
		case choice < 2:
			define(p.vars[v].Get(), func(s state) int32 { return s[v] })
		case choice < 4:
			define(a.MulAdd(3, b.Xor(p.vars[v])), func(s state) int32 { return s[a.id]*3 + (s[b.id] ^ s[v]) })
		case choice < 6 || depth == 0:
			source := []made{a, b}[choice%2]
			p.vars[v].Set(source.Value)
			statements = append(statements, func(s state) { s[v] = s[source.id] })
		default:
			var body func(state)
			turns := int32(1)
			if choice == 6 {
				p.If(b.And(1).Ne(0), func() { body = p.block(depth-1, visible) })
			} else {
				turns = 3
				p.For(0, b.And(3), 1, func(builder.Value) { body = p.block(depth-1, visible) })
			}
			statements = append(statements, func(s state) {
				for range s[b.id] & turns {
					body(s)
				}
			})
		}
	}
	return func(s state) {
		for _, statement := range statements {
			statement(s)
		}
	}
}

func TestRandomPrograms(t *testing.T) {
	p := newProbe[int32](40)
	for seed := range uint64(60) {
		const threadID = -1
		prog := program{Kernel: p.Kernel, random: rand.New(rand.NewPCG(seed, 0))}
		for v := range 3 {
			prog.vars = append(prog.vars, p.Var(ptx.S32, p.ThreadID().MulAdd(v+2, v)))
		}
		run := prog.block(2, []made{{p.ThreadID(), threadID}})
		hash := prog.vars[0].Get().MulAdd(31, prog.vars[1]).MulAdd(31, prog.vars[2])
		p.expect(fmt.Sprint("seed ", seed), hash, func(thread int) int32 {
			i := int32(thread)
			s := state{threadID: i, 0: 2 * i, 1: 3*i + 1, 2: 4*i + 2}
			run(s)
			return (s[0]*31+s[1])*31 + s[2]
		})
	}
	p.run(t, ptx.SM75, nil, 0)
}
