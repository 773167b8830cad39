// Package seeded makes a package's rapid properties draw the same cases on every run.
package seeded

import (
	"flag"
	"log"
	"strconv"
	"testing"

	_ "pgregory.net/rapid" // defines the flags
)

// Main is a TestMain that gives each property that many cases from a fixed seed,
// and writes no fail files. These are defaults, so a longer hunt is
//
//	go test ./blas -run Properties -rapid.seed 0 -rapid.checks 2000
//
// where seed 0 asks for a random one. A failure prints the seed that repeats it.
func Main(m *testing.M, checks int) {
	for name, value := range map[string]string{
		"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true", "rapid.shrinktime": "3s",
	} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
