package fuse_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func wantKind(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	if dt.WantError(t, err, parts...); !errors.Is(err, kind) {
		t.Errorf("%q is not a %q", err, kind)
	}
}

func TestMistakesInAProgramNameTheirLine(t *testing.T) {
	var (
		m             *fuse.Member
		a, x, foreign fuse.Matrix // 3×3, 3×1, and of another program
		z             fuse.InSequence
		none          fuse.Matrix
	)
	fuse.NewProgram[float64]("other", func(m *fuse.Member) { foreign = m.Identity(3) })
	s := dt.Stream(t)
	// Each mistake is on the line of its call.
	want := func(kind error, message string, mistake func()) {
		t.Helper()
		_, _, line, _ := runtime.Caller(1)
		p := fuse.NewProgram[float64]("mistaken", func(member *fuse.Member) {
			m = member
			a, x, z = m.In("a", 3, 3), m.In("x", 3, 1), m.InSequence("z", 3, 1)
			mistake()
			m.Out("x", x)
		})
		_, err := p.PTX(ptx.SM90.Class())
		wantKind(t, err, kind, `program "mistaken"`, fmt.Sprintf("program_mistakes_test.go:%d: ", line), message)
		wantKind(t, p.Run(s), kind, message)
	}
	shape, argument := device.ErrShape, device.ErrArgument

	want(shape, "a 3×1 matrix cannot multiply a 3×3 one", func() { x.Mul(a).T().Solve(x).Add(none) })
	want(shape, "a 3×3 and a 2×3 matrix do not broadcast", func() { a.Add(a.Slice(0, 2, 0, 3)) })
	want(shape, "rows [3, 4) and columns [0, 3) are out of the range of a 3×3", func() { a.Row(3) })
	want(shape, "columns [-1, 0)", func() { a.Col(-1) })
	want(shape, "different numbers of rows", func() { a.Beside(x.T()) })
	want(shape, "different numbers of columns", func() { a.Above(x) })
	want(shape, "a 3×1 matrix is not square", func() { x.Inv() })
	want(shape, "is not square", func() { x.Eigh() })
	want(shape, "is not square", func() { x.SolvePositive(x) })
	want(shape, "a 1×3 right-hand side", func() { a.Solve(x.T()) })
	want(shape, "cannot be -1×2", func() { m.In("b", -1, 2) })
	want(shape, "cannot be 1099511627776×1099511627776", func() { m.Identity(1 << 40) })
	want(argument, "uplo is", func() { a.SolveTriangular(0, blas.Unit, x) })
	want(argument, "never across members", func() { a.Sum(linalg.PerElement) })

	want(argument, "cannot be used as f64", func() { m.Fill(1, 1, "1") })
	want(argument, "mixed types", func() { a.Scale(1i) })
	want(argument, "cannot be used as f64", func() { a.Scale(x) })
	want(argument, "returns f32 in a program of f64", func() { a.Map(func(v builder.Value) builder.Value { return v.Convert(ptx.F32) }) })
	want(argument, "mixed types", func() { a.Zip(a, func(v, w builder.Value) builder.Value { return v.Add(w.Convert(ptx.F32)) }) })
	want(argument, "nil", func() { a.Map(nil) })
	want(argument, "nil", func() { a.Zip(a, nil) })
	want(argument, "a zero Matrix", func() { a.Mul(none) })
	want(argument, "a zero Matrix", func() { none.T().Mul(a) })
	want(argument, "a zero Matrix", func() { a.Add(listed(none.QR())[0]).Add(listed(none.SVD())[0]) })
	want(argument, "a zero Matrix", func() { m.Out("y", none.Inv()) })
	want(argument, "another program", func() { a.Mul(foreign) })
	want(argument, "another program", func() { foreign.Mul(a) })

	state, out := fuse.State{&x}, func(n int) fuse.OutSequence { return m.OutSequence("y", n, 1) }
	want(argument, "put its variable in the loop's State", func() { m.Repeat(2, state, func() { x, a = a.Mul(x), a.Mul(a) }) })
	want(argument, "in its State", func() { b := a.T(); m.Repeat(2, state, func() { x, a, b = a.Mul(x), b, a }) })
	want(argument, "in its State", func() { b := a.Col(0); m.Repeat(2, state, func() { x, b = b, a.Col(1) }) })
	want(argument, "in the loop's State", func() { b := a.Col(0); m.EachStep(state, func(t fuse.Step) { x, b = b, z.At(t) }) })
	want(argument, "after the turn", func() { var y fuse.Matrix; m.Repeat(2, nil, func() { y = a.Mul(x) }); y.Inv() })
	want(shape, "enters the loop as 3×1, and a turn leaves it as 3×3", func() { m.Repeat(2, state, func() { x = a }) })
	want(shape, "cannot multiply", func() { m.Repeat(2, nil, func() { m.Repeat(2, nil, func() { x.Mul(x) }) }) })
	want(argument, "after the turn", func() { m.Repeat(2, nil, func() { m.Repeat(2, state, func() { x = a.Mul(x) }) }) })
	want(argument, "after the turn", func() { m.Repeat(2, nil, func() { m.Repeat(2, nil, func() { a.Inv() }); a = a.Inv() }) })
	want(argument, "listed twice", func() { m.Repeat(2, fuse.State{&x, &x}, func() {}) })
	want(argument, "is nil", func() { m.Repeat(2, fuse.State{nil}, func() {}) })
	want(argument, "-1 turns", func() { m.Repeat(-1, nil, func() {}) })
	want(argument, "nil", func() { m.EachStep(nil, nil) })
	want(argument, "inside a loop", func() { m.Repeat(2, nil, func() { m.Out("y", x) }) })
	want(argument, "not that of a loop", func() { z.At(fuse.Step{}) })
	want(argument, "not that of a loop", func() { var last fuse.Step; m.EachStep(nil, func(t fuse.Step) { last = t }); z.At(last) })
	want(argument, "a zero sequence", func() { m.EachStep(nil, func(t fuse.Step) { fuse.OutSequence{}.Set(t, x) }) })
	want(argument, "no step sets the sequence y", func() { m.OutSequence("y", 1, 1) })
	want(shape, "y has 1×1 matrices", func() { y := out(1); m.EachStep(nil, func(t fuse.Step) { y.Set(t, x) }) })
	want(argument, "a loop within", func() { y := out(3); m.EachStep(nil, func(t fuse.Step) { m.Repeat(2, nil, func() { y.Set(t, x) }) }) })
}

func TestAProgramThatIsNoneIsRefused(t *testing.T) {
	s, copyOne := dt.Stream(t), func(m *fuse.Member) { m.Out("y", m.In("x", 1, 1)) }
	for message, p := range map[string]*fuse.Program[float32]{
		"not made by NewProgram": nil,
		"was not made":           new(fuse.Program[float32]),
		"the body is nil":        fuse.NewProgram[float32]("p", nil),
		"no output":              fuse.NewProgram[float32]("p", func(*fuse.Member) {}),
		"not an ASCII letter":    fuse.NewProgram[float32]("a b", copyOne),
		"no sequence":            fuse.NewProgram[float32]("p", func(m *fuse.Member) { m.EachStep(nil, func(fuse.Step) {}); copyOne(m) }),
	} {
		_, err := p.PTX(ptx.SM90.Class())
		wantKind(t, err, device.ErrArgument, message)
		wantKind(t, p.Run(s), device.ErrArgument, message)
		wantKind(t, p.Queue(s, device.Matrix[int32]{}), device.ErrArgument, message)
	}
	_, err := fuse.NewProgram[float32]("p", copyOne).PTX(ptx.Class{})
	dt.WantError(t, err, "sm_")
}

func TestAProductOfEveryOrderUpTo32Fits(t *testing.T) {
	for n := 17; n <= 32; n++ {
		p := fuse.NewProgram[complex128]("product", func(m *fuse.Member) { m.Out("x", m.In("a", n, n).Mul(m.In("b", n, n))) })
		if _, err := p.PTX(ptx.SM75.Class()); err != nil {
			t.Errorf("order %d: %v", n, err)
		}
	}
}

func TestAProgramThatIsTooLargeIsRefusedWithTheReason(t *testing.T) {
	want := func(class ptx.Class, body func(m *fuse.Member) fuse.Matrix, parts ...string) {
		t.Helper()
		_, _, line, _ := runtime.Caller(1)
		_, err := fuse.NewProgram[float64]("large", func(m *fuse.Member) { m.Out("x", body(m)) }).PTX(class)
		wantKind(t, err, device.ErrShape, append(parts, fmt.Sprintf("program_mistakes_test.go:%d: ", line))...)
	}
	h100, t4 := ptx.SM90.Class(), ptx.SM75.Class()
	want(h100, func(m *fuse.Member) fuse.Matrix { return m.In("a", 64, 64).Mul(m.In("b", 64, 64)) }, "too large for registers: at a product", "has 255")
	want(h100, func(m *fuse.Member) fuse.Matrix { return listed(m.In("a", 12, 12).SVD())[1] }, "too large for registers: at an SVD")
	want(t4, func(m *fuse.Member) fuse.Matrix { return m.In("a", 1, 9000).Slice(0, 1, 0, 1) }, "too large for shared memory", "sm_75 has 65536")

	s := dt.Stream(t)
	wantKind(t, fuse.NewProgram[float64]("large", func(m *fuse.Member) { m.Out("x", m.Identity(99)) }).Run(s, carrying(device.New[float64](s, 99, 99))), device.ErrShape, "too large")
}

func TestAProgramRefusesOperandsThatDoNotFit(t *testing.T) {
	s, earlier := dt.Stream(t), errors.New("an earlier failure")
	p := fuse.NewProgram[float32]("p", func(m *fuse.Member) {
		a, c, z, y := m.In("a", 2, 2), m.Common("c", 2, 2), m.InSequence("z", 2, 1), m.OutSequence("y", 2, 1)
		m.EachStep(nil, func(t fuse.Step) { y.Set(t, a.Mul(z.At(t))) })
		m.Out("sum", a.Add(c))
	})
	fresh := func(shape ...int) device.Matrix[float32] { return dt.Must(device.Zeros[float32](s, shape...))(t) }
	sound := listed(fresh(5, 2, 2), fresh(2, 2), fresh(5, 7, 2), fresh(5, 7, 2), fresh(5, 2, 2))
	with := func(i int, m device.Matrix[float32]) error {
		operands := append([]device.Matrix[float32](nil), sound...)
		operands[i] = m
		return p.Run(s, operands...)
	}
	before := s.Device().Stats().Launches
	wantKind(t, p.Run(s, sound[:2]...), device.ErrArgument, "takes 5 operands (a, c, z, y, sum), not 2")
	wantKind(t, p.Run(nil, sound...), device.ErrArgument, "stream")
	wantKind(t, with(0, fresh(5, 2, 3)), device.ErrShape, "program_mistakes_test.go:", "a (5×2×3) must be 2×2")
	wantKind(t, with(0, fresh(4, 2, 2)), device.ErrShape, "different batch sizes")
	wantKind(t, with(0, device.Failed[float32](earlier)), earlier, "a: ")
	wantKind(t, with(1, fresh(5, 2, 2)), device.ErrShape, "must be a batch of one")
	wantKind(t, with(2, fresh(5, 14, 1)), device.ErrShape, "must have 2 columns, for a 2×1 matrix in the row of each step")
	wantKind(t, with(2, fresh(5, 6, 2)), device.ErrShape, "different numbers of steps")
	wantKind(t, with(3, sound[2]), device.ErrArgument, "overlaps")
	wantKind(t, with(4, sound[0].T()), device.ErrArgument, "overlaps")
	wantKind(t, with(4, fresh(2, 2)), device.ErrShape, "different batch sizes")
	wantKind(t, p.Queue(s, dt.Must(device.New[int32](s, 4))(t), sound...), device.ErrShape, "info")
	wantKind(t, p.Queue(s, dt.Must(device.New[int32](s, 5, 2, 1))(t), sound...), device.ErrShape, "info")
	wantKind(t, fuse.Check(s, dt.Must(device.Upload(s, []int32{0, 5}))(t)), device.ErrArgument, "member 1")
	if launches := s.Device().Stats().Launches - before; launches != 0 {
		t.Errorf("%d kernels were launched", launches)
	}
}

func TestAnOperandsNameStaysText(t *testing.T) {
	const name = "x\ntrap; // 100%d"
	text := dt.Must(fuse.NewProgram[float32]("p", func(m *fuse.Member) { m.Out(name, m.In(name, 1, 1)) }).PTX(ptx.SM90.Class()))(t)
	if strings.Count(text, `"x\ntrap; // 100%d"`) != 2 || strings.Contains(text, "\ntrap") {
		t.Errorf("the names are not quoted in comments:\n%s", text)
	}
}
