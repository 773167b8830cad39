package device

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/ptxla/ptxla/internal/bad"
)

// scope owns the matrices that were made through one Stream.
type scope struct {
	outer *scope // nil for the outermost
	ended atomic.Bool
	owned []*buffer // guarded by the device's scopesMu
}

var errScopeEnded = fmt.Errorf("the stream's scope has ended, so it is %w", ErrClosed)

// Scope calls work with a stream that queues on s, and then frees every matrix that
// was made through that stream, also after an error or a panic. [Keep] spares a
// result, and [Matrix.Free] frees one sooner. Scope does not wait for the device.
//
// Scopes nest, and work inside [Device.Capture]. The stream given to work must not
// be used once it has returned. Streams, events and graphs belong to no scope.
func (s *Stream) Scope(work func(s *Stream) error) (err error) {
	if err := s.check(); err != nil {
		return named("device.Scope", err)
	} else if work == nil {
		return bad.Argument("device.Scope: the function is nil")
	}
	inner := &Stream{device: s.device, tenancy: s.tenancy, scope: &scope{outer: s.scope}, borrowed: true}
	defer func() {
		if freeErr := inner.scope.end(s.device); freeErr != nil {
			err = errors.Join(err, freeErr)
		}
	}()
	return work(inner)
}

// Keep lets result outlive the scope of s, whether or not that ends in an error,
// and returns it. It passes to the scope around that one, or else to the caller to
// free. Keep does nothing to what was made outside the scope.
//
// result is a [Matrix], whose whole allocation is kept, or a value that holds
// matrices in its fields, such as a linalg.LU, a sparse.CSR or a type of your own.
func Keep[Result interface{ Free() error }](s *Stream, result Result) Result {
	if s == nil || s.scope == nil {
		return result
	}
	d := s.device
	search := bufferSearch{}
	search.walk(reflect.ValueOf(result))
	d.scopesMu.Lock()
	defer d.scopesMu.Unlock()
	for _, b := range search.found {
		if b.device == d && b.scope.Load().isWithin(s.scope) {
			b.moveTo(s.scope.outer)
		}
	}
	return result
}

func (sc *scope) isWithin(other *scope) bool {
	for sc != nil && sc != other {
		sc = sc.outer
	}
	return sc != nil
}

// end frees what the scope still owns.
func (sc *scope) end(d *Device) error {
	d.scopesMu.Lock()
	sc.ended.Store(true)
	owned := sc.owned
	sc.owned = nil
	for _, b := range owned {
		b.scope.Store(nil)
	}
	d.scopesMu.Unlock()
	return d.release(func() (err error) {
		for _, b := range owned {
			err = cmp.Or(err, b.free())
		}
		return err
	})
}

// setScope gives b to a scope, or with nil to none.
func (b *buffer) setScope(sc *scope) {
	if b.scope.Load() != sc {
		b.device.scopesMu.Lock()
		defer b.device.scopesMu.Unlock()
		b.moveTo(sc)
	}
}

// moveTo is setScope with scopesMu held.
func (b *buffer) moveTo(sc *scope) {
	if old := b.scope.Swap(sc); old != nil {
		last := len(old.owned) - 1
		old.owned[b.scopeIndex] = old.owned[last]
		old.owned[last].scopeIndex = b.scopeIndex
		old.owned[last], old.owned = nil, old.owned[:last]
	}
	if sc != nil {
		b.scopeIndex, sc.owned = len(sc.owned), append(sc.owned, b)
	}
}

// bufferSearch finds the matrices that a value holds. Reflection spares every type
// that owns matrices a method to list them, which could miss one.
type bufferSearch struct {
	found []*buffer
	seen  map[reference]bool
}

// reference identifies what a pointer, slice or map refers to.
type reference struct {
	address uintptr
	length  int
	of      reflect.Type
}

func (search *bufferSearch) walk(v reflect.Value) {
	if !v.IsValid() || !mayHoldMatrix(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			search.walk(v.Field(i))
		}
	case reflect.Interface:
		search.walk(v.Elem())
	case reflect.Pointer:
		if v.Type() == reflect.TypeFor[*buffer]() && !v.IsNil() {
			search.found = append(search.found, (*buffer)(v.UnsafePointer()))
		} else if search.isNew(v, 1) {
			search.walk(v.Elem())
		}
	case reflect.Array, reflect.Slice:
		if v.Kind() == reflect.Array || search.isNew(v, v.Len()) {
			for i := range v.Len() {
				search.walk(v.Index(i))
			}
		}
	case reflect.Map:
		if search.isNew(v, 1) {
			for entry := v.MapRange(); entry.Next(); {
				search.walk(entry.Value())
			}
		}
	}
}

func (search *bufferSearch) isNew(v reflect.Value, length int) bool {
	r := reference{v.Pointer(), length, v.Type()}
	if v.IsNil() || search.seen[r] {
		return false
	}
	if search.seen == nil {
		search.seen = map[reference]bool{}
	}
	search.seen[r] = true
	return true
}

// mayHoldMatrix rules out numbers, errors, lists of those, and the handles through which all matrices can be reached.
func mayHoldMatrix(t reflect.Type) bool {
	switch t {
	case reflect.TypeFor[Device](), reflect.TypeFor[Stream](), reflect.TypeFor[Event](), reflect.TypeFor[Graph]():
		return false
	}
	switch t.Kind() {
	case reflect.Array, reflect.Slice, reflect.Map:
		return isContainer(t.Elem()) && !t.Elem().Implements(reflect.TypeFor[error]())
	}
	return isContainer(t) && t != reflect.TypeFor[error]()
}

func isContainer(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct, reflect.Interface, reflect.Pointer, reflect.Array, reflect.Slice, reflect.Map:
		return true
	}
	return false
}
