// Package devicetest lets one suite of tests run on the emulator and on a GPU.
//
// PTXLA_DEVICE chooses: "emulator", the default, "gpu", which fails where there
// is none, or "gorgonia", for package gorgoniacu's back end. PTXLA_TARGET, such as 75, forces the target of the kernels.
package devicetest

import (
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
)

// OnGPU reports whether the tests run on a GPU.
func OnGPU() bool {
	choice := os.Getenv("PTXLA_DEVICE")
	return choice != "" && choice != "emulator"
}

// Large reports whether to add the sizes that need a GPU. -short leaves them
// out, for runs under compute-sanitizer.
func Large() bool { return OnGPU() && !testing.Short() }

// NeedLarge skips a test unless [Large].
func NeedLarge(t testing.TB) {
	t.Helper()
	if !Large() {
		t.Skip("needs PTXLA_DEVICE=gpu without -short")
	}
}

// Sizes returns small, followed by large if [Large].
func Sizes[T any](small []T, large ...T) []T {
	if Large() {
		return append(small[:len(small):len(small)], large...)
	}
	return small
}

// openers open a GPU for each value of PTXLA_DEVICE.
var openers = map[string]func(testing.TB, ptx.Target) *device.Device{
	"gpu": func(t testing.TB, target ptx.Target) *device.Device { return Must(device.OpenAs(0, target))(t) },
}

// anchor stays open, so that the driver does not rebuild its context for each test.
var anchor = sync.OnceValues(func() (*device.Device, error) { return device.Open(0) })

// Stream returns the stream of a new device, which is closed, with all its
// matrices, when the test ends.
func Stream(t testing.TB) *device.Stream {
	t.Helper()
	forced := os.Getenv("PTXLA_TARGET")
	if forced == "" {
		return StreamFor(t, newest(t))
	}
	sm, err := strconv.Atoi(forced)
	if err != nil {
		t.Fatalf("PTXLA_TARGET: %v", err)
	}
	return StreamFor(t, ptx.Target(sm))
}

func newest(t testing.TB) ptx.Target {
	t.Helper()
	if !OnGPU() {
		return ptx.SM90
	}
	if choice := os.Getenv("PTXLA_DEVICE"); openers[choice] == nil {
		t.Fatalf("PTXLA_DEVICE is %q, not emulator, gpu or, with the build tag of that name, gorgonia", choice)
	}
	return Must(anchor())(t).Info().Target
}

// StreamFor is [Stream] for the given target. It skips the test on a GPU that is too old, or has too little shared memory.
func StreamFor(t testing.TB, target ptx.Target) *device.Stream {
	t.Helper()
	d := device.Emulate(target)
	if OnGPU() {
		if have := newest(t); have < target || have.MaxSharedBytes() < target.MaxSharedBytes() {
			t.Skipf("the GPU is %v", have)
		}
		d = openers[os.Getenv("PTXLA_DEVICE")](t, target)
	}
	t.Cleanup(func() { Check(t, d.Close()) })
	return d.Stream()
}

// EachTarget runs test on each target that kernels have a path of their own for.
func EachTarget(t *testing.T, test func(t *testing.T, s *device.Stream)) {
	t.Helper()
	for _, target := range []ptx.Target{ptx.SM75, ptx.SM80, ptx.SM86, ptx.SM90} {
		t.Run(target.String(), func(t *testing.T) { test(t, StreamFor(t, target)) })
	}
}

// Both runs a generic test in both precisions, in parallel with other tests.
func Both(t *testing.T, f32, f64 func(*testing.T)) {
	t.Parallel()
	t.Run("f32", func(t *testing.T) { t.Parallel(); f32(t) })
	t.Run("f64", func(t *testing.T) { t.Parallel(); f64(t) })
}

// Four is [Both] for the real and the complex types.
func Four(t *testing.T, f32, f64, c64, c128 func(*testing.T)) {
	Both(t, f32, f64)
	t.Run("c64", func(t *testing.T) { t.Parallel(); c64(t) })
	t.Run("c128", func(t *testing.T) { t.Parallel(); c128(t) })
}
