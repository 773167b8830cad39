package devicetest

import (
	"hash/crc32"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ptxla/ptxla/device"
)

// Properties are claims, by name, that hold for every case that they can draw.
// Their package's TestMain is seeded.Main.
type Properties map[string]func(*Case)

// Check tries each property on its cases. All share one device, so that a kernel is
// loaded once, and run one after another, so that a leak can be pinned on its case.
func (p Properties) Check(t *testing.T) {
	s := Stream(t)
	for _, name := range slices.Sorted(maps.Keys(p)) {
		t.Run(name, func(t *testing.T) {
			rapid.Check(t, func(r *rapid.T) {
				// All properties start from one seed, and would else draw the same shapes.
				skipping(1+crc32.ChecksumIEEE([]byte(t.Name()))%256).Draw(r, "start")
				before := s.Device().Stats().BytesInUse
				c := &Case{TB: t, Stream: s, draws: r}
				c.run(p[name])
				if leaked := s.Device().Stats().BytesInUse - before; leaked != 0 {
					r.Fatalf("%d bytes were not freed", leaked)
				}
			})
		})
	}
}

func skipping(bits uint32) *rapid.Generator[struct{}] {
	return rapid.Custom(func(r *rapid.T) struct{} {
		for range bits {
			coin.Draw(r, "")
		}
		return struct{}{}
	})
}

// Case is one trial of a property. As a [testing.TB], it reports failures to rapid, which shrinks them.
type Case struct {
	testing.TB
	Stream *device.Stream

	draws  *rapid.T
	inputs []func() // each checks that an input is as it was
	frees  []func() error
}

func (c *Case) run(property func(*Case)) {
	defer func() {
		for _, free := range c.frees {
			_ = free() // a failure shows as a leak, and must not hide the property's own
		}
	}()
	property(c)
	for _, unchanged := range c.inputs {
		unchanged()
	}
}

// Own has something freed when the case ends.
func (c *Case) Own(resource interface{ Free() error }) { c.frees = append(c.frees, resource.Free) }

// Fatal ends the case as a failure.
func (c *Case) Fatal(args ...any) {
	c.Helper()
	c.draws.Fatal(args...)
}

// Fatalf ends the case as a failure.
func (c *Case) Fatalf(format string, args ...any) {
	c.Helper()
	c.draws.Fatalf(format, args...)
}

// Errorf is [Case.Fatalf]: one failure is all that shrinking follows.
func (c *Case) Errorf(format string, args ...any) {
	c.Helper()
	c.draws.Fatalf(format, args...)
}
