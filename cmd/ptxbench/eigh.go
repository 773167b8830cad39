package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
)

// eighOp is what an eigensolver is given and asked for.
type eighOp string

const (
	eighRandom    eighOp = "eigh"           // all pairs of G + Gᴴ
	eighClustered eighOp = "eigh-clustered" // all pairs, with the values in four tight clusters
	eighValues    eighOp = "eigh-values"    // the values of G + Gᴴ alone
	eighRange     eighOp = "eigh-range"     // its pairs of the greatest tenth of the values
)

type eighCase struct {
	op       eighOp
	batch, n int
	peer     eighPeer
}

func (c eighCase) labels() (op, shape, peer string) {
	if shape = strconv.Itoa(c.n); c.batch > 1 {
		shape = fmt.Sprintf("%dx%dx%[2]d", c.batch, c.n)
	}
	return string(c.op), shape, string(c.peer)
}

func eighRows() (rows []row) {
	var reals, complexes []eighCase
	for _, op := range []eighOp{eighRandom, eighClustered} {
		reals = append(reals, []eighCase{
			{op, 100000, 3, syevjBatched}, {op, 10000, 8, syevjBatched}, {op, 10000, 16, syevjBatched}, {op, 10000, 32, syevjBatched},
			{op, 1000, 64, syevBatched}, {op, 500, 128, syevBatched}, {op, 64, 512, syevBatched},
			{op, 1, 256, syevd}, {op, 1, 1024, syevd}, {op, 1, 4096, syevd}, {op, 1, 8192, syevd},
		}...)
		complexes = append(complexes, eighCase{op, 10000, 16, syevjBatched}, eighCase{op, 10000, 32, syevBatched}, eighCase{op, 1, 1024, syevd})
	}
	reals = append(reals, []eighCase{
		{eighRandom, 1000, 65, syevBatched}, {eighRandom, 1, 2049, syevd}, // awkward ones
		{eighValues, 10000, 16, syevjBatched}, {eighValues, 500, 128, syevBatched}, {eighValues, 1, 1024, syevd}, {eighValues, 1, 4096, syevd},
		{eighRange, 1, 1024, syevdx}, {eighRange, 1, 4096, syevdx},
	}...)
	for _, c := range reals {
		op, shape, peer := c.labels()
		rows = append(rows, both(op, shape, peer, benchEigh[float32, float32](c), benchEigh[float64, float64](c))...)
	}
	for _, c := range append(complexes, eighCase{eighRandom, 1, 4096, syevd}) {
		op, shape, peer := c.labels()
		rows = append(rows, bothComplex(op, shape, peer, benchEigh[float32, complex64](c), benchEigh[float64, complex128](c))...)
	}
	return rows
}

// benchEigh times the peer on both triangles, and keeps the faster.
func benchEigh[R blas.Float, T blas.Number](c eighCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, n, from, a := b.Stream, c.n, 0, hermitian[R, T](b, c)
		if c.op == eighRange {
			from = n - n/10
		}
		count, w, info := n-from, matrix[R](b, c.batch, n, 1), matrix[int32](b, c.batch)
		values, vectors := w.Slice(0, count, 0, 1), matrix[T](b, c.batch, n, count)
		theirs := eighOperands[R, T]{columnMajor[T](b, c.batch, n, n), w, info, c.op != eighValues, from}
		solve := func() error { return lapack.Heevx(s, blas.Lower, from, n, a, values, vectors, info) }
		check := func(who string, v device.Matrix[T]) func() (float64, error) {
			return func() (float64, error) {
				residual, orthogonality := eighErrors(b, a, values, v)
				fmt.Fprintf(b.progress, "    %s: residual %.3g, orthogonality %.3g\n", who, residual, orthogonality)
				return max(residual, orthogonality), b.Err()
			}
		}
		checkOurs, checkTheirs := check("ours", vectors), check("peer", theirs.a.Slice(0, n, 0, count))
		if c.op == eighValues {
			b.Do(solve)
			checkOurs = valuesCheck(b, values, checkOurs)
			checkTheirs, vectors = checkOurs, device.Matrix[T]{}
		}
		peer := func(fill uintptr) side {
			return side{func() error { return blas.Copy(s, a, theirs.a) }, theirs.prepare(b, c.peer, fill), checkTheirs}
		}
		return b.compareWithFaster(peer(fillLower), peer(fillUpper), side{nil, solve, checkOurs})
	}
}

// hermitian returns the whole of a case's matrices.
func hermitian[R blas.Float, T blas.Number](b *bench, c eighCase) device.Matrix[T] {
	s, n := b.Stream, c.n
	a, g := matrix[T](b, c.batch, n, n), matrix[T](b, c.batch, n, n)
	b.Do(func() error { return randomize(s, g, 1, 0, 1) })
	if c.op == eighClustered {
		q, tau, spectrum, values := matrix[T](b, c.batch, n, n), matrix[T](b, c.batch, n, 1), matrix[R](b, n, 1), make([]R, n)
		for i := range values {
			values[i] = R(float64(i%4) - 1.5 + float64(i/4)*device.TypeOf[T]().Epsilon())
		}
		b.Do(func() error {
			return cmp.Or(device.UploadTo(s, values, spectrum), lapack.Geqrf(s, g, tau), lapack.Orgqr(s, g, tau, q))
		})
		scaled := timesDiagonal(b, q, spectrum)
		b.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.ConjTrans, 1, scaled, q, 0, g) })
	}
	b.Do(func() error { return cmp.Or(blas.Conj(s, g.T(), a), blas.Add(s, a, g, a)) })
	return a
}

// timesDiagonal returns V·diag(w).
func timesDiagonal[R blas.Float, T blas.Number](b *bench, v device.Matrix[T], w device.Matrix[R]) device.Matrix[T] {
	product := matrix[T](b, v.Batch(), v.Rows(), v.Cols())
	b.Do(func() error {
		return cmp.Or(blas.Convert(b.Stream, w.T().Broadcast(v.Shape()), product), blas.Mul(b.Stream, v, product, product))
	})
	return product
}

// eighErrors returns the worst member's ‖A·V - V·diag(w)‖₁ / (‖A‖₁·n·ε) and ‖I - VᴴV‖₁ / (n·ε).
func eighErrors[R blas.Float, T blas.Number](b *bench, a device.Matrix[T], w device.Matrix[R], v device.Matrix[T]) (residual, orthogonality float64) {
	s, n, count := b.Stream, v.Rows(), v.Cols()
	identity, ones := matrix[T](b, count, count), matrix[R](b, n)
	b.Do(func() error {
		return cmp.Or(blas.Fill(s, 1, ones), blas.Identity(s, identity))
	})
	unit, norms := float64(n)*device.TypeOf[T]().Epsilon(), distances(b, a.Slice(0, n, 0, 0), ones, a, a)
	for i, miss := range distances(b, a, ones, v, timesDiagonal(b, v, w)) {
		residual = max(residual, miss/norms[i]/unit)
	}
	return residual, slices.Max(distances(b, conjugate(b, v).T(), ones, v, identity)) / unit
}

// valuesCheck returns the check of values that come without vectors: their distance from those that w has on entry, relative
// to n·ε times the largest. Those came with vectors, and their own error, which pairs gives, counts too.
func valuesCheck[R blas.Float](b *bench, w device.Matrix[R], pairs func() (float64, error)) func() (float64, error) {
	n, want := w.Rows(), make([]R, w.Len())
	ofWant, err := pairs()
	b.Do(func() error { return cmp.Or(err, device.DownloadTo(b.Stream, w, want)) })
	return func() (float64, error) {
		got, err := device.Download(b.Stream, w)
		worst := ofWant
		for i, value := range got {
			largest := max(-want[i/n*n], want[i/n*n+n-1])
			worst = max(worst, math.Abs(float64((value-want[i])/largest))/float64(n)/device.TypeOf[R]().Epsilon())
		}
		return worst, cmp.Or(err, blas.Fill(b.Stream, R(math.NaN()), w)) // so that the next side must write its own
	}
}
