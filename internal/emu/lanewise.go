package emu

type (
	integer interface {
		int32 | uint32 | int64 | uint64
	}
	float  interface{ float32 | float64 }
	number interface{ integer | float }
)

// The functions here turn a loop over whole registers into an action. The loop
// runs on inactive lanes too, which is quicker than asking, so it must not panic.

func ternary[D, A, B, C number](o operation, f func(d *[warpSize]D, a *[warpSize]A, b *[warpSize]B, c *[warpSize]C)) action {
	d, a, b, c := o.dst[0], o.src[0], o.src[1], o.src[2]
	return func(w *warp, mask uint32) {
		f(destination[D](w, d, mask), lanesOf[A](w, a), lanesOf[B](w, b), lanesOf[C](w, c))
		settle[D](w, d, mask)
	}
}

func binary[D, A, B number](o operation, f func(d *[warpSize]D, a *[warpSize]A, b *[warpSize]B)) action {
	d, a, b := o.dst[0], o.src[0], o.src[1]
	return func(w *warp, mask uint32) {
		f(destination[D](w, d, mask), lanesOf[A](w, a), lanesOf[B](w, b))
		settle[D](w, d, mask)
	}
}

func unary[D, A number](o operation, f func(d *[warpSize]D, a *[warpSize]A)) action {
	d, a := o.dst[0], o.src[0]
	return func(w *warp, mask uint32) {
		f(destination[D](w, d, mask), lanesOf[A](w, a))
		settle[D](w, d, mask)
	}
}

// destination is the register itself unless some live lanes must keep their values.
func destination[D number](w *warp, d slot, mask uint32) *[warpSize]D {
	if mask != w.live {
		d = scratch
	}
	return lanesOf[D](w, d)
}

func settle[D number](w *warp, d slot, mask uint32) {
	if mask != w.live {
		blend(w, d, mask, lanesOf[D](w, scratch))
	}
}

// scalar and scalar2 are for operations too rare to need a loop of their own.

func scalar[D, A number](o operation, f func(A) D) action {
	return unary(o, func(d *[warpSize]D, a *[warpSize]A) {
		for i := range d {
			d[i] = f(a[i])
		}
	})
}

func scalar2[D, A, B number](o operation, f func(A, B) D) action {
	return binary(o, func(d *[warpSize]D, a *[warpSize]A, b *[warpSize]B) {
		for i := range d {
			d[i] = f(a[i], b[i])
		}
	})
}
