package device

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
)

// Arg is an argument of a launch, which checks it against the kernel.
//
// A pointer takes a [Matrix] of its element type, which stands for the address
// of its first element, or nil. A scalar takes the Go type that matches it, such
// as float32 for [ptx.F32]; an int serves for any integer type that it fits.
type Arg any

// asMatrix returns what arg views and its element type, or 0 if it is no Matrix.
// A method call would be shorter, but would put every launch's arguments on the heap.
func asMatrix(arg Arg) (layout, ptx.Type) {
	switch m := arg.(type) {
	case Matrix[float32]:
		return m.layout, ptx.F32
	case Matrix[float64]:
		return m.layout, ptx.F64
	case Matrix[int32]:
		return m.layout, ptx.S32
	case Matrix[int64]:
		return m.layout, ptx.S64
	case Matrix[uint32]:
		return m.layout, ptx.U32
	case Matrix[uint64]:
		return m.layout, ptx.U64
	}
	return layout{}, 0
}

// address returns that of the first element, or 0 if there is none.
func (l *layout) address(t ptx.Type) driver.Address {
	if l.shape[batchAxis]*l.shape[rowAxis]*l.shape[colAxis] == 0 {
		return 0
	}
	return l.buffer.address + driver.Address(l.offset*t.Size())
}

// call holds the arguments of one launch, and keeps their memory from being freed.
type call struct {
	stream                   *Stream
	params                   []ptx.Param
	words                    []uint64
	acquired                 []*buffer
	mailboxArg, mailboxBytes int
}

var calls = sync.Pool{New: func() any { return new(call) }}

// newCall starts a call, which must be released.
func newCall(s *Stream, params []ptx.Param) *call {
	c := calls.Get().(*call)
	c.stream, c.params = s, params
	return c
}

func (c *call) release() (err error) {
	for _, b := range c.acquired {
		err = cmp.Or(err, b.release())
	}
	clear(c.acquired)
	*c = call{words: c.words[:0], acquired: c.acquired[:0]}
	calls.Put(c)
	return err
}

func (c *call) bind(args []Arg) error {
	if err := c.checkCount(args); err != nil {
		return err
	}
	for _, arg := range args {
		var err error
		if view, ok := arg.(driver.View); ok {
			l, _ := asMatrix(view.Matrix)
			batch, row, col := Matrix[int32]{layout: l}.Strides() // which count elements of any type
			err = cmp.Or(c.bindNext(view.Matrix), c.bindNext(batch), c.bindNext(row), c.bindNext(col))
		} else {
			err = c.bindNext(arg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *call) checkCount(args []Arg) error {
	count := len(args)
	for _, arg := range args {
		if _, ok := arg.(driver.View); ok {
			count += len(axisNames)
		}
	}
	if count == len(c.params) {
		return nil
	}
	names := make([]string, len(c.params))
	for i, p := range c.params {
		names[i] = p.Name
	}
	return fmt.Errorf("takes %d arguments (%s), not %d", len(names), strings.Join(names, ", "), count)
}

func (c *call) bindNext(arg Arg) (err error) {
	p, word := &c.params[len(c.words)], uint64(0)
	if p.Pointer {
		word, err = c.pointerBits(p.Type, arg)
	} else {
		word, err = scalarBits(p.Type, arg)
	}
	if c.words = append(c.words, word); err != nil {
		return fmt.Errorf("argument %d (%s): %w", len(c.words), p.Name, err)
	}
	return nil
}

func (c *call) pointerBits(want ptx.Type, arg Arg) (uint64, error) {
	switch arg := arg.(type) {
	case nil:
		return 0, nil
	case driver.Mailbox:
		c.mailboxArg, c.mailboxBytes = len(c.words), int(arg)
		return 0, nil
	}
	l, have := asMatrix(arg)
	if have != want {
		return 0, fmt.Errorf("want a Matrix of %v, not %v", want, reflect.TypeOf(arg))
	}
	if err := l.check(); err != nil {
		return 0, err
	}
	if err := l.buffer.acquire(c.stream); err != nil {
		return 0, err
	}
	c.acquired = append(c.acquired, l.buffer)
	return uint64(l.address(have)), nil
}

func scalarBits(want ptx.Type, arg Arg) (bits uint64, err error) {
	var have ptx.Type
	switch v := arg.(type) {
	case float32:
		have, bits = ptx.F32, uint64(math.Float32bits(v))
	case float64:
		have, bits = ptx.F64, math.Float64bits(v)
	case int32:
		have, bits = ptx.S32, uint64(v)
	case uint32:
		have, bits = ptx.U32, uint64(v)
	case int64:
		have, bits = ptx.S64, uint64(v)
	case uint64:
		have, bits = ptx.U64, v
	case int:
		if want == ptx.S32 && v != int(int32(v)) || want == ptx.U32 && v != int(uint32(v)) || want == ptx.U64 && v < 0 {
			return 0, fmt.Errorf("%d does not fit in %v", v, want)
		}
		if want.IsInt() {
			have, bits = want, uint64(v)
		}
	}
	if have != want {
		return 0, fmt.Errorf("want %v, not %v", want, reflect.TypeOf(arg))
	}
	return bits, nil
}
