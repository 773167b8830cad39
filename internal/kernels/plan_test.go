package kernels

import (
	"slices"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/internal/kernels/geometry"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// probe has an argument of each kind, and a free variable.
type probe struct{ Uplo Uplo }

func (probe) Name() string { return "probe" }

func (probe) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Does nothing.", "ceil(n / 4) x parts x 1 blocks")
	k.Param("n", ptx.S32)
	k.Param("alpha", ptx.C64)
	tile.DeclareView(k, "a", ptx.F32)
	DeclareDivisor(k, "d", "")
	k.Ptr(MailboxName, ptx.F64, "n + 1 elements")
	k.Param("first", ptx.S32)
	k.Param("second", ptx.S32)
}

func bind(plan Plan, c *Call, named ...any) error {
	p, err := plan.Program(Build{Class: ptx.SM90.Class()}, func(Variant, ptx.Class) error { return nil })
	if err != nil {
		return err
	}
	return p.Bind(c, &plan, named...)
}

func TestArgumentsGoByName(t *testing.T) {
	var c Call
	if err := bind(NewPlan(probe{Lower}, "parts", 2, "d", 3).With("n", 9), &c, "a", "matrix", "second", true, "unused", 5, "alpha", complex64(1), "first", 8); err != nil {
		t.Fatal(err)
	}
	if want := (geometry.Geometry{X: 3, Y: 2, Z: 1, MailboxBytes: 80}); c.Geometry != want || c.Count != 9 || c.Mailbox != 6 {
		t.Errorf("%+v with %d arguments and the mailbox at %d, want %+v", c.Geometry, c.Count, c.Mailbox, want)
	}
	if got, want := c.Numbers[:9], []int{9, 0, 0, 3, 1<<33/3 + 1, 2, 0, 8, 1}; !slices.Equal(got, want) {
		t.Errorf("the numbers are %v, want %v", got, want)
	}
	if got, want := c.Sources[:8], []uint8{0, 4, 1, 0, 0, 0, 0, 0}; !slices.Equal(got, want) {
		t.Errorf("the sources are %v, want %v", got, want)
	}
}

func TestWrongNamesAreRefused(t *testing.T) {
	plan := NewPlan(probe{Lower}, "d", 3, "first", 1, "parts", 1)
	for want, named := range map[string][]any{
		"no second":             {"n", 1, "secnod", 1},
		"no n":                  {"second", 1},
		"d, which it has":       {"n", 1, "second", 1, "d", 2},
		"d_shift, which it has": {"n", 1, "second", 1, "d_shift", 2},
		"mailbox, which it has": {"n", 1, "second", 1, "mailbox", nil},
		"first, which it has":   {"n", 1, "last two", &Tail{Count: 2}},
		"n, but not as an int":  {"n", int32(1), "second", 1},
	} {
		err := bind(plan, &Call{}, append(named, "alpha", nil, "a", nil)...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", named, err, want)
		}
	}
}

func TestPlanningAllocatesNothing(t *testing.T) {
	v, n := probe{Upper}, 1000
	allocations := testing.AllocsPerRun(10, func() {
		n++
		if err := bind(NewPlan(v, "n", n, "d", n).With("parts", n), &Call{}, "alpha", complex(float32(n), 0), "a", nil, "last two", &Tail{Count: 2}); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations for each launch", allocations)
	}
}
