// Package fuse compiles mathematics that is written in Go to one kernel.
//
// A [Map] applies a function to each element of some matrices, and may reduce the results. [Exp], [Log] and their like are ready-made maps.
//
// A [Program] computes with small matrices, for each member of a batch: it multiplies, solves, factors and loops, and keeps
// all that lies between its inputs and its outputs on the chip.
//
// Make either once, and run it many times. The Go function that defines it runs when it is made, and a device compiles
// its kernel at the first run. No constructor returns an error: a mistake comes back from each run, with its Go file and line.
package fuse
