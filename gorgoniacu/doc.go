// Package gorgoniacu runs the library on a context and stream of gorgonia.org/cu,
// and on its device memory without a copy. It exists only with the build tag
// gorgonia, since cu needs cgo and the CUDA 12 headers; docs/interop.md says
// how to build it.
//
// Modules are loaded, memory is allocated and copied, and kernels are launched
// through cu. What cu lacks, such as cooperative launches, large shared memory,
// pinned memory and graphs, goes to the built-in binding on the same handles.
package gorgoniacu
