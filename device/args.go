package device

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
)

// Arg is an argument of a launch, which checks it against the kernel.
//
// A view of package tile takes a [Matrix] of its element type, or nil, and gets its
// strides and shape with it. A plain pointer takes the same, but gets only the address
// of the first element, however the rest lie. A scalar takes the Go type that matches it, such
// as float32 for [ptx.F32] or complex128 for [ptx.C128];
// an int serves for any integer type that it fits.
type Arg any

// view sets l to what arg views, and returns its element type, or 0 if it is no Matrix. A method
// of Matrix would be shorter, but would put every launch's arguments on the heap.
func (l *layout) view(arg Arg) ptx.Type {
	switch m := arg.(type) {
	case Matrix[float32]:
		*l = m.layout
		return ptx.F32
	case Matrix[float64]:
		*l = m.layout
		return ptx.F64
	case Matrix[complex64]:
		*l = m.layout
		return ptx.C64
	case Matrix[complex128]:
		*l = m.layout
		return ptx.C128
	case Matrix[int32]:
		*l = m.layout
		return ptx.S32
	case Matrix[int64]:
		*l = m.layout
		return ptx.S64
	case Matrix[uint32]:
		*l = m.layout
		return ptx.U32
	case Matrix[uint64]:
		*l = m.layout
		return ptx.U64
	}
	return 0
}

// address returns that of the first element, or 0 if there is none.
func (l *layout) address(t ptx.Type) driver.Address {
	if l.count() == 0 {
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
		if releaseErr := b.release(); releaseErr != nil {
			err = releaseErr
		}
	}
	clear(c.acquired)
	*c = call{words: c.words[:0], acquired: c.acquired[:0]}
	calls.Put(c)
	return err
}

// bind turns args into words. A wrong count is reported first, as it makes other arguments look wrong.
func (c *call) bind(args []Arg) error {
	if len(args) > 0 {
		if planned, ok := args[0].(*kernels.Call); ok {
			return c.bindPlanned(planned, args)
		}
	}
	for _, arg := range args {
		if err := c.bindNext(arg); err != nil {
			name, _, _ := c.next().Argument()
			return cmp.Or(c.checkCount(args), fmt.Errorf("argument %d (%s): %w", c.position(), name, err))
		}
	}
	if len(c.words) != len(c.params) {
		return c.checkCount(args)
	}
	return nil
}

// bindPlanned is bind for the library's own launches, whose arguments have been matched by name.
func (c *call) bindPlanned(planned *kernels.Call, args []Arg) (err error) {
	for i, source := range planned.Sources[:planned.Count] {
		switch {
		case i == planned.Mailbox:
			err = c.bindNext(driver.Mailbox(planned.MailboxBytes))
		case source == 0:
			err = c.bindInt(planned.Numbers[i])
		default:
			err = c.bindNext(args[source])
		}
		if err != nil {
			return fmt.Errorf("argument %d (%s): %w", c.position(), c.next().Name, err)
		}
	}
	return nil
}

// position returns which argument, from 1, the next word comes from.
func (c *call) position() (n int) {
	for _, p := range c.params[:min(len(c.words)+1, len(c.params))] {
		if _, _, ok := p.Argument(); ok {
			n++
		}
	}
	return n
}

func (c *call) checkCount(args []Arg) error {
	var names []string
	for _, p := range c.params {
		if name, _, ok := p.Argument(); ok {
			names = append(names, name)
		}
	}
	if len(args) == len(names) {
		return nil
	}
	return bad.Argument("takes %d arguments (%s), not %d", len(names), strings.Join(names, ", "), len(args))
}

// surplus stands for the parameters past the last.
var surplus ptx.Param

// next returns the parameter that the next word is for.
func (c *call) next() *ptx.Param {
	if len(c.words) < len(c.params) {
		return &c.params[len(c.words)]
	}
	return &surplus
}

func (c *call) bindNext(arg Arg) error {
	p := c.next()
	if p.Pointer {
		return c.bindPointer(p.Type, arg)
	}
	if p.Part == ptx.RealPart {
		return c.bindComplex(p.Type.Complex(), arg)
	}
	if n, ok := arg.(int); ok {
		return c.bindInt(n)
	}
	bits, have := scalarBits(arg)
	if have != p.Type {
		return bad.Argument("want %v, not %v", p.Type, reflect.TypeOf(arg))
	}
	c.words = append(c.words, bits)
	return nil
}

func (c *call) bindComplex(want ptx.Type, arg Arg) error {
	if z, ok := arg.(complex64); ok && want == ptx.C64 {
		c.words = append(c.words, uint64(math.Float32bits(real(z))), uint64(math.Float32bits(imag(z))))
	} else if z, ok := arg.(complex128); ok && want == ptx.C128 {
		c.words = append(c.words, math.Float64bits(real(z)), math.Float64bits(imag(z)))
	} else {
		return bad.Argument("want %v, not %v", want, reflect.TypeOf(arg))
	}
	return nil
}

func (c *call) bindInt(n int) error {
	switch p := c.next(); {
	case p.Pointer || !p.Type.IsInt():
		return bad.Argument("want %v, not int", p.Type)
	case uint(n) <= math.MaxInt32: // fits every type
	case p.Type == ptx.S32 && n != int(int32(n)) || p.Type == ptx.U32 && n != int(uint32(n)) || p.Type == ptx.U64 && n < 0:
		return bad.Argument("%d does not fit in %v", n, p.Type)
	}
	c.words = append(c.words, uint64(n))
	return nil
}

func (c *call) bindPointer(want ptx.Type, arg Arg) error {
	if bytes, ok := arg.(driver.Mailbox); ok {
		c.mailboxArg, c.mailboxBytes, arg = len(c.words), int(bytes), nil
	}
	if arg == nil {
		c.words = append(c.words, 0)
		c.bindFields(&layout{})
		return nil
	}
	var l layout
	have := l.view(arg)
	if have != want {
		return bad.Argument("want a Matrix of %v, not %v", want, reflect.TypeOf(arg))
	}
	if err := l.check(); err != nil {
		return err
	}
	if err := l.buffer.acquire(c.stream); err != nil {
		return err
	}
	c.acquired, c.words = append(c.acquired, l.buffer), append(c.words, uint64(l.address(have)))
	c.bindFields(&l)
	return nil
}

// bindFields fills in the strides and sizes that the kernel wants of the matrix just bound.
// Each fits its parameter's type.
func (c *call) bindFields(l *layout) {
	fields := [...]int{
		ptx.BatchStride: l.batchStride(), ptx.RowStride: l.strides[rowAxis], ptx.ColStride: l.strides[colAxis],
		ptx.Batch: l.shape[batchAxis], ptx.Rows: l.shape[rowAxis], ptx.Cols: l.shape[colAxis],
	}
	words := c.words
	for len(words) < len(c.params) && c.params[len(words)].Field != 0 {
		words = append(words, uint64(fields[c.params[len(words)].Field]))
	}
	c.words = words
}

// scalarBits returns arg's bits and type, or 0 for a type that no parameter has.
func scalarBits(arg Arg) (uint64, ptx.Type) {
	switch v := arg.(type) {
	case float32:
		return uint64(math.Float32bits(v)), ptx.F32
	case float64:
		return math.Float64bits(v), ptx.F64
	case int32:
		return uint64(v), ptx.S32
	case uint32:
		return uint64(v), ptx.U32
	case int64:
		return uint64(v), ptx.S64
	case uint64:
		return v, ptx.U64
	}
	return 0, 0
}
