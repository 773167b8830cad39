package ptx

// Class is what a kernel is written for. The target alone does not say how to
// multiply: an H100 and an H20 are both sm_90, and only the first is quick in float64.
type Class struct {
	Target Target
	// FastFloat64 means that float64 runs at a quarter of float32's rate or better.
	FastFloat64 bool
}

// Class returns the class of t's best-known cards, which has fast float64 for sm_80, sm_90 and sm_100.
func (t Target) Class() Class { return Class{t, t == SM80 || t == SM90 || t == SM100} }

// Classes returns the classes that cards have, oldest first: that of each target,
// followed by one with slow float64 if it has fast.
func Classes() (all []Class) {
	for _, t := range Targets() {
		if all = append(all, t.Class()); t.Class().FastFloat64 {
			all = append(all, Class{Target: t})
		}
	}
	return all
}

// String returns the name of the target, as in "sm_90", or "sm_90_slow64" if its best-known cards are faster in float64.
func (c Class) String() string {
	if c.Target.Class().FastFloat64 && !c.FastFloat64 {
		return c.Target.String() + "_slow64"
	}
	return c.Target.String()
}

// HasFloat64MMA reports whether float64 tensor cores are the way to multiply
// matrices: they are at least as fast as float32 arithmetic without them.
func (c Class) HasFloat64MMA() bool { return c.FastFloat64 && c.Target.Class().FastFloat64 }

// HasAsyncCopy reports whether global memory can be copied to shared memory asynchronously.
func (c Class) HasAsyncCopy() bool { return c.Target >= SM80 }

// MaxSharedBytes returns the most shared memory that a block can have.
func (c Class) MaxSharedBytes() int { return c.Target.MaxSharedBytes() }
