package main

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// No vendor library has these products. Their peer is the time to fill the output at all.
var cudaDriver = &vendor{file: "libcuda.so.1"}

// kronCase is a product of an m×n and a p×q matrix.
type kronCase struct {
	op         string
	m, n, p, q int
}

func kronRows() (rows []row) {
	for _, c := range []kronCase{{"kron", 128, 128, 128, 128}, {"kron", 4096, 4096, 4, 4}, {"kron", 4, 4, 4096, 4096}, {"khatri-rao", 2048, 64, 2048, 64}} {
		shape := fmt.Sprintf("%dx%d*%dx%d", c.m, c.n, c.p, c.q)
		rows = append(rows, both(c.op, shape, "memset of the output", benchKron[float32](c), benchKron[float64](c))...)
	}
	return rows
}

func benchKron[T blas.Float](c kronCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		// Column j of the product comes from column j/repeat of the left factor and j%q of the right.
		s, product, repeat := b.Stream, blas.Kron[T], c.q
		if c.op == "khatri-rao" {
			product, repeat = blas.KhatriRao[T], 1
		}
		left, right, zero, dst := matrix[T](b, c.m, c.n), matrix[T](b, c.p, c.q), matrix[T](b, 1), matrix[T](b, c.m*c.p, c.n*repeat)
		b.Do(func() error { return randomize(s, left, 1, 0, 1) })
		b.Do(func() error { return randomize(s, right, 2, 0, 1) })
		b.Do(func() error { return device.UploadTo(s, []T{0}, zero) })
		b.Do(func() error { return randomize(s, dst, 3, 2, 1) })
		words := dst.Len() * device.TypeOf[T]().Size() / 4
		return b.compare(
			side{
				call:  func() error { return cudaDriver.call("cuMemsetD32Async", dst.Address(), 0, uintptr(words), s.Handle()) },
				check: func() (float64, error) { return productError(b, zero.Broadcast(c.m, c.n), right, dst, repeat) },
			},
			side{
				call:  func() error { return product(s, left, right, dst) },
				check: func() (float64, error) { return productError(b, left, right, dst, repeat) },
			})
	}
}

// productError is 0 if every element of dst is the rounded product of its factors, and otherwise infinite.
func productError[T blas.Float](b *bench, left, right, dst device.Matrix[T], repeat int) (float64, error) {
	s, wrong := b.Stream, matrix[int32](b, 1)
	found := []int32{0}
	b.Do(func() error { return device.UploadTo(s, found, wrong) })
	b.Do(func() error {
		return s.Launch(productChecker(device.TypeOf[T]()), device.Grid{X: kernels.CeilDiv(dst.Len(), helperThreads)},
			viewArgs([]device.Arg{wrong, dst.Len(), dst.Cols(), right.Rows(), right.Cols(), repeat}, left, right, dst)...)
	})
	b.Do(func() error { return device.DownloadTo(s, wrong, found) })
	if found[0] != 0 {
		return math.Inf(1), b.Err()
	}
	return 0, b.Err()
}

var productChecker = helper("check_product", func(k *builder.Kernel, t ptx.Type) {
	wrong, count, cols := k.Ptr("wrong", ptx.S32), k.Param("count", ptx.S64), k.Param("cols", ptx.S64)
	p, q, repeat := k.Param("p", ptx.S64), k.Param("q", ptx.S64), k.Param("repeat", ptx.S64)
	a, b, dst := tile.DeclareView(k, "a", t, ""), tile.DeclareView(k, "b", t, ""), tile.DeclareView(k, "dst", t, "")

	n := k.GlobalID64()
	k.ReturnIf(n.Ge(count))
	i, j := n.Div(cols), n.Rem(cols)
	want := a.At(i.Div(p), j.Div(repeat)).Load(0).Mul(b.At(i.Rem(p), j.Rem(q)).Load(0))
	wrong.When(dst.At(i, j).Load(0).Ne(want)).Store(0, 1)
})
