package status_test

import (
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
)

func wantFailures(t *testing.T, s *device.Stream, batch int, report func(status.Status), want ...status.Failure) {
	t.Helper()
	w := launch.Scratch{Stream: s}
	st := status.New(&w, batch)
	report(st)
	got := st.Wait()
	if err := w.Close(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and the error %v, want %v", got, err, want)
	}
}

func failed(member int, cause failure.Cause, pivot int) status.Failure {
	return status.Failure{Member: member, Cause: cause, Pivot: pivot}
}

func TestGravestReportStays(t *testing.T) {
	dt.Both(t, testGravestReportStays[float32], testGravestReportStays[float64])
}

func testGravestReportStays[T float32 | float64](t *testing.T) {
	s, nan, inf := dt.Stream(t), T(math.NaN()), T(math.Inf(-1))
	a := dt.Must(device.Upload(s, []T{1, 0, 0, 1, 0, 1, 1, 0, 1, nan, 1, 0, inf, 1, 1, 0, 1, 1, 1, inf}, 5, 2, 2))(t)
	info := dt.Must(device.Upload(s, []int32{0, 2, 1, 0, 0}))(t)
	wantFailures(t, s, 0, func(st status.Status) { status.Finite(st, a.Member(2), failure.NotFinite) })
	wantFailures(t, s, 2, func(st status.Status) { status.Finite(st, a.Members(0, 2), failure.NotFinite) })
	wantFailures(t, s, 2, func(st status.Status) { status.Finite(st, a.Member(2), failure.Overflow) },
		failed(0, failure.Overflow, -1), failed(1, failure.Overflow, -1))
	wantFailures(t, s, 5, func(st status.Status) { status.Pivots(st, a.Diag(0), failure.Overflow) },
		failed(1, failure.Singular, 0), failed(2, failure.Singular, 1), failed(3, failure.Singular, 1), failed(4, failure.Overflow, -1))
	wantFailures(t, s, 5, func(st status.Status) { status.Triangle(st, kernels.Lower, kernels.NonUnit, a) },
		failed(1, failure.Singular, 0), failed(2, failure.Singular, 1), failed(3, failure.NotFinite, -1), failed(4, failure.NotFinite, -1))
	wantFailures(t, s, 5, func(st status.Status) { status.Triangle(st, kernels.Upper, kernels.Unit, a) }, failed(2, failure.NotFinite, -1))
	wantFailures(t, s, 5, func(st status.Status) { st.SVDInfo(info) }, failed(1, failure.NoConvergence, -1), failed(2, failure.NotFinite, -1))
	wantFailures(t, s, 3, func(st status.Status) {
		status.Finite(st, a.Members(0, 3), failure.NotFinite)
		st.PivotInfo(info.Slice(0, 3, 0, 1), failure.Singular)
	}, failed(1, failure.Singular, 1), failed(2, failure.NotFinite, -1))
}

func TestGoroutinesShareAStream(t *testing.T) {
	const goroutines = 8
	s := dt.Stream(t)
	info := dt.Must(device.Upload(s, []int32{0, 1, 0, 3, 0, 5, 0, 7}))(t)
	var group sync.WaitGroup
	for i := range goroutines {
		want := []status.Failure{failed(0, failure.Singular, i-1)}[:i%2]
		group.Go(func() {
			for range 20 {
				wantFailures(t, s, 1, func(st status.Status) { st.PivotInfo(info.Row(i), failure.Singular) }, want...)
			}
		})
	}
	group.Wait()
}
