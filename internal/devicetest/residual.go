package devicetest

import "math/cmplx"

// ProductError returns the largest error of an element of got as alpha·A·B + beta·C, in
// units of ε·(|alpha|·|A|·|B| + |beta|·|C|), for [WantSmall]. Batches of one broadcast,
// and c is not read if beta is 0. Of a large product it takes a sample.
func ProductError[T Number](got Host[T], alpha T, a, b Host[T], beta T, c Host[T]) (worst float64) {
	rows, cols, depth, step := got.Shape[1], got.Shape[2], a.Shape[2], 1
	if terms := len(got.Data) * depth; terms > 1<<22 {
		step = min(61*(1+terms>>30), len(got.Data)/16) | 1
	}
	left, right := Host[complex128]{a.Shape, Convert[complex128](a.Data)}, Host[complex128]{b.Shape, Convert[complex128](b.Data)}
	for e := 0; e < len(got.Data); e += step {
		member, i, j := e/(rows*cols), e/cols%rows, e%cols
		want, excess, size := complex128(0), complex128(0), 0.0
		for l := range depth { // by Kahan's summation, since a plain sum of many terms of one sign is itself off by tens of ε
			term := left.At(member, i, l) * right.At(member, l, j)
			corrected := term - excess
			sum := want + corrected
			want, excess, size = sum, sum-want-corrected, size+cmplx.Abs(term)
		}
		want, size = want*As[complex128](alpha), size*Abs(alpha)
		if beta != 0 {
			term := As[complex128](beta) * As[complex128](c.At(member, i, j))
			want, size = want+term, size+cmplx.Abs(term)
		}
		if miss := cmplx.Abs(As[complex128](got.Data[e]) - want); miss != 0 {
			worst = max(worst, miss/size/Epsilon[T]())
		}
	}
	return worst
}

// SolveError returns the componentwise backward error of x in A·X = B, as [ProductError] scales it.
func SolveError[T Number](a, x, b Host[T]) float64 { return ProductError(b, 1, a, x, 0, Host[T]{}) }
