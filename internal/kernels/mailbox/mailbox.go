// Package mailbox passes values between the blocks of one kernel.
//
// A slot is all ones until its value is published, and readers poll the value
// itself: that takes one trip to the L2 cache, where a flag and then the value
// take three. The memory is the stream's (launch.Mailbox), so the kernel must
// empty every slot again once nobody can read it any more.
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

	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Declare declares the argument for a mailbox with slots of type t. size says how large it is, and in what unit.
func Declare(k *builder.Kernel, t ptx.Type, size string) builder.Ptr {
	return k.Ptr("mailbox", t, size+",", "16-byte aligned, and every byte 0xFF. The kernel leaves them so: fill", "them once, and reuse them for launches that do not overlap.")
}

func relaxed(slot builder.Ptr) builder.Ptr { return slot.Ordered(ptx.Relaxed, ptx.GPU) }

// Publish puts v into a slot. Any float may be sent, but no integer -1.
func Publish(slot builder.Ptr, v builder.Value) {
	if v.Type().IsFloat() {
		v = Sendable(v)
	}
	relaxed(slot).Store(0, v)
}

// Sendable gives a NaN a payload that an empty slot does not have. Sums, products
// and quotients of such floats are sendable too.
func Sendable(v builder.Value) builder.Value { return v.IsNaN().Select(math.NaN(), v) }

// PublishVec is [Publish] for the slots from first on, in one access. Floats must be [Sendable] already.
func PublishVec(first builder.Ptr, values ...builder.Value) { relaxed(first).StoreVec(0, values...) }

// Empty makes a slot ready for the next kernel.
func Empty(slot builder.Ptr) { relaxed(slot).As(ieee.BitsType(slot.Elem())).Store(0, -1) }

// Blank returns the float of type t that an empty slot holds: a NaN that is not [Sendable].
func Blank(k *builder.Kernel, t ptx.Type) builder.Value {
	return k.Const(ieee.BitsType(t), -1).Bitcast(t)
}

// IsPublished returns whether a float that was read from a slot is other than [Blank].
func IsPublished(v builder.Value) builder.Pred { return ieee.TopWord(v).Ne(-1) }
