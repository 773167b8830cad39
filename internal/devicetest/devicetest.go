// Package devicetest lets one suite of tests run on the emulator and on a GPU.
//
// PTXLA_DEVICE chooses: "emulator", the default, "gpu", which fails where there
// is none, or "gorgonia", for package gorgoniacu's back end.
//
// PTXLA_TARGET, such as 75 or 90_slow64, forces the class of the kernels. PTXLA_CARD, such as
// T4, has the device pose as that card, with its multiprocessors too. With PTXLA_LAUNCHED,
// a folder, the emulator leaves an empty file there for each kernel that it runs.
package devicetest

import (
	"testing"

	"github.com/ptxla/ptxla/internal/seeded"
)

// OnGPU reports whether the tests run on a GPU.
func OnGPU() bool { return seeded.OnGPU() }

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

// NeedTime skips a test that takes the emulator long, unless that is asked for.
func NeedTime(t testing.TB) {
	t.Helper()
	if seeded.Hurried() {
		t.Skip("needs PTXLA_SWEEP=all, or a GPU")
	}
}

// Sizes returns small, followed by large if [Large].
func Sizes[T any](small []T, large ...T) []T {
	if Large() {
		return append(small[:len(small):len(small)], large...)
	}
	return small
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

// Extremes is [Four] on a GPU. The emulator runs only float32 and complex128, which between them have each kind and each precision.
func Extremes(t *testing.T, f32, f64, c64, c128 func(*testing.T)) {
	if OnGPU() {
		Four(t, f32, f64, c64, c128)
		return
	}
	t.Parallel()
	t.Run("f32", func(t *testing.T) { t.Parallel(); f32(t) })
	t.Run("c128", func(t *testing.T) { t.Parallel(); c128(t) })
}
