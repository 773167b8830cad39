package stress

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

// roster is a back end of a large card that runs no kernel, and notes when each was compiled.
type roster struct {
	idle
	name string

	mu         sync.Mutex
	names      []string
	unlaunched map[string]bool
	launches   int
	late       []string // compiled after the first launch
}

func (r *roster) Info() driver.Info {
	info := r.idle.Info()
	info.Name, info.Multiprocessors, info.Emulated = r.name, 132, false
	return info
}

func (*roster) ResidentBlocks(driver.Function, int, int) (int, error) { return 132, nil }

func (*roster) CopyOut(_ driver.Stream, dst []byte, _ driver.Address) error {
	clear(dst)
	return nil
}

func (r *roster) Load(k *ptx.Kernel, _ string) (driver.Function, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.launches > 0 {
		r.late = append(r.late, k.Name)
	}
	r.names, r.unlaunched[k.Name] = append(r.names, k.Name), true
	return driver.Function(len(r.names) - 1), nil
}

func (r *roster) Launch(_ driver.Stream, f driver.Function, _ driver.Geometry, _ []uint64) error {
	r.launches++
	delete(r.unlaunched, r.names[f])
	return nil
}

func TestAFirstCallCompilesJustItsKernelsBeforeItLaunches(t *testing.T) {
	t.Parallel()
	const n = 1100
	for name, call := range map[string]func(o *operands) error{
		"Getrf": func(o *operands) error { return lapack.Getrf(o.s, o.zeros(n, n).T(), o.ints(n), o.ints(1)) },
		"Getrs": func(o *operands) error { return lapack.Getrs(o.s, blas.Trans, o.zeros(n, n), o.ints(n), o.zeros(n, 3)) },
		"Posv":  func(o *operands) error { return lapack.Posv(o.s, blas.Lower, o.zeros(n, n), o.zeros(n, 3), o.ints(1)) },
		"Potrs": func(o *operands) error { return lapack.Potrs(o.s, blas.Upper, o.zeros(n, n), o.zeros(n, 1)) },
		"Potri": func(o *operands) error { return lapack.Potri(o.s, blas.Lower, o.zeros(n, n)) },
		"Pocon": func(o *operands) error { return lapack.Pocon(o.s, blas.Lower, o.zeros(n, n), o.zeros(1), o.zeros(1)) },
		"Getri": func(o *operands) error { return lapack.Getri(o.s, o.zeros(n, n), o.ints(n), o.zeros(n, n)) },
		"Gesv":  func(o *operands) error { return lapack.Gesv(o.s, o.zeros(n, n), o.ints(n), o.zeros(n), o.ints(1)) },
		"Inv":   func(o *operands) error { return lapack.Inv(o.s, o.zeros(n, n).ReverseRows(), o.zeros(n, n), o.ints(1)) },
		"Gecon": func(o *operands) error {
			return lapack.Gecon(o.s, lapack.MaxRowSum, o.zeros(n, n), o.zeros(1), o.zeros(1))
		},
		"Geqrf": func(o *operands) error { return lapack.Geqrf(o.s, o.zeros(n, n), o.zeros(n)) },
		"Orgqr": func(o *operands) error { return lapack.Orgqr(o.s, o.zeros(n, n), o.zeros(n), o.zeros(n, n)) },
		"Ormqr": func(o *operands) error {
			return lapack.Ormqr(o.s, blas.Right, blas.Trans, o.zeros(n, n), o.zeros(n), o.zeros(200, n))
		},
		"Syev": func(o *operands) error {
			return lapack.Syev(o.s, blas.Lower, o.zeros(2*n, 2*n), o.zeros(2*n), o.zeros(2*n, 2*n), o.ints(1))
		},
		"Gesvj": func(o *operands) error {
			return lapack.Gesvj(o.s, lapack.NoVectors, lapack.ThinVectors, o.zeros(n, 300), o.zeros(300), matrix{}, o.zeros(300, 300), o.ints(1))
		},
	} {
		r, s := openRoster(t)
		dt.Check(t, call(&operands{t: t, s: s}))
		r.wantRehearsed(t, name, 2)
	}
}

func TestAFirstCallOfLinalgCompilesJustItsKernelsBeforeItLaunches(t *testing.T) {
	t.Parallel()
	for _, n := range []int{16, 300} {
		for name, call := range map[string]func(s *device.Stream, a matrix) error{
			"QR":              func(s *device.Stream, a matrix) error { _, _, err := linalg.QR(s, a); return err },
			"SVD":             func(s *device.Stream, a matrix) error { _, _, _, err := linalg.SVD(s, a); return err },
			"Lstsq":           func(s *device.Stream, a matrix) error { return onlyError(linalg.Lstsq(s, a, a.Col(0))) },
			"Pinv":            func(s *device.Stream, a matrix) error { return onlyError(linalg.Pinv(s, a)) },
			"Norm":            func(s *device.Stream, a matrix) error { return onlyError(linalg.Norm(s, a, linalg.Nuclear)) },
			"Cond":            func(s *device.Stream, a matrix) error { return onlyError(linalg.Cond(s, a)) },
			"Rank":            func(s *device.Stream, a matrix) error { return onlyError(linalg.Rank(s, a)) },
			"Eigh":            func(s *device.Stream, a matrix) error { _, _, err := linalg.Eigh(s, a); return err },
			"GeneralizedEigh": func(s *device.Stream, a matrix) error { _, _, err := linalg.GeneralizedEigh(s, a, a); return err },
			"SolveRefined":    func(s *device.Stream, a matrix) error { return onlyError(linalg.SolveRefined(s, a, a.Col(0))) },
			"NewCholesky":     func(s *device.Stream, a matrix) error { return onlyError(linalg.NewCholesky(s, a)) },
			"Solve":           func(s *device.Stream, a matrix) error { return onlyError(linalg.Solve(s, a, a)) },
			"Inv":             func(s *device.Stream, a matrix) error { return onlyError(linalg.Inv(s, a)) },
			"Det":             func(s *device.Stream, a matrix) error { return onlyError(linalg.Det(s, a)) },
			"KronSolve": func(s *device.Stream, a matrix) error {
				return onlyError(linalg.KronSolve(s, []matrix{a, a}, a.Slice(0, 1, 0, 1).Broadcast(1, n*n, 1)))
			},
		} {
			r, s := openRoster(t)
			dt.Check(t, call(s, dt.Must(device.New[float64](s, n, n))(t)))
			r.wantRehearsed(t, fmt.Sprint(name, " of order ", n), 1)
		}
		for name, method := range map[string]func(*linalg.CholeskyFactor[float64], *device.Stream) error{
			"Inv":   func(f *linalg.CholeskyFactor[float64], s *device.Stream) error { return onlyError(f.Inv(s)) },
			"Rcond": func(f *linalg.CholeskyFactor[float64], s *device.Stream) error { return onlyError(f.Rcond(s)) },
		} {
			r, s := openRoster(t)
			f := dt.Must(linalg.NewCholesky(s, dt.Must(device.New[float64](s, n, n))(t)))(t)
			r.launches = 0
			dt.Check(t, method(f, s))
			r.wantRehearsed(t, fmt.Sprint("CholeskyFactor.", name, " of order ", n), 1)
		}
	}
}

// A rehearsal's device must not keep pinned memory for its downloads. The test measures the heap, so it runs alone.
func TestRehearsalsLeaveNoMemoryBehind(t *testing.T) {
	heapAfter := func(rehearsals int) int {
		for range rehearsals {
			t.Run("Inv", func(t *testing.T) {
				_, s := openRoster(t)
				dt.Check(t, onlyError(linalg.Inv(s, dt.Must(device.New[float64](s, 40, 40))(t))))
			})
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	if before, after := heapAfter(1), heapAfter(20); after-before > 10<<20 {
		t.Errorf("20 first calls have left %d bytes", after-before)
	}
}

func onlyError[V any](_ V, err error) error { return err }

// openRoster returns a device of a new name, which has seen no rehearsal even when the test is repeated.
func openRoster(t *testing.T) (*roster, *device.Stream) {
	r := &roster{idle: idle{emu.New(ptx.SM90, 1)}, name: t.TempDir(), unlaunched: map[string]bool{}}
	d := dt.Must(device.FromBackend(r))(t)
	t.Cleanup(func() { dt.Check(t, d.Close()) })
	return r, d.Stream()
}

func (r *roster) wantRehearsed(t *testing.T, what string, fewestKernels int) {
	t.Helper()
	if len(r.late) > 0 || len(r.unlaunched) > 0 || len(r.names) < fewestKernels {
		t.Errorf("%s compiled %v, of them %v late and %v in vain", what, r.names, r.late, slices.Sorted(maps.Keys(r.unlaunched)))
	}
}
