// Package golden pins the PTX of the library's kernels. It has only tests.
//
// testdata/manifest.txt has a hash for every variant in the catalogue, over all
// targets. Beside it is one .ptx file for each kernel, its shortest variant,
// so that a change can be read as a diff. After a deliberate change, rewrite both with
//
//	go test ./golden -update
//
// released.txt holds each released kernel to its grid, block, shared memory,
// arguments and mailbox, since programs launch what ptxgen prints. -release adds the new ones.
//
// The tests also have ptxas assemble those files, and are skipped without it.
// With PTXLA_ASSEMBLE=all they need ptxas, and assemble every variant: see worthAssembling.
// While working on one family, -only gemm keeps to the names that begin so.
package golden
