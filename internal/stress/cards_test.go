package stress

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/internal/seeded"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// limited is a back end that poses as a card, has no memory behind its addresses and runs nothing.
// Package device holds each launch to the limits that it reports.
type limited struct {
	driver.Backend
	card tuning.Card

	mu       sync.Mutex
	used     driver.Address
	kernels  []*ptx.Kernel
	launched map[*ptx.Kernel]bool
}

func openLimited(t testing.TB, name string) (*limited, *device.Stream) {
	card := tuning.Cards[name]
	l := &limited{Backend: emu.Pose(name, card, 1), card: card, launched: map[*ptx.Kernel]bool{}}
	d := dt.Must(device.FromBackend(l))(t)
	t.Cleanup(func() { dt.Check(t, d.Close()) })
	return l, d.Stream()
}

func (l *limited) Info() driver.Info {
	info := l.Backend.Info()
	info.MemoryBytes, info.Emulated = math.MaxInt, false
	return info
}

func (l *limited) Alloc(_ driver.Stream, bytes int) (driver.Address, error) {
	const alignment = 256
	l.mu.Lock()
	defer l.mu.Unlock()
	address := l.used + alignment
	l.used = address + driver.Address(bytes/alignment*alignment)
	return address, nil
}

func (*limited) Free(driver.Stream, driver.Address) error { return nil }

func (*limited) Fill(driver.Stream, driver.Address, int, uint32) error { return nil }

func (*limited) CopyIn(driver.Stream, driver.Address, []byte) error { return nil }

func (*limited) CopyOut(_ driver.Stream, dst []byte, _ driver.Address) error {
	clear(dst)
	return nil
}

func (l *limited) Load(k *ptx.Kernel, _ string) (driver.Function, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kernels = append(l.kernels, k)
	return driver.Function(len(l.kernels) - 1), nil
}

// ResidentBlocks takes a kernel to use as many registers as it is allowed.
func (l *limited) ResidentBlocks(f driver.Function, threads, dynamicBytes int) (int, error) {
	const threadsWithAllRegisters = 256
	k := l.kernels[f]
	byRegisters := max(1, k.BlocksPerSM, threadsWithAllRegisters/threads)
	byShared := l.card.BlocksWithShared(k.SharedLayout().Static + dynamicBytes)
	return l.card.Multiprocessors * min(byRegisters, byShared, l.card.Target.MaxResidentThreads()/threads), nil
}

func (l *limited) Launch(_ driver.Stream, f driver.Function, _ driver.Geometry, _ []uint64) error {
	l.launched[l.kernels[f]] = true
	return nil
}

// With PTXLA_SWEEP=all the cards share out half of the shapes. Otherwise each precision takes a few shapes on the card that is hardest for it.
func TestPlansKeepToEachCardsLimits(t *testing.T) {
	t.Parallel()
	singles, doubles, every := []string{"H20"}, []string{"T4"}, 37
	if seeded.Thorough() {
		singles, every = slices.Sorted(maps.Keys(tuning.Cards)), 2*len(tuning.Cards)
		doubles = singles
	}
	for i, name := range singles {
		t.Run(name+"/f32", func(t *testing.T) {
			t.Parallel()
			l, s := openLimited(t, name)
			sweepPrecision[float32, complex64](t, s, sample{i, every})
			if !l.card.FastFloat64 {
				wantSinglePrecision(t, l)
			}
		})
	}
	for i, name := range doubles {
		t.Run(name+"/f64", func(t *testing.T) {
			t.Parallel()
			_, s := openLimited(t, name)
			sweepPrecision[float64, complex128](t, s, sample{i, every})
		})
	}
}

// wantSinglePrecision allows float64 only in the single-precision variants that package golden allows a few steps of it.
func wantSinglePrecision(t *testing.T, l *limited) {
	for k := range l.launched {
		has := func(dtype string) bool { return strings.Contains(k.Name, "_"+dtype) }
		text, isSingle := dt.Must(k.Print())(t), (has("f32") || has("c64")) && !has("f64")
		if strings.Contains(text, "mma.") || !isSingle && strings.Contains(text, ".f64") {
			t.Errorf("a float32 call launched %s, which computes in float64", k.Name)
		}
	}
	if len(l.launched) < 30 {
		t.Errorf("only %d kernels were launched", len(l.launched))
	}
}
