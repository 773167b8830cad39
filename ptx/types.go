// Package ptx is a typed representation of PTX, NVIDIA's virtual instruction
// set, with a verifier and a printer.
//
// Most programs need only its [Type] and [Target] constants, and write kernels
// with package builder.
package ptx

import "fmt"

// Type is the type of a register or of an element in memory.
type Type uint8

// The types. The zero Type marks an instruction that has none.
const (
	Pred Type = iota + 1
	S32
	U32
	S64
	U64
	F32
	F64

	// No register has a complex type: package builder keeps such a value in two.
	// In memory the real part comes first, and the pair is aligned to its size.
	C64
	C128
)

var typeNames = [...]string{"untyped", "pred", "s32", "u32", "s64", "u64", "f32", "f64", "c64", "c128"}

// String returns the PTX name of t, such as "f64".
func (t Type) String() string {
	if int(t) >= len(typeNames) {
		return fmt.Sprintf("Type(%d)", uint8(t))
	}
	return typeNames[t]
}

// Size returns the bytes that t takes in memory, or 0 if it cannot be stored.
func (t Type) Size() int {
	switch t {
	case S32, U32, F32:
		return 4
	case S64, U64, F64, C64:
		return 8
	case C128:
		return 16
	}
	return 0
}

// IsFloat reports whether t is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// IsInt reports whether t is a signed or unsigned integer type.
func (t Type) IsInt() bool { return S32 <= t && t <= U64 }

// Space is a kind of memory.
type Space uint8

// The memory spaces. Global addresses are S64 and shared ones S32.
const (
	Global Space = iota
	Shared
)

// String returns the PTX name of s.
func (s Space) String() string {
	if s == Shared {
		return "shared"
	}
	return "global"
}

// Order is the place of a memory access in the memory consistency model.
type Order uint8

// The orders. Weak accesses must not race; the others may, within their [Scope].
const (
	Weak Order = iota
	Relaxed
	Acquire
	Release
	AcquireRelease
)

// Scope is the set of threads that an ordered access synchronises with.
type Scope uint8

// The scopes.
const (
	GPU    Scope = iota // every thread of the device
	Block               // the threads of one block
	System              // the host and other devices too
)

// Cache says how a weak access to global memory uses the caches.
type Cache uint8

// The cache policies.
const (
	CacheAll       Cache = iota // the hardware's default
	CacheL2                     // bypass L1
	CacheStreaming              // used once: evict first
	CacheReadOnly               // loads of memory that nothing writes while the kernel runs
)
