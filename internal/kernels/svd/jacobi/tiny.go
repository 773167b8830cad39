package jacobi

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	maxTiny     = 4
	tinyThreads = 128
)

// Tiny decomposes a matrix of exactly Rows×Cols in the registers of one thread.
type Tiny struct {
	DType      ptx.Type
	Rows, Cols int
}

// Name implements [kernels.Variant].
func (Tiny) Name() string { return "svd-tiny" }

// tiny is a thread's member. It needs no other thread until the results go out,
// which a warp stores together so that they coalesce.
type tiny struct {
	Tiny
	k       *builder.Kernel
	columns [][]builder.Var // each is W's, followed by V's
	scaling scaling
}

// Write implements [kernels.Variant].
func (v Tiny) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc(summary+fmt.Sprintf("\nA is %d x %d. The largest element of each column of V is positive.", v.Rows, v.Cols), fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", tinyThreads))
	k.RequireThreads(tinyThreads)
	batch, sweeps := declareBatch(k).Convert(ptx.S64), declareSweeps(k)
	a, out := tile.DeclareView(k, "a", v.DType, "A"), declareResults(k, v.DType)
	member := k.GlobalID64()
	m := tiny{Tiny: v, k: k}

	k.Comment("Load and scale. Threads past the batch repeat its last member.")
	m.load(a.Member(member.Min(batch.Sub(1))))

	k.Comment("Sweep, and again after each refill.")
	converged := m.solve(sweeps, out.wantU)
	out.info.Member(member).First.When(member.Lt(batch)).Store(0, status(m.scaling.finite, converged))

	k.Comment("Sort the results into shared memory, and store them.")
	first := member.Sub(k.Lane().Convert(ptx.S64))
	m.store(out.member(first), batch.Sub(first).Min(builder.WarpSize).Convert(ptx.S32))
}

func (m *tiny) load(a tile.View) {
	k, own := m.k, newSurvey(m.k)
	elements := kernels.Unroll(m.Rows*m.Cols, func(e int) builder.Value { return a.At(e%m.Rows, e/m.Rows).Load(0) })
	own.add(elements...)
	m.scaling = newScaling(k, m.DType, own.result(), k.Const(ptx.S32, m.Rows))
	for j := range m.Cols {
		w := kernels.Unroll(m.Rows, func(i int) builder.Value { return m.scaling.apply(elements[j*m.Rows+i]) })
		v := kernels.Filled(k, m.DType, m.Cols, 0)
		v[j].Set(1)
		m.columns = append(m.columns, append(kernels.Vars(k, w), v...))
	}
}

func (m *tiny) dot(p, q int) builder.Value {
	return kernels.Dot(kernels.Get(m.columns[p][:m.Rows]), kernels.Get(m.columns[q][:m.Rows]))
}

// solve reports whether the columns of W became orthogonal and, if complete, are all alive.
func (m *tiny) solve(sweeps builder.Value, complete builder.Pred) builder.Pred {
	k := m.k
	floor, attempt, changed := k.Var(m.DType, m.scaling.floor), k.Var(ptx.S32, 0), k.Var(ptx.S32, 1)
	k.Loop(func() {
		k.For(0, sweeps, 1, func(builder.Value) {
			changed.Set(0)
			for p := range m.Cols {
				for q := p + 1; q < m.Cols; q++ {
					m.rotate(p, q, floor.Get(), attempt.Get().Eq(0), changed)
				}
			}
			k.BreakIf(changed.Get().Eq(0))
		})
		k.BreakIf(changed.Get().Ne(0).Or(complete.And(m.scaling.finite).Not()))

		attempt.Set(attempt.Get().Add(1))
		for j, column := range m.columns {
			k.If(m.dot(j, j).Le(floor), func() {
				changed.Set(1)
				for i, x := range column[:m.Rows] {
					x.Set(m.scaling.noise(attempt.Get(), k.Const(ptx.S32, i), k.Const(ptx.S32, j)).Mul(faintestNoise(m.DType)))
				}
			})
		}
		k.BreakIf(changed.Get().Eq(0).Or(attempt.Get().Gt(MaxRefills)))
		floor.Set(m.DType.SmallestNormal())
	})
	return changed.Get().Eq(0)
}

// rotate makes columns p and q orthogonal, and sets changed unless they already are.
func (m *tiny) rotate(p, q int, floor builder.Value, withV builder.Pred, changed builder.Var) {
	gram := Gram{m.dot(p, p), m.dot(q, q), m.dot(p, q)}
	m.k.If(gram.Oblique(floor, Tolerance(m.DType, m.Rows)), func() {
		changed.Set(1)
		rotation := gram.Rotation()
		for i, x := range m.columns[p] {
			if i == m.Rows {
				rotation = Rotation{Sin: withV.Select(rotation.Sin, 0), HalfTan: withV.Select(rotation.HalfTan, 0)}
			}
			y := m.columns[q][i]
			newX, newY := rotation.Apply(x.Get(), y.Get())
			x.Set(newX)
			y.Set(newY)
		}
	})
}

// store writes the results of the warp's first count members.
func (m *tiny) store(out results, count builder.Value) {
	k := m.k
	height := m.Rows + m.Cols + 1 // a column of U, one of V, and their value
	size := m.Cols*height | 1     // odd, to spread the threads over the banks
	staged := k.Shared("staged", m.DType, tinyThreads*size)
	m.stage(staged.At(k.ThreadID().Mul(size)), height)
	k.SyncWarp()

	warp := staged.At(k.Warp().Mul(builder.WarpSize * size))
	// A lane stores the same element of every few members.
	storeAll := func(dst tile.View, first, rows int) {
		atOnce, line := builder.WarpSize/(rows*m.Cols), k.Lane().Div(m.Cols)
		member, i, j := line.Div(rows), line.Rem(rows), k.Lane().Rem(m.Cols)
		remaining := member.Lt(atOnce).Select(count.Sub(member), 0)
		from, to := warp.At(member.MulAdd(size, j.MulAdd(height, i))), dst.Member(member).At(i, j)
		step := k.Const(ptx.S64, dst.BatchStride).Mul(atOnce)
		for done := 0; done < builder.WarpSize; done += atOnce {
			exists := remaining.Gt(done)
			to.When(exists).Store(0, from.When(exists).Load(done*size+first))
			to = to.At(step)
		}
	}
	storeAll(out.sigma.T(), height-1, 1)
	k.If(out.wantU, func() { storeAll(out.u, 0, m.Rows) })
	k.If(out.wantV, func() { storeAll(out.v, m.Rows, m.Cols) })
}

// stage writes the finished columns in their order, height apart.
func (m *tiny) stage(to builder.Ptr, height int) {
	k := m.k
	norms := kernels.Unroll(m.Cols, func(j int) builder.Value { return m.scaling.finite.Select(m.dot(j, j), 0) })
	for j, column := range m.columns {
		place := k.Const(ptx.S32, 0)
		for i, norm := range norms {
			if i < j {
				place = norm.Ge(norms[j]).Select(place.Add(1), place)
			} else if i > j {
				place = norm.Gt(norms[j]).Select(place.Add(1), place)
			}
		}
		above, below := k.Const(m.DType, 0), k.Const(m.DType, 0)
		for _, x := range column[m.Rows:] {
			above, below = above.Max(x), below.Max(x.Get().Neg())
		}
		sign := m.scaling.orNaN(signOfLarger(k, above, below))
		factor, sorted := sign.Mul(ieee.Rsqrt(norms[j])), to.At(place.Mul(height))
		for i, x := range column {
			if i == m.Rows {
				factor = sign
			}
			sorted.Store(i, factor.Mul(x))
		}
		sorted.Store(height-1, m.scaling.value(norms[j]))
	}
}
