// Package manual holds the kernels that docs/kernels.md shows, so that tests and ptxbench run what it prints.
package manual
