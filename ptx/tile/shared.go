package tile

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Shared is a tile in shared memory, or a part of one.
type Shared struct {
	k          *builder.Kernel
	first      builder.Ptr // of the whole layout
	layout     Layout
	rows, cols int
	row, col   position // of the part in the layout
	conjugated bool
}

// position is a constant plus, unless bits is 0, a value. Knowing which bits the value may have
// shows how far an access is aligned, and when a swizzle can be computed once for many accesses.
type position struct {
	value          builder.Value
	bits, constant int
}

// anyMultiple returns the bits that a multiple of n may have.
func anyMultiple(n int) int { return -lowestBit(n) }

// plus adds a constant, or a value that has at most the given bits.
func (p position) plus(o builder.Operand, bits int) position {
	if c, ok := constant(o); ok {
		p.constant += c
		return p
	}
	v, _ := narrow(o).(builder.Value)
	switch {
	case p.bits == 0:
		p.value, p.bits = v, bits
	case p.bits&bits == 0:
		p.value, p.bits = p.value.Add(v), p.bits|bits
	default:
		p.value, p.bits = p.value.Add(v), anyMultiple(p.bits|bits)
	}
	return p
}

func (p position) variable(k *builder.Kernel) builder.Value {
	if p.bits == 0 {
		return k.Const(ptx.S32, 0)
	}
	return p.value
}

// DeclareShared declares an array in shared memory that holds one tile.
func DeclareShared(k *builder.Kernel, name string, t ptx.Type, layout Layout) Shared {
	layout = layout.checked(k)
	return layout.In(k, k.Shared(name, t, layout.Len()))
}

// In returns the tile that starts at first, which is in shared memory and aligned to 16 bytes.
func (l Layout) In(k *builder.Kernel, first builder.Ptr) Shared {
	s := Shared{k: k, first: first, layout: l.checked(k)}
	s.rows, s.cols = s.layout.Shape()
	return s
}

// Shape returns the numbers of rows and columns.
func (s Shared) Shape() (rows, cols int) { return s.rows, s.cols }

// Type returns the type of the elements.
func (s Shared) Type() ptx.Type { return s.first.Elem() }

// Tile cuts s into tiles of rows×cols, and returns the jth of the ith row of them.
func (s Shared) Tile(i, j builder.Operand, rows, cols int) Shared {
	if !isIndex(i) || !isIndex(j) {
		kernelOr(s.k).Fail("an index must be an integer")
		return s
	}
	down, _ := constant(i)
	across, _ := constant(j)
	if !hasTile(kernelOr(s.k), s.rows, s.cols, down, across, rows, cols) {
		return s
	}
	s.row, s.col = s.row.plus(times(i, rows), anyMultiple(rows)), s.col.plus(times(j, cols), anyMultiple(cols))
	s.rows, s.cols = rows, cols
	return s
}

// hasTile reports whether tile (i, j) lies inside height×width, and fails if not.
func hasTile(k *builder.Kernel, height, width, i, j, rows, cols int) bool {
	inside := min(rows, cols) > 0 && min(i, j) >= 0 && i < height/rows && j < width/cols
	if !inside {
		k.Fail("a tile of %d×%d has no part (%d, %d) of %d×%d", height, width, i, j, rows, cols)
	}
	return inside
}

// T returns the transpose, in the same memory.
func (s Shared) T() Shared {
	s.layout, s.rows, s.cols, s.row, s.col = s.layout.T(), s.cols, s.rows, s.col, s.row
	return s
}

// Conj returns the complex conjugate, in the same memory: loads, stores and products conjugate as they go.
func (s Shared) Conj() Shared {
	s.conjugated = !s.conjugated
	return s
}

// At returns the pointer to element (row, col). It conjugates nothing.
func (s Shared) At(row, col builder.Operand) builder.Ptr {
	return s.Tile(row, col, 1, 1).elements()(0, 0)
}

// elements returns a function for the element at a constant distance from the first. As much of the distance
// as the swizzle allows stays constant, so that a thread's accesses share few computed addresses.
func (s Shared) elements() func(row, col int) builder.Ptr {
	if s.layout.colMajor {
		element := s.T().elements()
		return func(row, col int) builder.Ptr { return element(col, row) }
	}
	k, l := kernelOr(s.k), s.layout
	computed := once(func(near [2]int) builder.Ptr { // the parts of the row and column that the swizzle sees
		line, within := s.row.variable(k), s.col.variable(k)
		if l.period > 1 {
			swizzle := line.Add(near[0]).And(l.period - 1).Mul(l.granule)
			if near[1]&s.col.bits == 0 {
				within = swizzle.Xor(within).Xor(near[1])
			} else {
				within = swizzle.Xor(within.Add(near[1]))
			}
		}
		return s.first.At(line.MulAdd(l.pitch, within))
	})
	return func(row, col int) builder.Ptr {
		var near [2]int
		if row, col = row+s.row.constant, col+s.col.constant; l.period > 1 {
			near = [2]int{row % l.period, col % (l.period * l.granule)}
		}
		return computed(near).At(row*l.pitch + col - near[1])
	}
}

// vector returns how many neighbours in a row one access can move, up to most, which is a power of two.
func (s Shared) vector(most int) int {
	if s.layout.colMajor {
		return 1
	}
	return lowestBit(most | vectorLength(s.Type()) | s.layout.pitch | s.layout.granule | s.col.bits | s.col.constant)
}

// kernelOr returns k. If that is nil, it fails the kernel that is being written, and returns one that nothing builds.
func kernelOr(k *builder.Kernel) *builder.Kernel {
	if k == nil {
		k.Fail("a zero Group, Shared, Registers or Ring is used")
		return builder.New("of_a_zero_tile")
	}
	return k
}
