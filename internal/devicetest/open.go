package devicetest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/cuda"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// openOther opens a GPU through the back end that a build tag adds, for each further value of PTXLA_DEVICE.
var openOther = map[string]func(testing.TB) *device.Device{}

// anchor stays open, so that the driver does not rebuild its context for each test.
var anchor = sync.OnceValues(func() (*device.Device, error) { return device.Open(0) })

// Stream returns the stream of a new device, which is closed, with all its
// matrices, when the test ends.
func Stream(t testing.TB) *device.Stream {
	t.Helper()
	return open(t, chosenCard(t))
}

// SmallStream is [Stream] with the emulator's few multiprocessors, whatever card it
// poses as. It is for tests that fill the card, and would take minutes to fill a real one.
func SmallStream(t testing.TB) *device.Stream {
	t.Helper()
	return open(t, withClass(t, chosenCard(t).Class))
}

// StreamFor is [Stream] for the usual class of a target, whatever the settings choose.
// It skips the test on a GPU that is too old, or has too little shared memory.
func StreamFor(t testing.TB, target ptx.Target) *device.Stream {
	t.Helper()
	return open(t, withClass(t, target.Class()))
}

// EachTarget runs test on each class that kernels have a path of their own for.
func EachTarget(t *testing.T, test func(t *testing.T, s *device.Stream)) {
	t.Helper()
	classes := []ptx.Class{ptx.SM75.Class(), ptx.SM80.Class(), ptx.SM86.Class(), ptx.SM90.Class()}
	if OnGPU() { // the emulator has time for this one only in a run of its own
		classes = append(classes, ptx.Class{Target: ptx.SM90})
	}
	for _, class := range classes {
		t.Run(class.String(), func(t *testing.T) { test(t, open(t, withClass(t, class))) })
	}
}

// Backend returns a back end like that of [Stream], for a test to wrap. Its device must be closed.
func Backend(t testing.TB) driver.Backend {
	t.Helper()
	return newBackend(t, chosenCard(t))
}

// Posing reports whether a setting has changed the device from its usual self.
func Posing() bool { return os.Getenv("PTXLA_CARD")+os.Getenv("PTXLA_TARGET") != "" }

// ownCard returns the profile of the test device when it does not pose.
func ownCard(t testing.TB) tuning.Card {
	t.Helper()
	if !OnGPU() {
		return emu.SmallCard(ptx.SM90.Class())
	}
	if choice := os.Getenv("PTXLA_DEVICE"); choice != "gpu" && openOther[choice] == nil {
		t.Fatalf("PTXLA_DEVICE is %q, not emulator, gpu or, with the build tag of that name, gorgonia", choice)
	}
	info := Must(anchor())(t).Info()
	return tuning.Card{Class: info.Class(), Multiprocessors: info.Multiprocessors, SharedBytes: info.MaxSharedBytes}
}

func withClass(t testing.TB, class ptx.Class) tuning.Card {
	t.Helper()
	return tuning.Card{Class: class, Multiprocessors: ownCard(t).Multiprocessors, SharedBytes: class.MaxSharedBytes()}
}

func chosenCard(t testing.TB) tuning.Card {
	t.Helper()
	if name := os.Getenv("PTXLA_CARD"); name != "" {
		card, ok := tuning.Cards[name]
		if !ok {
			t.Fatalf("PTXLA_CARD is %q, not one of %v", name, slices.Sorted(maps.Keys(tuning.Cards)))
		}
		return card
	}
	forced := os.Getenv("PTXLA_TARGET")
	if forced == "" {
		return ownCard(t)
	}
	i := slices.IndexFunc(ptx.Classes(), func(c ptx.Class) bool { return c.String() == "sm_"+forced })
	if i < 0 {
		t.Fatalf("PTXLA_TARGET is %q, which is not what follows sm_ in one of %v", forced, ptx.Classes())
	}
	return withClass(t, ptx.Classes()[i])
}

func open(t testing.TB, card tuning.Card) *device.Stream {
	t.Helper()
	var d *device.Device
	switch other := openOther[os.Getenv("PTXLA_DEVICE")]; {
	case other == nil:
		d = Must(device.FromBackend(newBackend(t, card)))(t)
	case card == ownCard(t):
		d = other(t)
	default:
		t.Skip("this back end cannot pose")
	}
	t.Cleanup(func() { Check(t, d.Close()) })
	return d.Stream()
}

func newBackend(t testing.TB, card tuning.Card) driver.Backend {
	t.Helper()
	if !OnGPU() {
		backend := emu.Pose(card.String(), card, 1)
		if folder := os.Getenv("PTXLA_LAUNCHED"); folder != "" {
			return &recorder{Backend: backend, folder: folder}
		}
		return backend
	}
	own := ownCard(t)
	if own.Target < card.Target || own.SharedBytes < card.SharedBytes {
		t.Skipf("the GPU is %v", own.Class)
	}
	backend := Must(cuda.Open(0))(t)
	if card == own {
		return backend
	}
	info := backend.Info()
	info.Target, info.FastFloat64, info.MaxSharedBytes = card.Target, card.FastFloat64, card.SharedBytes
	info.Multiprocessors = min(own.Multiprocessors, card.Multiprocessors)
	return posing{backend, info}
}

// posing is a GPU that passes for a lesser one.
type posing struct {
	driver.Backend
	info driver.Info
}

func (p posing) Info() driver.Info { return p.info }

// recorder leaves a file for each kernel that it has run, so that package golden can find those that no test runs.
type recorder struct {
	driver.Backend
	folder string
	unrun  sync.Map // driver.Function → its name
}

func (r *recorder) Load(k *ptx.Kernel, text string) (driver.Function, error) {
	f, err := r.Backend.Load(k, text)
	if err == nil {
		r.unrun.Store(f, k.Name)
	}
	return f, err
}

func (r *recorder) Launch(s driver.Stream, f driver.Function, g driver.Geometry, args []uint64) error {
	if err := r.Backend.Launch(s, f, g, args); err != nil {
		return err
	}
	if name, first := r.unrun.LoadAndDelete(f); first {
		return os.WriteFile(filepath.Join(r.folder, name.(string)), nil, 0o666)
	}
	return nil
}
