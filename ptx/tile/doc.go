// Package tile writes kernels in terms of whole tiles of matrices.
package tile
