package builder_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/ptxas"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func TestMistakesNameTheirLine(t *testing.T) {
	var (
		k      *builder.Kernel
		i, f   builder.Value
		global builder.Ptr
	)
	// Each mistake is on the line of its call.
	want := func(message string, mistake func()) {
		t.Helper()
		_, _, line, _ := runtime.Caller(1)
		k = builder.New("k")
		i, f, global = k.Param("i", ptx.S32), k.Param("f", ptx.F64), k.Ptr("p", ptx.F64)
		mistake()
		_, err := k.PTX(ptx.SM75)
		dt.WantError(t, err, fmt.Sprintf("mistakes_test.go:%d: ", line), message)
	}
	one := func() []builder.Value { return []builder.Value{f} }

	want("mixed types: operand 2 is f64, want s32", func() { i.Add(f) })
	want("mixed types", func() { global.Store(0, i) })
	want("mixed types", func() { k.Var(ptx.F32, 0).Set(f) })
	want("mixed types", func() { i.Bitcast(ptx.F64) })
	want("mixed types", func() { k.PtrVar(global).Set(global.As(ptx.S32)) })
	want("float64 1.5 cannot be used as s32", func() { i.Mul(1.5) })
	want("int 2147483648 cannot be used as s32", func() { i.Add(1 << 31) })
	want("int -1 cannot be used as u32", func() { k.Const(ptx.U32, -1) })
	want("cannot be used as f32", func() { k.Const(ptx.F32, 1e39) })
	want("string 1 cannot be used", func() { f.Add("1") })
	want("builder.Pred value cannot be used", func() { i.Add(i.Eq(0)) })
	want("sqrt.rn is not defined on s32", func() { i.Sqrt() })
	want("and is not defined on f64", func() { f.And(f) })
	want("an index must be an integer, not f64", func() { global.Load(f) })

	want("needs sm_80 or later, and the target is sm_75", func() { k.MMA(one(), one(), append(one(), f)) })
	want("needs sm_80", func() { k.CopyAsync(k.Shared("s", ptx.F64, 2), global, 2, 2) })
	want("needs sm_80", func() { k.WarpMaxInt(i) })
	want("no shape", func() { k.MMA(one(), one(), one()) })
	want("of sm_75's 65536 are left", func() { k.Shared("s", ptx.F64, 8193) })

	want("outside the block", func() { s := f; k.For(0, i, 1, func(builder.Value) { s = s.Add(1) }); global.Store(0, s) })
	want("outside the block", func() { var v builder.Var; k.If(i.Eq(0), func() { v = k.Var(ptx.S32, 0) }); v.Set(1) })
	want("outside the block", func() { p := global; k.Loop(func() { p = p.At(i) }); p.Load(0) })
	want("a zero Value", func() { var s builder.Value; global.Store(0, s.Add(1).Mul(2)) })
	want("a zero Value", func() { var p builder.Ptr; p.Store(i, f) })
	want("a zero Value", func() { k.ReturnIf(builder.Pred{}) })
	want("a zero Var or Ptr is written", func() { var v builder.Var; v.Set(1) })
	want("a zero Var or Ptr is written", func() { var p builder.Ptr; p.Store(0, 1.5) })
	want("a zero Var or Ptr is written", func() { var p builder.Ptr; p.At(2).StoreVec(0, p.Load(0)) })
	want("a zero Var or Ptr is written", func() { var p builder.Ptr; p.AtomicAdd(0, 1) })
	want("a zero Var or Ptr is written", func() { var p builder.PtrVar; p.Advance(1) })
	want("a zero Var or Ptr is written", func() { sums := make([]builder.Var, 1); sums[0].Set(sums[0].Get().Add(1)) })
	want("a zero Value", func() { var p builder.Ptr; p.When(i.Eq(0)).Store(0, 1) })
	want("a zero Value", func() { global.When(builder.Pred{}).Store(0, 1) })
	want("a zero Value", func() { k.Complex(builder.Value{}, f) })
	want("a zero Value", func() { i.Eq(0).Select(builder.Value{}, 0.5) })
	want("function argument is nil", func() { k.If(i.Eq(0), nil) })
	want("function argument is nil", func() { k.IfElse(i.Eq(0), k.Barrier, nil) })
	want("function argument is nil", func() { k.For(0, i, 1, nil) })
	want("function argument is nil", func() { k.While(nil, k.Barrier) })
	want("function argument is nil", func() { k.Loop(nil) })
	want("function argument is nil", func() { k.Reduce(f, 4, nil) })
	want("function argument is nil", func() { k.BlockReduce(f, nil) })
	want("write Select(k.Const(t, 1), 0.5)", func() { i.Eq(0).Select(1.0, 0.5) })
	want("no tiles of 3", func() { k.Fail("no tiles of %d", 3) })

	z := func() builder.Value { return k.Complex(f, 1) }
	want("complex values have no order", func() { z().Lt(z()) })
	want("complex values have no order", func() { f.Max(z()) })
	want("not defined on complex values", func() { z().ApproxRecip() })
	want("would drop the imaginary part", func() { z().Convert(ptx.F64) })
	want("mixed types", func() { global.Store(0, z()) })
	want("mixed types", func() { z().Mul(k.Const(ptx.C64, 1i)) })
	want("two f32 or two f64, not f64 and s32", func() { k.Complex(f, i) })
	want("write k.Const(ptx.C64, complex(1, 2))", func() { k.Complex(1, 2) })
	want("cannot be used as s32", func() { i.Mul(2i) })
	want("not 2 of c128", func() { global.As(ptx.C128).LoadVec(0, 2) })
	want("only AtomicAdd", func() { global.As(ptx.C64).AtomicSwap(0, 1) })
	want("outside the block", func() { var w builder.Value; k.Loop(func() { w = k.Complex(f, f) }); w.Imag().Add(1) })

	want(`a value of kernel "other"`, func() { i.Add(builder.New("other").ThreadID()) })

	want("outside a loop", func() { k.BreakIf(i.Eq(0)) })
	want("a step other than 0", func() { k.For(0, i, 0, func(builder.Value) {}) })
	want("a vector has 1, 2 or 4 elements and at most 16 bytes", func() { global.LoadVec(0, 4) })
	want("a group has", func() { f.Shuffle(0, 3) })
	want("whole warps, not 48", func() { k.NamedBarrier(1, 48) })
	want("barrier 16 is not in", func() { k.NamedBarrier(16, 64) })
	want("a store cannot acquire", func() { global.Ordered(ptx.Acquire, ptx.GPU).Store(0, 0) })
	want("read-only pointer", func() { global.Cached(ptx.CacheReadOnly).Store(0, 0) })
	want("$2 names none", func() { k.Raw(builder.Asm{Text: "add.s32 $0, $1, $2;", Results: []ptx.Type{ptx.S32}}, i) })

	want(`parameter "i" is declared twice`, func() { k.Param("i", ptx.S64) })
	want("not an ASCII letter", func() { k.Param("n) { trap; } //", ptx.S32) })
	want("not an ASCII letter", func() { k.Shared("größe", ptx.S32, 1) })
	want("not an ASCII letter", func() { k = builder.New("k\n.version 1") })
	want("reserved", func() { k = builder.New("WARP_SZ") })
	want("reserved", func() { k = builder.New("A7") })
	want("more than 4096 bytes", func() { kernels.Unroll(510, func(n int) builder.Ptr { return k.Ptr(fmt.Sprint("p", n), ptx.F32) }) })
	want("cannot have type pred", func() { k.Param("b", ptx.Pred) })
	want("cannot have 0 elements", func() { k.Shared("s", ptx.S32, 0) })
	want("only one shared array", func() { k.DynamicShared("a", ptx.S32); k.DynamicShared("b", ptx.S32) })
	want("1 to 1024 threads", func() { k = builder.New("k"); k.RequireThreads(2048) })
}

// addTwice is a helper, in which a mistake is the caller's.
func addTwice(v builder.Value, w builder.Operand) (line int) { return thisLine(v.Add(w).Mul(w)) }

func thisLine[T any](T) int {
	_, _, line, _ := runtime.Caller(1)
	return line
}

func TestAMistakeInAHelperNamesItsCallerOnce(t *testing.T) {
	_, file, _, _ := runtime.Caller(0)
	for _, foundEarly := range []bool{false, true} {
		k := builder.New("k")
		var wrong builder.Operand = k.Param("f", ptx.F32)
		message := "add.s32: mixed types: operand 2 is f32, want s32"
		if foundEarly {
			wrong, message = 0.5, "float64 0.5 cannot be used as s32"
		}
		var inner, outer int
		for range 3 {
			k.Loop(func() { inner, outer = addTwice(k.Lane(), wrong), thisLine(0) })
		}
		direct := thisLine(k.Lane().Add(wrong))
		_, err := k.PTX(ptx.SM90)
		want := fmt.Sprintf("kernel \"k\": %[1]s:%[2]d: %[3]s (called from %[1]s:%[4]d)\n%[1]s:%[5]d: %[3]s", file, inner, message, outer, direct)
		if err == nil || err.Error() != want {
			t.Errorf("got\n%v\nwant\n%s", err, want)
		}
	}
}

func TestAStrayWriteBlamesOnlyItsOwnKernel(t *testing.T) {
	finished, others := builder.New("finished"), make(chan *builder.Kernel)
	dt.Must(finished.Build(ptx.SM90))(t)
	go func() { others <- builder.New("other") }()
	other, k := <-others, builder.New("k")
	builder.Var{}.Set(1)
	later := builder.New("later")

	errs := make(chan error)
	go func() {
		for _, each := range []*builder.Kernel{k, k, finished, other, later} {
			_, err := each.Build(ptx.SM90)
			errs <- err
		}
	}()
	for range 2 {
		dt.WantError(t, <-errs, "a zero Var or Ptr is written to")
	}
	for range 3 {
		dt.Check(t, <-errs)
	}
}

func TestUnknownTarget(t *testing.T) {
	_, err := builder.New("k").PTX(70)
	dt.WantError(t, err, "sm_70", "sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120")
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "one\ntrap;\r\ntrap;\rtrap; */ größe \x00 \u2028trap; \xff \\"
	write := func(text string) *builder.Kernel {
		k := builder.New("add") // an instruction's name, as are the others here
		k.Doc(text, text)
		k.Comment(text)
		k.Shared("ld", ptx.S32, 1).Store(0, k.Param("add", ptx.S32, text))
		return k
	}
	code := func(k *builder.Kernel) (lines []string) {
		for line := range strings.Lines(dt.Must(k.PTX(ptx.SM90))(t)) {
			if strings.ContainsFunc(line, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' }) {
				t.Errorf("line %q is not plain ASCII", line)
			}
			if !strings.HasPrefix(strings.TrimSpace(line), "//") {
				lines = append(lines, line)
			}
		}
		return lines
	}
	if got, want := strings.Join(code(write(hostile)), ""), strings.Join(code(write("plain")), ""); got != want {
		t.Errorf("comments changed the code to\n%s", got)
	}
	ptxas.Need(t)
	dt.Must(ptxas.Assemble(t, dt.Must(write(hostile).PTX(ptx.SM90))(t), ptx.SM90))(t)
}

func TestPTXFollowsLaterEdits(t *testing.T) {
	k := builder.New("k")
	dt.Must(k.PTX(ptx.SM90))(t)
	k.Barrier()
	if text := dt.Must(k.PTX(ptx.SM90))(t); !strings.Contains(text, "bar.sync 0;") {
		t.Errorf("stale PTX:\n%s", text)
	}
}

func TestDeclarationsAreACopy(t *testing.T) {
	k := builder.New("k")
	k.Ptr("x", ptx.F32).Store(0, 1)
	declared := k.Declarations()
	if len(declared.Params) != 1 || declared.Params[0].Name != "x" || declared.Body != nil {
		t.Fatalf("got %+v, want parameter x and no body", declared)
	}
	declared.Params[0].Name = "y"
	if text := dt.Must(k.PTX(ptx.SM90))(t); !strings.Contains(text, "$arg_x") {
		t.Errorf("the kernel has changed:\n%s", text)
	}
}

func TestVersionsAreTheLowestThatWork(t *testing.T) {
	ptxas.Need(t)
	for _, target := range ptx.Targets() {
		text, version := dt.Must(RowDot(ptx.F64).PTX(target))(t), target.Version()
		dt.Must(ptxas.Assemble(t, text, target))(t)
		previous := version - 1
		if version == 70 {
			previous = 65
		}
		_, err := ptxas.Assemble(t, strings.Replace(text, ".version "+version.String(), ".version "+previous.String(), 1), target)
		dt.WantError(t, err, "does not support .target "+target.String())
	}
}

func TestFitBlocksAsksForNoMoreThanCanFit(t *testing.T) {
	ptxas.Need(t)
	for _, target := range ptx.Targets() {
		for _, threads := range []int{1, 32, 65, 1024} {
			k := builder.New("k")
			k.RequireThreads(threads)
			k.FitBlocks(64)
			dt.Must(ptxas.Assemble(t, dt.Must(k.PTX(target))(t), target))(t)
		}
	}
}

func TestLimitRegisters(t *testing.T) {
	limited := func(registers int) *builder.Kernel {
		k := builder.New("k")
		k.LimitRegisters(registers)
		return k
	}
	both := limited(64)
	both.RequireThreads(32)
	both.FitBlocks(2)
	for _, k := range []*builder.Kernel{limited(23), limited(256), both} {
		_, err := k.PTX(ptx.SM90)
		dt.WantError(t, err, "a limit on registers")
	}
	if text := dt.Must(limited(80).PTX(ptx.SM90))(t); !strings.Contains(text, ".maxnreg 80\n") {
		t.Errorf("no limit in\n%s", text)
	}
	ptxas.Need(t)
	for _, target := range ptx.Targets() {
		for _, registers := range []int{24, 255} {
			dt.Must(ptxas.Assemble(t, dt.Must(limited(registers).PTX(target))(t), target))(t)
		}
	}
}

func TestZeroKernel(t *testing.T) {
	var k builder.Kernel
	k.If(k.GlobalID().Eq(0), k.Barrier)
	_, err := k.PTX(ptx.SM90)
	dt.WantError(t, err, "not made by New")
	_, err = (*builder.Kernel)(nil).PTX(ptx.SM90)
	dt.WantError(t, err, "not made by New")
}

func TestOmitLinesChangesOnlyTheErrors(t *testing.T) {
	write := func(prepare func(*builder.Kernel)) *builder.Kernel {
		k := builder.New("sum")
		prepare(k)
		k.Ptr("x", ptx.S32).Store(0, k.WarpAddInt(k.Lane()))
		return k
	}
	traced, untraced := write(func(*builder.Kernel) {}), write((*builder.Kernel).OmitLines)
	if got, want := dt.Must(untraced.PTX(ptx.SM90))(t), dt.Must(traced.PTX(ptx.SM90))(t); got != want {
		t.Errorf("without lines:\n%s\nwith them:\n%s", got, want)
	}
	untraced.Lane().Add(untraced.Const(ptx.F32, 1))
	_, err := untraced.PTX(ptx.SM90)
	dt.WantError(t, err, "unknown line", "mixed types")
}
