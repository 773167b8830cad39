package index

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Fill sets 32-bit words to one value.
type Fill struct{}

const fillShare = 4 * Threads

// Name implements [kernels.Variant].
func (Fill) Name() string { return "sparse-fill" }

// Write implements [kernels.Variant].
func (Fill) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Sets every word to one value.", "ceil(count / 1024) x 1 x 1 blocks")
	k.RequireThreads(Threads)
	count, value := k.Param("count", ptx.S64, "number of words"), k.Param("value", ptx.S32, "what each becomes")
	words := k.Ptr("words", ptx.S32, "written")

	first := k.BlockID(builder.X).MulAddWide(fillShare, k.ThreadID().Convert(ptx.S64))
	for i := 0; i < fillShare; i += Threads {
		words.At(first).When(first.Add(i).Lt(count)).Store(i, value)
	}
}

// Copy copies 32-bit words.
type Copy struct{}

// Name implements [kernels.Variant].
func (Copy) Name() string { return "sparse-copy" }

// Write implements [kernels.Variant].
func (Copy) Write(k *builder.Kernel, _ ptx.Class) {
	i, _ := Each(k, "Copies words.", "words")
	word := k.Ptr("src", ptx.S32, "read").Load(i)
	k.Ptr("dst", ptx.S32, "written").Store(i, word)
}
