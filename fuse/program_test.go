package fuse_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/kalman/filter"
	"github.com/ptxla/ptxla/fuse"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/ptxas"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// recurrence gives x ← A·x + z in each step, and the last x. Whole numbers make it exact.
func recurrence[T blas.Number](n, cols int) *fuse.Program[T] {
	return fuse.NewProgram[T]("recurrence", func(m *fuse.Member) {
		a, x, z, path := m.Common("a", n, n), m.In("x", n, cols), m.InSequence("z", n, cols), m.OutSequence("path", n, cols)
		m.EachStep(fuse.State{&x}, func(t fuse.Step) {
			x = a.Mul(x).Add(z.At(t))
			path.Set(t, x)
		})
		m.Out("x", x)
	})
}

// byMembers returns a copy of m whose members are neighbours in memory.
func byMembers[T blas.Number](t *testing.T, s *device.Stream, m device.Matrix[T]) device.Matrix[T] {
	batch, rows, cols := m.Shape()
	copied := dt.Must(device.New[T](s, batch, rows, cols))(t).Strided(0, [3]int{batch, rows, cols}, [3]int{1, cols * batch, batch})
	dt.Check(t, blas.Copy(s, m, copied))
	return copied
}

// checkRecurrence runs it in place, with an A that moves each row down and the last to the top.
func checkRecurrence[T blas.Number](t *testing.T, s *device.Stream, p *fuse.Program[T], batch, steps, n, cols, layout int) {
	t.Helper()
	whole := func(member, i, j int) T { return dt.As[T](float64((member + 3*i + 7*j) % 23)) }
	a := dt.Tabulate(dt.Shape{1, n, n}, func(_, i, j int) T { return dt.As[T](indicator(i == (j+1)%n)) })
	x, z := dt.Tabulate(dt.Shape{batch, n, cols}, whole), dt.Tabulate(dt.Shape{batch, steps, n * cols}, whole)
	want := dt.Unset[T](z.Shape)
	operands := dt.PlaceAll(t, s, dt.Layouts[layout%len(dt.Layouts)], a, x, z, want)
	for i := 1; i < len(operands) && layout == len(dt.Layouts); i++ {
		operands[i] = byMembers(t, s, operands[i])
	}
	dt.Check(t, p.Run(s, append(operands, operands[1])...))
	for member := range batch {
		state := x.Member(member)
		for step := range steps {
			next := want.Member(member)[step*n*cols:][:n*cols]
			for e := range next {
				next[e] = state[(e+(n-1)*cols)%(n*cols)] + z.At(member, step, e)
			}
			copy(state, next)
		}
	}
	dt.WantClose(t, dt.Must(device.Download(s, operands[3]))(t), want.Data, 0)
	dt.WantClose(t, dt.Must(device.Download(s, operands[1]))(t), x.Data, 0)
}

func TestSequencesOnEveryTargetAndView(t *testing.T) {
	t.Parallel()
	thread, group, warp := recurrence[float32](3, 1), recurrence[complex128](5, 4), recurrence[float64](31, 33)
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		for layout, steps := range []int{8, 0, 1, 9, 17, 7} {
			checkRecurrence(t, s, thread, 130-25*layout, steps, 3, 1, layout)
			checkRecurrence(t, s, group, 1+3*layout, steps%5, 5, 4, layout)
		}
		checkRecurrence(t, s, warp, 2, 2, 31, 33, 2)
		checkRecurrence(t, s, thread, 0, 3, 3, 1, 0)
	})
}

func TestProgramsOnLargeBatches(t *testing.T) {
	dt.NeedLarge(t)
	s, thread, group := dt.Stream(t), recurrence[float32](2, 1), recurrence[float64](9, 9)
	for i, batch := range []int{65535, 65536, 65537, 1_000_000} {
		checkRecurrence(t, s, thread, batch, 2, 2, 1, i)
	}
	checkRecurrence(t, s, group, 65537, 1, 9, 9, 0)

	// These members have more than 2³¹ elements, and each is its own number.
	const batch = 1<<21 + 3
	numbers := dt.Tabulate(dt.Shape{batch, 1, 1}, func(member, _, _ int) float32 { return float32(member) })
	number, all := dt.Must(device.Upload(s, numbers.Data, batch, 1, 1))(t), dt.Must(device.New[float32](s, batch, 32, 32))(t)
	dt.Check(t, fuse.NewProgram[float32]("spread", func(m *fuse.Member) { m.Out("all", m.Fill(32, 32, 0).Add(m.In("number", 1, 1))) }).Run(s, number, all))
	dt.Check(t, blas.Fill(s, 0, number))
	dt.Check(t, fuse.NewProgram[float32]("last", func(m *fuse.Member) { m.Out("last", m.In("all", 32, 32).Slice(31, 32, 31, 32)) }).Run(s, all, number))
	dt.WantClose(t, dt.Must(device.Download(s, number))(t), numbers.Data, 0)
}

func TestAProgramIsCompiledOnceAndCanBeCaptured(t *testing.T) {
	s := dt.Stream(t)
	p := fuse.NewProgram[float64]("invert", func(m *fuse.Member) { m.Out("a", m.In("a", 1, 1).Inv().Scale(2)) })
	a, info := dt.Must(device.Upload(s, slices.Repeat([]float64{4, 0}, 100), 200, 1, 1))(t), dt.Must(device.New[int32](s, 200))(t)
	before := s.Device().Stats()
	dt.Check(t, p.Run(s, a.Member(0), a.Member(0)))
	graph := dt.Must(s.Device().Capture(func(s *device.Stream) error { return p.Queue(s, info, a, a) }))(t)
	dt.WantClose(t, dt.Must(device.Download(s, a.Members(0, 3)))(t), []float64{0.5, 0, 4}, 0)
	dt.Check(t, s.Replay(graph))
	if failures := failuresOf(t, fuse.Check(s, info)); len(failures) != 100 || failures[99].Member != 199 {
		t.Errorf("failures %v, want the odd members", failures)
	}
	dt.Check(t, blas.Fill(s, 8, a))
	dt.Check(t, s.Replay(graph))
	dt.Check(t, fuse.Check(s, info))
	dt.WantClose(t, dt.Must(device.Download(s, a))(t), slices.Repeat([]float64{0.25}, 200), 0)
	dt.Check(t, graph.Close())
	_, err := s.Device().Capture(func(s *device.Stream) error { return p.Run(s, a, a) })
	wantKind(t, err, device.ErrArgument, "use Queue")
	if compiled := s.Device().Stats().Compiled - before.Compiled; compiled != 2 {
		t.Errorf("%d kernels were compiled, want the program and Fill", compiled)
	}
}

func TestAFunctionSeesVariablesAsTheyWereAtItsCall(t *testing.T) {
	s, weight := dt.Stream(t), 1.0
	p := fuse.NewProgram[float32]("weights", func(m *fuse.Member) {
		x := m.Fill(1, 1, 0)
		for range 3 {
			weight *= 10
			x = x.Map(func(v builder.Value) builder.Value { return v.Add(weight) })
		}
		m.Out("x", x)
	})
	x := dt.Must(device.New[float32](s, 1))(t)
	dt.Check(t, p.Run(s, x))
	dt.WantClose(t, dt.Must(device.Download(s, x))(t), []float32{1110}, 0)
}

func TestAProductThatIsReadTwiceKeepsItsValue(t *testing.T) {
	s := dt.Stream(t)
	p := fuse.NewProgram[float32]("twice", func(m *fuse.Member) {
		a := m.In("a", 1, 1)
		square := a.Mul(a)
		m.Out("both", square.Add(a).Beside(square).Beside(a.Mul(a).Sub(a)).Beside(a.Sub(a.Mul(a))).Beside(a.Mul(a).Times(a.Add(a))))
	})
	both := dt.Must(device.New[float32](s, 1, 5))(t)
	dt.Check(t, p.Run(s, dt.Must(device.Upload(s, []float32{3}))(t), both))
	dt.WantClose(t, dt.Must(device.Download(s, both))(t), []float32{12, 9, 6, -6, 54}, 0)
}

// A sequence of no columns gives a loop a count that each run chooses.
func TestALoopNeedNotReadItsSequence(t *testing.T) {
	s := dt.Stream(t)
	p := fuse.NewProgram[float32]("power", func(m *fuse.Member) {
		x := m.Fill(1, 1, 1)
		m.InSequence("turns", 0, 0)
		m.EachStep(fuse.State{&x}, func(fuse.Step) { x = x.Scale(2) })
		m.Out("x", x)
	})
	x := dt.Must(device.New[float32](s, 1))(t)
	dt.Check(t, p.Run(s, dt.Must(device.New[float32](s, 10, 0))(t), x))
	dt.WantClose(t, dt.Must(device.Download(s, x))(t), []float32{1024}, 0)
}

func TestEmptyMatricesInAProgram(t *testing.T) {
	s := dt.Stream(t)
	p := fuse.NewProgram[float32]("empty", func(m *fuse.Member) {
		none, row := m.In("none", 0, 0), m.Common("row", 1, 0)
		m.Out("inverse", none.Inv().Cholesky().SolveTriangular(blas.Lower, blas.Unit, listed(none.SVD())[0]))
		m.Out("numbers", none.Det().Beside(row).Beside(row.Mul(row.T())).Beside(row.Sum(linalg.PerMember)))
	})
	fresh := func(shape ...int) device.Matrix[float32] { return dt.Must(device.New[float32](s, shape...))(t) }
	numbers := fresh(1, 3)
	dt.Check(t, p.Run(s, fresh(0, 0), fresh(1, 0), fresh(0, 0), numbers))
	dt.WantClose(t, dt.Must(device.Download(s, numbers))(t), []float32{1, 0, 0}, 0)
}

// ofOrder32 has the heaviest steps that every type must have room for.
func ofOrder32[T blas.Number]() *fuse.Program[T] {
	return fuse.NewProgram[T]("order32", func(m *fuse.Member) {
		a, b := m.In("a", 32, 32), m.In("b", 32, 32)
		m.Out("x", a.H().Mul(a).SolvePositive(a.Solve(b)))
	})
}

func TestProgramsOfOrder32(t *testing.T) {
	dt.Four(t, testOrder32[float32], testOrder32[float64], testOrder32[complex64], testOrder32[complex128])
}

func testOrder32[T blas.Number](t *testing.T) {
	const batch = 3
	s := dt.Stream(t)
	a, b := carrying(linalg.Rand[T](s, 1, batch, 32, 32)), carrying(linalg.Rand[T](s, 2, batch, 32, 32))
	dt.Check(t, blas.Fill(s, 40, a.ReverseRows().Diag(0)))
	x := carrying(device.New[T](s, batch, 32, 32))
	dt.Check(t, ofOrder32[T]().Run(s, a, b, x))
	gram := carrying(linalg.MatMul(s, carrying(linalg.Conj(s, a.T())), a))
	want := dt.Must(device.Download(s, carrying(linalg.Solve(s, gram, carrying(linalg.Solve(s, a, b))))))(t)
	dt.WantSmall(t, "x", distanceInEpsilons(dt.Must(device.Download(s, x))(t), want, 0))
}

// A plan estimates the registers that ptxas will need. The largest programs take all, and may spill a few.
func TestProgramsGetTheirLanesAndFitInRegisters(t *testing.T) {
	t.Parallel()
	for i, c := range []struct {
		lanes, mostSpilled int
		ptx                func(ptx.Class) (string, error)
	}{
		{1, 0, filter.New[float64](6, 3).PTX},
		{8, 0, filter.New[float64](16, 8).PTX},
		{32, 0, ofOrder32[float64]().PTX},
		{32, 128, ofOrder32[complex128]().PTX},
	} {
		text := dt.Must(c.ptx(ptx.SM90.Class()))(t)
		if !strings.Contains(text, fmt.Sprintf("Lanes for each member: %d.", c.lanes)) {
			t.Errorf("program %d does not have %d lanes:\n%.300s", i, c.lanes, text)
		}
		t.Run(fmt.Sprint("assembles ", i), func(t *testing.T) {
			if ptxas.Need(t); i > 0 && !ptxas.Everything() {
				t.Skip("takes seconds")
			}
			if spilled := dt.Must(ptxas.Assemble(t, text, ptx.SM90))(t); spilled > c.mostSpilled {
				t.Errorf("%d bytes spill", spilled)
			}
		})
	}
}

func TestOneProgramGivesTheSameBitsOnEightStreams(t *testing.T) {
	const streams = 8
	s, batch := dt.Stream(t), slices.Max(dt.Sizes([]int{5}, 50_000))
	a := dt.Must(linalg.Randn[float32](s, 1, batch, 13, 13))(t)
	dt.Check(t, s.Sync())
	p := fuse.NewProgram[float32]("square", func(m *fuse.Member) {
		a := m.In("a", 13, 13)
		m.Out("x", a.Solve(a.T().Mul(a)).Sum(linalg.PerRow))
	})
	var results [streams][]float32
	var errs [streams]error
	var all sync.WaitGroup
	for i := range streams {
		own := dt.Must(s.Device().NewStream())(t)
		all.Go(func() {
			x, _ := device.New[float32](own, batch, 13, 1)
			if errs[i] = p.Run(own, a, x); errs[i] == nil {
				results[i], errs[i] = device.Download(own, x)
			}
		})
	}
	all.Wait()
	for i, result := range results {
		dt.Check(t, errs[i])
		dt.WantClose(t, result, results[0], 0)
	}
}
