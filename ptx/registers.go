package ptx

// perRegister holds a value for each register of a kernel, at first the zero one. A map alone would take
// a fifth of the time of building. The builder numbers registers in order, and other IR may number them as it likes.
type perRegister[T any] struct {
	low    []T
	others map[int]T
}

func newPerRegister[T any](k *Kernel) perRegister[T] {
	return perRegister[T]{make([]T, 2*len(k.Body)), map[int]T{}}
}

func (p perRegister[T]) get(reg int) T {
	if uint(reg) < uint(len(p.low)) {
		return p.low[reg]
	}
	return p.others[reg]
}

func (p perRegister[T]) set(reg int, value T) {
	if uint(reg) < uint(len(p.low)) {
		p.low[reg] = value
	} else {
		p.others[reg] = value
	}
}
