package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// gramConsumer is a thread of the block's first warps. The submatrices are dealt to those in turn, which gives
// all of a thread's the same pair of rows. It stores their rotated entries where the columns' next move takes
// them, and so finds other entries in its submatrices after the barrier.
type gramConsumer struct {
	pair        builder.Value // of the rows
	rotation    roughRotation
	submatrices []submatrix
	stride      int // from one entry of a submatrix to the next in a buffer
}

type submatrix struct {
	number, pair builder.Value // pair and rotation are those of the columns
	rotation     roughRotation
	entries      []builder.Var
	destinations []place
}

func (b *block) ownSubmatrix(i int) builder.Value { return b.k.ThreadID().Add(i * b.threads / 2) }

func (b *block) gramConsumerAddresses(p pass) []addresses {
	count := p.submatrices() / (b.threads / 2)
	return kernels.Unroll(count, func(i int) addresses {
		number := b.ownSubmatrix(i)
		ofRows, ofCols := p.pairsOf(number)
		rows, cols := p.positionsOf(ofRows), p.positionsOf(ofCols)
		destinations := b.nextOffsets(p.ordering, rows, cols)
		if i == count-1 { // only these can be redundant, and then they stay where nobody else looks
			for e, offset := range destinations {
				destinations[e] = p.isRedundant(number).Select(number.Add(e*p.submatrices()), offset)
			}
		}
		return pack(destinations, b.startOffsets(p, rows, cols))
	})
}

func (b *block) newGramConsumer(p pass) gramConsumer {
	c := gramConsumer{pair: b.k.ThreadID().And(p.pairs() - 1), rotation: b.identity(), stride: p.submatrices()}
	for i, a := range p.owned {
		ofRows, ofCols := p.pairsOf(b.ownSubmatrix(i))
		entries := b.startEntries(p, p.positionsOf(ofRows), p.positionsOf(ofCols), a)
		c.submatrices = append(c.submatrices, submatrix{b.ownSubmatrix(i), ofCols, b.identity(), entries, b.stepPlaces(a)})
	}
	return c
}

func (c gramConsumer) write(to buffer) {
	for _, s := range c.submatrices {
		e := kernels.Get(s.entries)
		e[0], e[2] = c.rotation.ofRows(e[0], e[2])
		e[1], e[3] = c.rotation.ofRows(e[1], e[3])
		e[0], e[1] = s.rotation.ofColumns(e[0], e[1])
		e[2], e[3] = s.rotation.ofColumns(e[2], e[3])
		for i, x := range e {
			s.destinations[i].store(to.entries, x)
		}
	}
	exact := c.rotation.exact()
	storeRotation(to.exact, c.pair, exact.Sin, exact.HalfTan)
}

func (c gramConsumer) read(from buffer) {
	c.rotation.load(from, c.pair)
	for _, s := range c.submatrices {
		s.rotation.load(from, s.pair)
		for i, x := range s.entries {
			x.Set(from.entries.At(s.number).Load(i * c.stride))
		}
	}
}

// accumulateQ is the work of a Q consumer. It takes a row of the identity through both passes, in registers, and stores it
// as a column of Qᵀ. It meets the other roles at each barrier of [block.runPass], and only reads the buffers.
func (b *block) accumulateQ(working tile.Group) {
	k, i := b.k, b.k.ThreadID().And(b.width-1)
	byColumn := kernels.Unroll(b.width, func(j int) builder.Value { return i.Eq(j).Select(k.Const(b.t, 1), 0) })
	for _, p := range b.passes {
		row := kernels.Vars(k, kernels.Unroll(b.width, func(at int) builder.Value { return byColumn[p.constColumnAt(at)] }))
		unrolled := 1 + p.cycle%2 // within a panel both columns of a pair move, which costs copies in a loop of single steps
		k.For(p.firstStep, p.firstStep+p.cycle+1, unrolled, func(step builder.Value) {
			for s := range unrolled {
				working.Sync()
				rotated := p.rotateRow(kernels.Get(row), b.buffers[0].exact.Offset(step.Add(s).And(1), b.width))
				kernels.Set(row, kernels.Unroll(b.width, func(at int) builder.Value { return rotated[p.constPrevious(at)] }))
			}
		})
		working.Sync()
		for at, x := range row { // which is one move past home
			byColumn[p.constColumnAt(p.constPrevious(at))] = x.Get()
		}
	}
	for j, x := range byColumn {
		b.qT.At(i).Store(j*b.pitch, x)
	}
}

// rotateRow applies every pair's exact rotation to x, which goes by position.
func (o ordering) rotateRow(x []builder.Value, exact builder.Ptr) []builder.Value {
	vector := max(2, kernels.VectorLength(exact.Elem()))
	for first := 0; first < o.width; first += vector {
		loaded := kernels.LoadRun(exact.Ordered(ptx.Relaxed, ptx.Block).At(first), vector) // the assembler would hoist plain loads until x spills
		for i := 0; i < vector; i += 2 {
			pair := (first + i) / 2
			lower := pair + pair&((o.width-o.size)/2) // as in positionsOf
			upper := lower ^ (o.size - 1)
			x[lower], x[upper] = jacobi.Rotation{Sin: loaded[i], HalfTan: loaded[i+1]}.Apply(x[lower], x[upper])
		}
	}
	return x
}
