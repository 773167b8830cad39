// Package seeded makes a package's rapid properties draw the same cases on every run.
package seeded

import (
	"flag"
	"log"
	"os"
	"strconv"
	"testing"

	_ "pgregory.net/rapid" // defines the flags
)

// Thorough reports whether PTXLA_SWEEP=all asks for the tests that take long.
func Thorough() bool { return os.Getenv("PTXLA_SWEEP") == "all" }

// OnGPU reports whether the tests run on a GPU.
func OnGPU() bool {
	choice := os.Getenv("PTXLA_DEVICE")
	return choice != "" && choice != "emulator"
}

// Hurried reports whether the tests run on the emulator, and are not [Thorough].
func Hurried() bool { return !OnGPU() && !Thorough() }

// Main is a TestMain that gives each property that many cases from a fixed seed, or half as many
// if [Hurried], and writes no fail files. These are defaults, so a longer hunt is
//
//	go test ./blas -run Properties -rapid.seed 0 -rapid.checks 2000
//
// where seed 0 asks for a random one. A failure prints the seed that repeats it.
func Main(m *testing.M, checks int) {
	if Hurried() {
		checks /= 2
	}
	for name, value := range map[string]string{
		"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true", "rapid.shrinktime": "3s",
	} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
