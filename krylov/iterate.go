package krylov

import (
	"fmt"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/krylov"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/spmv"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/sparse"
)

// iteration is the work on some systems that iterate side by side.
type iteration[T blas.Number] struct {
	*problem[T]
	launch.Scratch
	krylov.Setting
	first, count int

	matrix   [5]device.Arg // the arrays of an A that the kernel applies
	entries  int           // of that A
	heads    device.Arg    // the partial sums of its split rows, if it has any
	diagonal device.Arg    // of an M⁻¹ that the kernel applies

	plan           kernels.Plan
	vectors, small device.Matrix[T]
	records        device.Matrix[int64]
	started        bool
}

// iterate runs count systems from the first on until none is running.
func (p *problem[T]) iterate(s *device.Stream, first, count, resident int) error {
	it := iteration[T]{problem: p, Scratch: launch.Scratch{Stream: s}, first: first, count: count}
	it.divideWork()
	it.allocate(resident)
	records := make([]int64, count*krylov.RecordWords)
	for running, done := true, 0; running; {
		turns := it.turnsBeforeWait(done)
		it.queue(turns)
		done += turns
		if it.Do(func() error { return device.DownloadTo(s, it.records, records) }); it.Err() != nil {
			forgetResiduals(p.systems[first:][:count])
			break
		}
		running = p.read(records, p.systems[first:][:count])
		if p.watch != nil {
			p.watch(p.result())
		}
		if p.ctx.Err() != nil {
			p.limit = 0 // so the kernel finishes the iterate, and finds its true residual
		}
	}
	return it.Close()
}

// divideWork gives the kernel the operators that it can apply itself.
func (it *iteration[T]) divideWork() {
	it.Setting = krylov.Setting{Preconditioned: it.m != nil, HostAppliesM: it.m != nil}
	if it.kernel.Method == krylov.GMRES {
		it.Restart = max(1, min(it.restart, it.b.Rows(), it.limit))
	}
	if a, ok := it.a.(*sparse.CSR[T]); ok {
		m := spmv.Of(a)
		it.Tiles, it.entries, it.matrix = m.TileCount(), m.Values.Len(), [5]device.Arg{m.RowPtr, m.ColIdx, m.Values, m.Tiles, m.Low}
		if m.MaySplit {
			it.heads = launch.Temporary[T](&it.Scratch, it.count, it.Tiles)
		}
	}
	if m, ok := it.m.(*Preconditioner[T]); ok && m.inverses.Rows() == 1 {
		it.HostAppliesM, it.diagonal = false, m.inverses
	}
}

func (it *iteration[T]) allocate(resident int) {
	const alignment = 32 // elements
	n, layout := it.b.Rows(), it.kernel.Layout(it.Setting)
	blocks := it.kernel.Blocks(launch.Card(it.Stream), it.Setting, n, it.count, resident)
	rows, cols := it.kernel.SmallShape(it.Setting, blocks)
	it.plan = it.kernel.Plan(it.Setting, n, it.count, blocks)
	it.vectors = launch.Temporary[T](&it.Scratch, layout.Vectors, it.count, kernels.RoundUp(n, alignment))
	it.small = launch.Temporary[T](&it.Scratch, it.count, rows, cols)
	it.Do(func() (err error) {
		it.records, err = device.Zeros[int64](it.Stream, it.count, krylov.RecordWords)
		it.Defer(it.records.Free)
		return err
	})
	if it.Tiles == 0 || it.HostAppliesM { // a system that ends at once must not give the caller's operators stale memory
		it.Do(func() error { return blas.Fill(it.Stream, 0, it.vector(layout.U)) })
		it.Do(func() error { return blas.Fill(it.Stream, 0, it.vector(layout.Z)) })
	}
}

// vector returns a vector of the workspace, with a column for each system.
func (it *iteration[T]) vector(index int) device.Matrix[T] {
	return it.vectors.Member(index).Slice(0, it.count, 0, it.b.Rows()).T()
}

// turnsBeforeWait returns how many turns to queue, given how many are done. A turn is one product with A, and the work
// that goes with it. Turns that the kernel runs alone stop by themselves once the system is solved.
// The host's operators run whether or not they are needed, so their turns are a small share of those that are done.
func (it *iteration[T]) turnsBeforeWait(done int) int {
	const fewest, most, share = 4, 64, 8
	turns := min(max(done/share, fewest), most)
	if it.Tiles > 0 && !it.HostAppliesM {
		table := tuning.Krylov.For(launch.Card(it.Stream))
		work := it.count * (it.entries + it.b.Rows()*it.vectors.Batch())
		turns = max(table.LaunchEntries/(work+table.TurnEntries), 1)
	}
	if it.kernel.Method == krylov.BiCGSTAB {
		return min(turns, 2*it.every)
	}
	return min(turns, it.every)
}

// queue queues so many turns. Package internal/kernels/krylov says why their order is known.
func (it *iteration[T]) queue(turns int) {
	layout, hostAppliesA := it.kernel.Layout(it.Setting), it.Tiles == 0
	if !hostAppliesA && !it.HostAppliesM {
		it.launch(turns, false)
		return
	}
	apply := func(name string, op Operator[T], from, to int) {
		it.Do(func() error {
			if err := op.Apply(it.Stream, it.vector(from), it.vector(to)); err != nil {
				return fmt.Errorf("applying %s: %w", name, err)
			}
			return nil
		})
	}
	for range turns {
		if it.HostAppliesM && it.started {
			apply("the preconditioner", it.m, layout.U, layout.Z)
		}
		if it.HostAppliesM || !it.started {
			it.launch(2, false)
		}
		if hostAppliesA {
			apply("a", it.a, layout.Z, layout.W)
			it.launch(2, true)
		}
	}
}

func (it *iteration[T]) launch(turns int, multiplied bool) {
	var tolerance device.Arg = it.tolerance
	if !it.kernel.DType.IsDouble() {
		tolerance = float32(it.tolerance)
	}
	it.started = true
	it.Queue(it.plan, "row_ptr", it.matrix[0], "col_idx", it.matrix[1], "values", it.matrix[2], "tiles", it.matrix[3], "low", it.matrix[4],
		"heads", it.heads, "diagonal", it.diagonal, "first", it.first, "cols", it.x.Cols(), "b", it.b, "x", it.x,
		"vectors", it.vectors, "small", it.small, "records", it.records, "tolerance", tolerance, "limit", it.limit, "turns", turns, "multiplied", multiplied)
}
