// Package seeded makes a package's rapid properties draw the same cases on every run.
package seeded

import (
	"cmp"
	"flag"
	"log"
	"os"
	"strconv"
	"testing"

	_ "pgregory.net/rapid" // defines the flags
)

// Thorough reports whether PTXLA_SWEEP=all asks for the tests that take long.
func Thorough() bool { return os.Getenv("PTXLA_SWEEP") == "all" }

// Main is a TestMain that gives each property that many cases from a fixed seed, or half as many on the emulator
// unless [Thorough], and writes no fail files. These are defaults, so a longer hunt is
//
//	go test ./blas -run Properties -rapid.seed 0 -rapid.checks 2000
//
// where seed 0 asks for a random one. A failure prints the seed that repeats it.
func Main(m *testing.M, checks int) {
	if !Thorough() && cmp.Or(os.Getenv("PTXLA_DEVICE"), "emulator") == "emulator" {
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
