package launch

import (
	"gonum.org/v1/gonum/blas"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/kernels"
)

// Uplo checks a caller's flag and returns it as a kernel's parameter.
func Uplo(uplo blas.Uplo) (kernels.Uplo, error) {
	switch uplo {
	case blas.Lower:
		return kernels.Lower, nil
	case blas.Upper:
		return kernels.Upper, nil
	}
	return "", bad.Argument("uplo is %q, not Lower or Upper", rune(uplo))
}

// Trans is [Uplo] for a transpose. ConjTrans is Transposed too: conjugating is left to the caller.
func Trans(trans blas.Transpose) (kernels.Trans, error) {
	switch trans {
	case blas.NoTrans:
		return kernels.NoTrans, nil
	case blas.Trans, blas.ConjTrans:
		return kernels.Transposed, nil
	}
	return "", bad.Argument("trans is %q, not NoTrans, Trans or ConjTrans", rune(trans))
}

// Side checks a caller's flag and reports whether it is Right.
func Side(side blas.Side) (right bool, err error) {
	if side != blas.Left && side != blas.Right {
		return false, bad.Argument("side is %q, not Left or Right", rune(side))
	}
	return side == blas.Right, nil
}

// Diag is [Uplo] for a diagonal type.
func Diag(diag blas.Diag) (kernels.Diag, error) {
	switch diag {
	case blas.NonUnit:
		return kernels.NonUnit, nil
	case blas.Unit:
		return kernels.Unit, nil
	}
	return "", bad.Argument("diag is %q, not NonUnit or Unit", rune(diag))
}
