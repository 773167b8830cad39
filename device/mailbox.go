package device

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/ptxla/ptxla/internal/driver"
)

// mailbox is a stream's memory behind [driver.Mailbox]. Kernels on a stream run
// one at a time, so they can all have the same.
type mailbox struct {
	mu      sync.Mutex
	address driver.Address
	bytes   int
}

// withMailbox has launch queue a kernel that needs a mailbox of the given size.
func (s *Stream) withMailbox(bytes int, launch func(driver.Stream, driver.Address) error) error {
	box := &s.mailbox
	box.mu.Lock()
	defer box.mu.Unlock()
	var err error
	if bytes > box.bytes {
		err = s.growMailbox(bytes)
	}
	if err == nil {
		err = launch(s.handle, box.address)
	}
	if err == nil && s.device.info.Emulated {
		err = s.checkMailbox()
	}
	if err != nil {
		return errors.Join(err, s.dropMailbox())
	}
	return nil
}

func (s *Stream) growMailbox(bytes int) error {
	const granule = 256
	bytes = (max(bytes, 2*s.mailbox.bytes) + granule - 1) / granule * granule
	if err := s.dropMailbox(); err != nil {
		return err
	}
	address, err := s.device.backend.Alloc(s.handle, bytes)
	if err != nil {
		return fmt.Errorf("allocating %d bytes of workspace: %w", bytes, err)
	}
	s.mailbox.address, s.mailbox.bytes = address, bytes
	return s.device.backend.Fill(s.handle, address, bytes, math.MaxUint32)
}

func (s *Stream) dropMailbox() error {
	if s.mailbox.bytes == 0 {
		return nil
	}
	s.mailbox.bytes = 0
	return s.device.backend.Free(s.handle, s.mailbox.address)
}

// checkMailbox blames a kernel that leaves mail behind, before the next one takes it for its own.
func (s *Stream) checkMailbox() error {
	contents := make([]byte, s.mailbox.bytes)
	if err := s.device.backend.CopyOut(s.handle, contents, s.mailbox.address); err != nil {
		return err
	}
	if i := slices.IndexFunc(contents, func(b byte) bool { return b != math.MaxUint8 }); i >= 0 {
		return fmt.Errorf("byte %d of the mailbox was not reset", i)
	}
	return nil
}
