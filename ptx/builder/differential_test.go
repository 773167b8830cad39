package builder_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/ptxas"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Without a GPU, the test device is an emulator of another target and schedule.
func TestEmulatorAgreesWithTheDevice(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	target := min(s.Device().Info().Target, ptx.SM80)
	for seed := range uint64(drawnPrograms) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p, emulator := drawProgram(seed, target), device.EmulateSeeded(target, 2+seed)
			want, got := p.trace(t, emulator.Stream()), p.trace(t, s)
			dt.Check(t, emulator.Close())
			if report := p.explain(want, got); report != "" {
				t.Errorf("drawProgram(%d, %v) on %s:\n%s", seed, target, s.Device().Info().Name, report)
			}
		})
	}
}

func TestDrawnProgramsAssemble(t *testing.T) {
	ptxas.Need(t)
	t.Parallel()
	count := uint64(3)
	if ptxas.Everything() {
		count = drawnPrograms
	}
	for seed := range count {
		dt.Must(ptxas.Assemble(t, dt.Must(drawProgram(seed, ptx.SM80).PTX(ptx.SM90))(t), ptx.SM90))(t)
	}
}

func TestAMismatchNamesItsInstruction(t *testing.T) {
	p := drawProgram(0, ptx.SM75)
	want := p.trace(t, device.Emulate(ptx.SM75).Stream())
	const thread = 37
	at := slices.IndexFunc(want[thread], func(e entry) bool {
		s := p.statements[e.id]
		return s.result.IsInt() && len(s.operands) > 0
	})
	got, wrong := slices.Clone(want), want[thread][at]
	got[thread] = slices.Clone(want[thread])
	got[thread][at].bits++
	report, s := p.explain(want, got), p.statements[wrong.id]
	for _, part := range []string{"thread 37", s.text, formatBits(s.result, wrong.bits), formatBits(s.result, wrong.bits+1), fmt.Sprintf("#%d = ", s.operands[0])} {
		if !strings.Contains(report, part) {
			t.Errorf("the report lacks %q:\n%s", part, report)
		}
	}
}

// entry is the result of one statement in one thread.
type entry struct {
	id   int
	bits uint64
}

// trace runs p, and returns each thread's entries in the order that it made them.
func (p *drawnProgram) trace(t *testing.T, s *device.Stream) (threads [][]entry) {
	t.Helper()
	inputs, cells := dt.Must(device.Upload(s, p.inputs))(t), dt.Must(device.Zeros[uint64](s, cellWords))(t)
	pitch := entryWords * (p.mostEntries + 1)
	log := dt.Must(device.Zeros[uint64](s, drawnThreads, pitch))(t)
	dt.Check(t, s.Launch(p.Kernel, device.Grid{X: 1}, inputs, cells, log, pitch))
	for words := range slices.Chunk(dt.Must(device.Download(s, log))(t), pitch) {
		var entries []entry
		for ; len(words) > 0 && words[1] != 0; words = words[entryWords:] {
			entries = append(entries, entry{int(words[1]), words[0]})
		}
		threads = append(threads, entries)
	}
	return threads
}

func (p *drawnProgram) same(a, b entry) bool {
	t := p.statements[a.id].result
	return a.id == b.id && (a.bits == b.bits || t.IsFloat() && math.IsNaN(floatOf(t, a.bits)) && math.IsNaN(floatOf(t, b.bits)))
}

// explain describes where threads first differ, for the earliest few statements. It is empty if none does.
func (p *drawnProgram) explain(want, got [][]entry) string {
	const mostStatements, mostThreads = 3, 4
	type difference struct{ id, thread, at int }
	var differences []difference
	for thread := range want {
		w, g := append(slices.Clip(want[thread]), entry{}), append(slices.Clip(got[thread]), entry{})
		for at := range w {
			if !p.same(w[at], g[at]) {
				differences = append(differences, difference{w[at].id, thread, at})
				break
			}
		}
	}
	slices.SortStableFunc(differences, func(a, b difference) int { return cmp.Compare(a.id, b.id) })

	var report strings.Builder
	shown := map[int]int{}
	for _, d := range differences {
		if shown[d.id]++; len(shown) > mostStatements || shown[d.id] > mostThreads {
			continue
		}
		fmt.Fprintf(&report, "thread %d\n  emulator: %s\n  device:   %s\n", d.thread, p.describe(want[d.thread], d.at), p.describe(got[d.thread], d.at))
		s := p.statements[d.id]
		for _, id := range s.operands {
			fmt.Fprintf(&report, "  operand   %s\n", p.describe(want[d.thread], latest(want[d.thread][:d.at], id)))
		}
		fmt.Fprintf(&report, "  after     %s\n", p.describe(want[d.thread], d.at-1))
	}
	return report.String()
}

// latest returns the index of a statement's last entry, or -1.
func latest(entries []entry, id int) int {
	for i, e := range slices.Backward(entries) {
		if e.id == id {
			return i
		}
	}
	return -1
}

func (p *drawnProgram) describe(entries []entry, at int) string {
	if at < 0 || at >= len(entries) {
		return "nothing"
	}
	e := entries[at]
	if e.id < 0 || e.id >= len(p.statements) {
		return fmt.Sprint("the garbled entry ", e)
	}
	s := p.statements[e.id]
	return fmt.Sprintf("#%d = %s = %s", e.id, s.text, formatBits(s.result, e.bits))
}

func formatBits(t ptx.Type, bits uint64) string {
	return fmt.Sprintf("%v %v (%#x)", t, constantOf(t, bits), bits)
}

func floatOf(t ptx.Type, bits uint64) float64 {
	if t == ptx.F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// constantOf returns the Go number that has the given bits as a t.
func constantOf(t ptx.Type, bits uint64) builder.Operand {
	switch t {
	case ptx.S32:
		return int32(bits)
	case ptx.U32:
		return uint32(bits)
	case ptx.S64:
		return int64(bits)
	case ptx.F32, ptx.F64:
		return floatOf(t, bits)
	}
	return bits
}
