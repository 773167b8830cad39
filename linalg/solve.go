package linalg

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
)

// Solve returns X such that A·X = B, where a is n×n and b has n rows and any
// number of columns. To solve with one A again and again, use [NewLU].
//
// A member fails with [ErrNotFinite] if A has an infinite or NaN element or its
// factors overflow, and with [ErrSingular] if a pivot is exactly zero. No tolerance is
// applied, and rounding can hide a singular matrix: [LU.Rcond] tells how far to trust X.
// B and X are not checked: an infinity or NaN in B passes into that column of X, and X can overflow.
func Solve[T Float](s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error) {
	return binary(s, "linalg.Solve", a, b, checkSystem(a, b), a.Rows(), b.Cols(), func(x device.Matrix[T]) error {
		w := launch.Scratch{Stream: s}
		lu := launch.Temporary[T](&w, a.Batch(), a.Rows(), a.Rows())
		piv, info := launch.Temporary[int32](&w, a.Batch(), a.Rows(), 1), launch.Temporary[int32](&w, a.Batch(), 1, 1)
		w.Do(func() error { return blas.Copy(s, a, lu) })
		w.Do(func() error { return blas.Copy(s, b, x) })
		if a.Batch() == x.Batch() {
			w.Do(func() error { return lapack.Gesv(s, lu, piv, x, info) })
		} else {
			w.Do(func() error { return lapack.Getrf(s, lu, piv, info) })
			w.Do(func() error { return lapack.Getrs(s, blas.NoTrans, lu, piv, x) })
		}
		w.Do(func() error { return eliminationFailures(s, a, lu, info, x.Batch()) })
		return w.Close()
	})
}

// SolveTriangular returns X such that op(A)·X = B, where A is the uplo triangle
// of the n×n matrix a, and op transposes or not. The other triangle is never
// read, nor with [blas.Unit] is the diagonal.
//
// A member fails with [ErrNotFinite] if an element that is read is infinite or
// NaN, and with [ErrSingular] if it has a zero on the diagonal. As in [Solve], B and X are not checked.
func SolveTriangular[T Float](s *device.Stream, uplo blas.Uplo, trans blas.Transpose, diag blas.Diag, a, b device.Matrix[T]) (device.Matrix[T], error) {
	return binary(s, "linalg.SolveTriangular", a, b, checkSystem(a, b), a.Rows(), b.Cols(), func(x device.Matrix[T]) error {
		w := launch.Scratch{Stream: s}
		info := launch.Temporary[int32](&w, x.Batch(), 1, 1)
		w.Do(func() error { return blas.Copy(s, b, x) })
		w.Do(func() error { return lapack.Trtrs(s, uplo, trans, diag, a, x, info) })
		if x.Batch() > 0 {
			read := suspectElements(&w, uplo, diag, a, x)
			w.Do(func() error { return eliminationFailures(s, read, nothingOf(a), info.Members(0, a.Batch()), x.Batch()) })
		}
		return w.Close()
	})
}

// suspectElements returns the elements of a that may not be finite, of those read
// in solving for x. One off the diagonal shows in x, so the triangle seldom needs a copy.
func suspectElements[T Float](w *launch.Scratch, uplo blas.Uplo, diag blas.Diag, a, x device.Matrix[T]) device.Matrix[T] {
	var spoilt []bool
	w.Do(func() (err error) {
		spoilt, err = notFinite(w.Stream, x)
		return err
	})
	switch {
	case x.Cols() == 0 || slices.Contains(spoilt, true):
		triangle := launch.Temporary[T](w, a.Batch(), a.Rows(), a.Cols())
		w.Do(func() error { return copyTriangle(w.Stream, uplo, diag, a, triangle) })
		return triangle
	case diag == blas.Unit:
		return nothingOf(a)
	}
	return a.Diag(0)
}

// nothingOf returns as many empty members as m has.
func nothingOf[T Float](m device.Matrix[T]) device.Matrix[T] { return m.Slice(0, 0, 0, 0) }

// copyTriangle sets dst to the elements of a that a triangular solve reads, and to zero elsewhere.
func copyTriangle[T Float](s *device.Stream, uplo blas.Uplo, diag blas.Diag, a, dst device.Matrix[T]) error {
	offset := 0
	if diag == blas.Unit {
		offset = 1
	}
	if uplo == blas.Upper {
		return blas.Triu(s, offset, a, dst)
	}
	return blas.Tril(s, -offset, a, dst)
}

// Inv returns the inverse of the square matrix a. [Solve] is faster and more
// accurate than a product with it.
//
// A member fails with [ErrSingular] as in [Solve], and with [ErrNotFinite] if A
// or the computed inverse has an infinite or NaN element.
func Inv[T Float](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	if err := checkSquare(s, a); err != nil {
		return device.Matrix[T]{}, check.Named("linalg.Inv", err)
	}
	return unary(s, "linalg.Inv", a, a.Rows(), a.Rows(), func(inv device.Matrix[T]) error {
		w := launch.Scratch{Stream: s}
		info := launch.Temporary[int32](&w, a.Batch(), 1, 1)
		w.Do(func() error { return lapack.Inv(s, a, inv, info) })
		w.Do(func() error { return eliminationFailures(s, a, inv, info, a.Batch()) })
		return w.Close()
	})
}

// Det returns the determinant of each member of the square matrix a. A singular
// member is no failure, and one with a NaN gives NaN. Determinants of large
// matrices easily overflow or underflow, and [SlogDet] is for that.
func Det[T Float](s *device.Stream, a device.Matrix[T]) (dets []T, err error) {
	f, err := factorLU(s, a)
	if err == nil {
		dets, err = f.det(s)
		err = errors.Join(err, f.free())
	}
	return dets, check.Named("linalg.Det", err)
}

// SlogDet is [Det] in the form sign·exp(logAbs), which overflows only if an element of
// A's factors does. The sign is 1 or -1, but a singular member has sign 0 and logAbs -Inf.
func SlogDet[T Float](s *device.Stream, a device.Matrix[T]) (sign, logAbs []T, err error) {
	f, err := factorLU(s, a)
	if err == nil {
		sign, logAbs, err = f.slogDet(s)
		err = errors.Join(err, f.free())
	}
	return sign, logAbs, check.Named("linalg.SlogDet", err)
}

func checkSquare[T Float](s *device.Stream, a device.Matrix[T]) error {
	matrix := check.In("a", a)
	_, err := check.Operands(s, matrix)
	return cmp.Or(err, check.Square(matrix))
}

// checkSystem checks the shapes of A·X = B.
func checkSystem[T Float](a, b device.Matrix[T]) error {
	matrix := check.In("a", a)
	return cmp.Or(check.Square(matrix), check.Shape(check.In("b", b), a.Rows(), b.Cols(), matrix))
}

// errOverflow is the failure of a member whose own elements are all finite.
var errOverflow = fmt.Errorf("elimination overflows, and then %w", ErrNotFinite)

// eliminationFailures waits for the elimination that made eliminated and info of a. It
// returns the failures among batch results, all of which stand on a's member if it has just one.
func eliminationFailures[T Float](s *device.Stream, a, eliminated device.Matrix[T], info device.Matrix[int32], batch int) error {
	before, beforeErr := notFinite(s, a)
	after, afterErr := notFinite(s, eliminated)
	statuses, err := device.Download(s, info)
	if err = cmp.Or(beforeErr, afterErr, err); err != nil {
		return err
	}
	var failed BatchError
	for member, status := range statuses {
		switch {
		case before[member]:
			failed = append(failed, &MemberError{member, -1, ErrNotFinite})
		case status != 0:
			failed = append(failed, &MemberError{member, int(status) - 1, ErrSingular})
		case after[member]:
			failed = append(failed, &MemberError{member, -1, errOverflow})
		}
	}
	return broadcastFailures(failed, a.Batch(), batch)
}

// notFinite tells which members of m have an infinite or NaN element.
func notFinite[T Float](s *device.Stream, m device.Matrix[T]) ([]bool, error) {
	found := make([]bool, m.Batch())
	if m.Len() == 0 {
		return found, nil
	}
	largest, err := perMember(s, m.Batch(), func(dst device.Matrix[T]) error { return blas.MaxAbs(s, m, dst) })
	for member, size := range largest {
		found[member] = math.IsNaN(float64(size)) || math.IsInf(float64(size), 0)
	}
	return found, err
}

// broadcastFailures returns a copy of the failures among an input's members, as those among batch results, or nil.
func broadcastFailures(failed BatchError, members, batch int) error {
	if len(failed) == 0 || batch == 0 {
		return nil
	}
	var results BatchError
	for _, e := range failed {
		for member := e.Member; member < batch; member += members {
			results = append(results, &MemberError{member, e.Pivot, e.Err})
		}
	}
	return results
}
