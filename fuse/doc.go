// Package fuse compiles mathematics that is written in Go to one kernel.
package fuse
