// Package mtx reads and writes Matrix Market files: coordinate and array
// formats; real, complex, integer and pattern fields; general, symmetric,
// skew-symmetric and Hermitian storage.
//
// Every file becomes a [Matrix], a list of 0-based entries with symmetry
// expanded. [MatrixOf.Dense] and [FromDense] convert to and from row-major data.
// Complex values need the twins that end in Of, such as ReadOf[complex128].
//
// # Limits
//
// A matrix has at most 2^31-1 rows and as many columns, and a file stores at
// most 2^31-1 entries. Reading allocates for the entries it finds, never for
// the number a file declares. [MatrixOf.Dense] returns at most 2^28 elements.
// A line is shorter than 1 MiB. Values of an integer file lie within
// ±2^53, where float64 is exact.
package mtx
