// Package mailbox passes values between the blocks of one kernel.
//
// A slot is all ones until its value is published, and readers poll the value
// itself: that takes one trip to the L2 cache, where a flag and then the value
// take three. The memory is the stream's, so the kernel must
// empty every slot again once nobody can read it any more.
//
// The two parts of a complex value are a slot each, since a vector may arrive in pieces.
// The functions here take them as one, which is published once both are.
//
// Blocks start in no promised order. One may wait only for a block that is
// known to run: one with a lower [Ticket], or any in a cooperative launch. By that
// rule the block with the lowest ticket can always go on, so every wait ends, and none
// has a bound: a valid wait lasts as long as the work before it, which may be minutes.
// For the same reason a block must publish all that others expect of it whatever its
// data are, and nothing that it publishes may look like an empty slot. The emulator
// reports a kernel that breaks these rules as a deadlock.
package mailbox

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Declare declares the argument for a mailbox with slots of type t. size is a formula, followed by
// "bytes" or "elements": see package geometry. A launch evaluates it, and gives the argument.
func Declare(k *builder.Kernel, t ptx.Type, size string) builder.Ptr {
	return k.Ptr(kernels.MailboxName, t, size+",", "16-byte aligned, and every byte 0xFF. The kernel leaves them so: fill", "them once, and reuse them for launches that do not overlap.")
}

func relaxed(slot builder.Ptr) builder.Ptr { return slot.Ordered(ptx.Relaxed, ptx.GPU) }

// Publish puts v into a slot. Any float or complex value may be sent, but no integer -1.
func Publish(slot builder.Ptr, v builder.Value) {
	if v.Type().Real().IsFloat() {
		v = Sendable(v)
	}
	relaxed(slot).Store(0, v)
}

// Sendable gives a NaN a payload that an empty slot does not have. Sums, products
// and quotients of such floats are sendable too, but not their negatives or conjugates.
func Sendable(v builder.Value) builder.Value {
	parts := v.Parts()
	for i, part := range parts {
		parts[i] = part.IsNaN().Select(math.NaN(), part)
	}
	return builder.FromParts(parts...)
}

// PublishVec is [Publish] for the slots from first on, in one access. Floats must be [Sendable] already.
func PublishVec(first builder.Ptr, values ...builder.Value) { relaxed(first).StoreVec(0, values...) }

// Empty makes a slot ready for the next kernel.
func Empty(slot builder.Ptr) {
	words := relaxed(slot).As(ptx.S64)
	if slot.Elem().Size() == 4 {
		words = words.As(ptx.S32)
	}
	for i := range slot.Elem().Size() / words.Elem().Size() {
		words.Store(i, -1)
	}
}

// Blank returns the float or complex value that an empty slot holds: a NaN that is not [Sendable].
func Blank(k *builder.Kernel, t ptx.Type) builder.Value {
	return fromBits(t, kernels.Unroll(t.Parts(), func(int) builder.Value { return k.Const(bitsType(t), -1) }))[0]
}

// IsPublished returns whether a value that was read from a slot is other than [Blank].
func IsPublished(v builder.Value) builder.Pred {
	published := ieee.TopWord(v.Real()).Ne(-1)
	if v.Type().IsComplex() {
		return published.And(IsPublished(v.Imag()))
	}
	return published
}

// bitsType returns the integer type in which each part of a t is polled.
func bitsType(t ptx.Type) ptx.Type { return ieee.BitsType(t.Real()) }

// loadBits reads the parts of n values in one access.
func loadBits(first builder.Ptr, n int) []builder.Value {
	return relaxed(first).As(bitsType(first.Elem())).LoadVec(0, n*first.Elem().Parts())
}

// fromBits returns the values of type t whose parts have the given bits.
func fromBits(t ptx.Type, bits []builder.Value) []builder.Value {
	return kernels.Unroll(len(bits)/t.Parts(), func(i int) builder.Value {
		return builder.FromParts(kernels.Unroll(t.Parts(), func(j int) builder.Value { return bits[i*t.Parts()+j].Bitcast(t.Real()) })...)
	})
}
