package device

import (
	"errors"
	"reflect"

	"github.com/ptxla/ptxla/internal/bad"
)

// Attach has part freed along with owner's allocation, whether by [Matrix.Free] or by the end of
// a scope, and takes it out of its own scope. It suits what is worked out from a matrix and cached.
//
// part is a [Matrix] or holds matrices, as for [Keep]. If owner cannot be used, Attach frees part and says why.
func Attach[T Scalar, Part interface{ Free() error }](owner Matrix[T], part Part) error {
	search := bufferSearch{}
	search.walk(reflect.ValueOf(part))
	err := owner.Err()
	if err == nil {
		err = owner.buffer.attach(search.found)
	}
	if err != nil && len(search.found) > 0 {
		err = errors.Join(err, part.Free())
	}
	return named("device.Attach", err)
}

func (b *buffer) attach(parts []*buffer) error {
	for _, part := range parts {
		if part.device != b.device {
			return bad.Argument("the part is on another device than its owner")
		}
	}
	for _, part := range parts {
		if part != b {
			part.setScope(nil)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.freed.Load() {
		return ErrFreed
	}
	b.attached = append(b.attached, parts...)
	return nil
}

// freeAttached follows the freeing of b, after which nothing more can be attached.
func (b *buffer) freeAttached() (err error) {
	b.mu.Lock()
	parts := b.attached
	b.attached = nil
	b.mu.Unlock()
	for _, part := range parts {
		err = errors.Join(err, part.free())
	}
	return err
}
