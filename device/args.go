package device

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
)

// Arg is an argument of a launch, which checks it against the kernel.
//
// A pointer takes a [Matrix] of its element type, which stands for the address
// of its first element, or nil. A scalar takes the Go type that matches it, such
// as float32 for [ptx.F32]; an int serves for any integer type that it fits.
type Arg any

// pointerArg is a Matrix of any element type.
type pointerArg interface {
	check() error
	pointer() (*buffer, driver.Address, ptx.Type)
}

func (m Matrix[T]) pointer() (*buffer, driver.Address, ptx.Type) {
	t := TypeOf[T]()
	if m.Len() == 0 {
		return m.buffer, 0, t
	}
	return m.buffer, m.buffer.address + driver.Address(m.offset*t.Size()), t
}

// call holds the arguments of one launch, and keeps their memory from being freed.
type call struct {
	stream                   *Stream
	words                    []uint64
	acquired                 []*buffer
	mailboxArg, mailboxBytes int
}

func (c *call) bind(params []ptx.Param, args []Arg) error {
	if len(args) != len(params) {
		names := make([]string, len(params))
		for i, p := range params {
			names[i] = p.Name
		}
		return fmt.Errorf("takes %d arguments (%s), not %d", len(params), strings.Join(names, ", "), len(args))
	}
	c.words = make([]uint64, len(args))
	for i, p := range params {
		var err error
		if p.Pointer {
			err = c.bindPointer(i, p.Type, args[i])
		} else {
			c.words[i], err = scalarBits(p.Type, args[i])
		}
		if err != nil {
			return fmt.Errorf("argument %d (%s): %w", i+1, p.Name, err)
		}
	}
	return nil
}

func (c *call) bindPointer(i int, want ptx.Type, arg Arg) error {
	switch arg := arg.(type) {
	case nil:
		return nil
	case driver.Mailbox:
		c.mailboxArg, c.mailboxBytes = i, int(arg)
		return nil
	case pointerArg:
		if err := arg.check(); err != nil {
			return err
		}
		if b, address, t := arg.pointer(); t == want {
			if err := b.acquire(c.stream); err != nil {
				return err
			}
			c.words[i], c.acquired = uint64(address), append(c.acquired, b)
			return nil
		}
	}
	return fmt.Errorf("want a Matrix of %v, not %T", want, arg)
}

func (c *call) release() (err error) {
	for _, b := range c.acquired {
		err = errors.Join(err, b.release())
	}
	return err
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
		return 0, fmt.Errorf("want %v, not %T", want, arg)
	}
	return bits, nil
}
