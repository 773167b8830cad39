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

func TestZeroKernel(t *testing.T) {
	var k builder.Kernel
	k.If(k.GlobalID().Eq(0), k.Barrier)
	_, err := k.PTX(ptx.SM90)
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
