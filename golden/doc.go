// Package golden pins the PTX of the library's kernels. It has only tests.
//
// testdata/manifest.txt has a hash for every variant in the catalogue, over all
// classes. Beside it is one .ptx file for each kernel, its shortest variant,
// so that a change can be read as a diff. After a deliberate change, rewrite both with
//
//	go test ./golden -update
//
// Programs launch what ptxgen prints, so each kernel of package released is held to its symbol,
// arguments and block, and to the values of its formulas for the grid, the shared memory and the
// mailbox. Before a release, promise the new kernels that do a whole routine in one launch with
//
//	go test ./golden -run TestRelease$ -release
//
// The tests also have ptxas assemble those files, and are skipped without it.
// With PTXLA_ASSEMBLE=all they need ptxas, and assemble every variant: see worthAssembling.
// While working on one family, -only gemm keeps to the names that begin so.
package golden
