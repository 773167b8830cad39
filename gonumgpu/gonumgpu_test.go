package gonumgpu_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	gonumblas "gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/lapack"
	gonumlapack "gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/gonumgpu"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/ptx"
)

var (
	cpuBLAS   gonumblas.Implementation
	cpuLAPACK gonumlapack.Implementation
)

// installed runs f with impl as gonum's global implementation. No parallel test may be running.
func installed(impl gonumgpu.Implementation, f func()) {
	blas64.Use(impl)
	lapack64.Use(impl)
	defer blas64.Use(cpuBLAS)
	defer lapack64.Use(cpuLAPACK)
	f()
}

func randomDense(seed uint64, rows, cols int) *mat.Dense {
	return mat.NewDense(rows, cols, dt.Random[float64](seed, rows*cols))
}

// matJobs are what users do with package mat, on two square matrices.
var matJobs = []struct {
	name string
	run  func(t testing.TB, a, b *mat.Dense, result *mat.Dense)
}{
	{"Mul", func(_ testing.TB, a, b, result *mat.Dense) { result.Mul(a.T(), b) }},
	{"Solve", func(t testing.TB, a, b, result *mat.Dense) { dt.Check(t, result.Solve(a, b)) }},
	{"Inverse", func(t testing.TB, a, _, result *mat.Dense) { dt.Check(t, result.Inverse(a)) }},
	{"Det", func(_ testing.TB, a, _, result *mat.Dense) {
		logAbs, sign := mat.LogDet(a)
		result.CloneFrom(mat.NewVecDense(2, []float64{logAbs, sign}))
	}},
	{"Cholesky", func(t testing.TB, a, b, result *mat.Dense) {
		n := a.RawMatrix().Rows
		definite := mat.NewSymDense(n, slices.Clone(a.RawMatrix().Data))
		for i := range n {
			definite.SetSym(i, i, float64(n))
		}
		var cholesky mat.Cholesky
		if !cholesky.Factorize(definite) {
			t.Fatal("the factorization failed")
		}
		dt.Check(t, cholesky.SolveTo(result, b))
		dt.Check(t, cholesky.InverseTo(definite))
		result.Add(result, definite)
		result.Set(0, 0, cholesky.LogDet())
	}},
	{"QR", func(_ testing.TB, a, _, result *mat.Dense) {
		var qr mat.QR
		qr.Factorize(a)
		qr.QTo(result)
	}},
	{"EigenSym", func(t testing.TB, a, _, result *mat.Dense) {
		var eigen mat.EigenSym
		symmetric := mat.NewSymDense(a.RawMatrix().Rows, a.RawMatrix().Data)
		if !eigen.Factorize(symmetric, true) {
			t.Fatal("the decomposition failed")
		}
		eigen.VectorsTo(result)
		result.MulElem(result, result) // the signs cancel
		result.SetRow(0, eigen.RawValues())
	}},
	{"SVD", func(t testing.TB, a, _, result *mat.Dense) {
		var svd mat.SVD
		if !svd.Factorize(a, mat.SVDThin) {
			t.Fatal("the SVD failed")
		}
		var u, v mat.Dense
		svd.UTo(&u)
		svd.VTo(&v)
		result.MulElem(&u, &v) // the signs cancel
	}},
}

func TestMatGivesTheSameResults(t *testing.T) {
	a, b := randomDense(1, 24, 24), randomDense(2, 24, 24)
	for _, job := range matJobs {
		t.Run(job.name, func(t *testing.T) {
			var got, want mat.Dense
			job.run(t, a, b, &want)
			onDevice(t, func(impl gonumgpu.Implementation) { installed(impl, func() { job.run(t, a, b, &got) }) })
			if !mat.EqualApprox(&got, &want, 1e-10) {
				t.Errorf("got\n%.4g\nwant\n%.4g", mat.Formatted(&got, mat.Excerpt(3)), mat.Formatted(&want, mat.Excerpt(3)))
			}
		})
	}
}

func TestSingularMatrix(t *testing.T) {
	onDevice(t, func(impl gonumgpu.Implementation) {
		a, ipiv := []float64{1, 2, 2, 4}, make([]int, 2)
		if impl.Dgetrf(2, 2, a, 2, ipiv) || impl.Dgetri(2, a, 2, ipiv, make([]float64, 2), 2) {
			t.Error("a singular matrix was not reported")
		}
		dt.WantClose(t, a, []float64{2, 4, 0.5, 0}, 0)
	})
}

func TestDsyevWithoutVectors(t *testing.T) {
	onDevice(t, func(impl gonumgpu.Implementation) {
		w, work := make([]float64, 2), make([]float64, 5)
		if impl.Dsyev(lapack.EVNone, blas.Upper, 2, []float64{0, math.NaN(), 1, 0}, 2, w, work, 5) ||
			!impl.Dsyev(lapack.EVNone, blas.Lower, 2, []float64{0, math.NaN(), 1, 0}, 2, w, work, 5) {
			t.Error("only the triangle with the NaN should fail")
		}
		dt.WantClose(t, w, []float64{-1, 1}, 1e-15)
	})
}

func TestMatrixThatIsNotPositiveDefinite(t *testing.T) {
	onDevice(t, func(impl gonumgpu.Implementation) {
		a := []float64{1, 7, 2, 1}
		if impl.Dpotrf(blas.Lower, 2, a, 2) || impl.Dpotri(blas.Upper, 2, []float64{1, 2, 3, 0}, 2) {
			t.Error("the matrix was not reported")
		}
		dt.WantClose(t, a[:3], []float64{1, 7, 2}, 0)
	})
}

// The order is that of two bands of the download.
func TestDpotrfLeavesTheOtherTriangle(t *testing.T) {
	const n, stride = 257, 260
	want := dt.Random[float64](1, n*stride)
	for i := range n {
		want[i*stride+i] = n
	}
	got := slices.Clone(want)
	cpuLAPACK.Dpotrf(blas.Upper, n, want, stride)
	onDevice(t, func(impl gonumgpu.Implementation) { impl.Dpotrf(blas.Upper, n, got, stride) })
	dt.WantClose(t, got, want, 1e-9)
}

func TestSizeDecides(t *testing.T) {
	d := dt.Stream(t).Device()
	for _, c := range []struct {
		impl     gonumgpu.Implementation
		m, k     int
		onDevice bool
	}{
		{gonumgpu.New(d), 8, 8, false},
		{gonumgpu.New(d), 130, 130, true},
		{gonumgpu.New(d), 300, 2, false},
		{gonumgpu.New(d, gonumgpu.MinSize(8)), 8, 8, true},
		{gonumgpu.New(d, gonumgpu.MinSize(9)), 8, 8, false},
	} {
		before, a, product := d.Stats().Launches, slices.Repeat([]float64{1}, c.m*c.k), make([]float64, c.m*c.m)
		c.impl.Dgemm(blas.NoTrans, blas.Trans, c.m, c.m, c.k, 1, a, c.k, a, c.k, 0, product, c.m)
		dt.WantClose(t, product, slices.Repeat([]float64{float64(c.k)}, c.m*c.m), 0)
		if ran := d.Stats().Launches > before; ran != c.onDevice {
			t.Errorf("%d×%d×%d ran on the device: %v", c.m, c.m, c.k, ran)
		}
	}
}

// fullDevice is an emulator on which every allocation fails.
type fullDevice struct{ *emu.Backend }

func (fullDevice) Alloc(driver.Stream, int) (driver.Address, error) { return 0, driver.ErrOutOfMemory }

func TestAFullDeviceLeavesItToTheCPU(t *testing.T) {
	impl := gonumgpu.New(dt.Must(device.FromBackend(fullDevice{emu.New(ptx.SM75, 1)}))(t), gonumgpu.MinSize(0))
	x := []float64{3}
	impl.Dgemm(blas.NoTrans, blas.NoTrans, 1, 1, 1, 1, []float64{2}, 1, []float64{5}, 1, 1, x, 1)
	dt.WantClose(t, x, []float64{13}, 0)
}

func TestNoDeviceLeavesItToTheCPU(t *testing.T) {
	for _, impl := range []gonumgpu.Implementation{{}, gonumgpu.New(nil, nil, gonumgpu.MinSize(0))} {
		x := []float64{3}
		impl.Dgemm(blas.NoTrans, blas.NoTrans, 1, 1, 1, 1, []float64{2}, 1, []float64{5}, 1, 1, x, 1)
		dt.WantClose(t, x, []float64{13}, 0)
	}
}

func outcome(call func(work []float64)) (result string) {
	work := make([]float64, 100)
	defer func() { result = fmt.Sprint(recover(), " ", work[0]) }()
	call(work)
	return
}

func TestPanicsAndWorkspaceAreGonums(t *testing.T) {
	impl, a := gonumgpu.New(dt.Stream(t).Device(), gonumgpu.MinSize(0)), func() []float64 { return dt.Random[float64](1, 9) }
	const n, tr = blas.NoTrans, blas.Trans
	for name, call := range map[string]func(b blas.Float64, l lapack.Float64, work []float64){
		"bad transpose": func(b blas.Float64, _ lapack.Float64, _ []float64) {
			b.Dgemm('x', n, 3, 3, 3, 1, a(), 3, a(), 3, 0, a(), 3)
		},
		"negative k": func(b blas.Float64, _ lapack.Float64, _ []float64) {
			b.Dgemm(tr, n, 3, 3, -1, 1, a(), 3, a(), 3, 0, a(), 3)
		},
		"negative ld": func(b blas.Float64, _ lapack.Float64, _ []float64) {
			b.Dgemm(n, n, 3, 3, 3, 1, a(), -3, a(), 3, 0, a(), 3)
		},
		"short c": func(b blas.Float64, _ lapack.Float64, _ []float64) {
			b.Dgemm(n, n, 3, 3, 3, 1, a(), 3, a(), 3, 0, a()[1:], 3)
		},
		"bad side": func(b blas.Float64, _ lapack.Float64, _ []float64) {
			b.Dtrsm(0, blas.Lower, n, blas.Unit, 3, 3, 1, a(), 3, a(), 3)
		},
		"zero increment": func(b blas.Float64, _ lapack.Float64, _ []float64) {
			b.Dtrsv(blas.Lower, n, blas.Unit, 3, a(), 3, a(), 0)
		},
		"bad uplo": func(_ blas.Float64, l lapack.Float64, _ []float64) { l.Dpotrf(blas.All, 3, a(), 3) },
		"short b":  func(_ blas.Float64, l lapack.Float64, _ []float64) { l.Dpotrs(blas.Lower, 3, 3, a(), 3, a()[1:], 3) },
		"negative norm": func(_ blas.Float64, l lapack.Float64, w []float64) {
			l.Dpocon(blas.Lower, 3, a(), 3, -1, w, make([]int, 3))
		},
		"long pivots": func(_ blas.Float64, l lapack.Float64, _ []float64) { l.Dgetrf(3, 3, a(), 3, make([]int, 4)) },
		"small lwork": func(_ blas.Float64, l lapack.Float64, w []float64) { l.Dgetri(3, a(), 3, []int{0, 1, 2}, w, 2) },
		"getri query": func(_ blas.Float64, l lapack.Float64, w []float64) { l.Dgetri(3, nil, 3, nil, w, -1) },
		"geqrf query": func(_ blas.Float64, l lapack.Float64, w []float64) { l.Dgeqrf(3, 3, a(), 3, a()[:3], w, -1) },
		"conjugate q": func(_ blas.Float64, l lapack.Float64, w []float64) {
			l.Dormqr(blas.Left, 'C', 3, 3, 3, a(), 3, a()[:3], a(), 3, w, 9)
		},
		"gesvd query": func(_ blas.Float64, l lapack.Float64, w []float64) {
			l.Dgesvd('A', 'S', 3, 3, a(), 3, a(), a(), 3, a(), 3, w, -1)
		},
		"gesvd in place": func(_ blas.Float64, l lapack.Float64, w []float64) {
			l.Dgesvd('O', 'S', 3, 3, a(), 3, a(), a(), 3, a(), 3, w, 99)
		},
	} {
		got, want := outcome(func(w []float64) { call(impl, impl, w) }), outcome(func(w []float64) { call(cpuBLAS, cpuLAPACK, w) })
		if got != want || want == "<nil> 0" {
			t.Errorf("%s: got %q, and gonum %q", name, got, want)
		}
	}
}

func TestUploadTakesAnyMatrix(t *testing.T) {
	s, dense := dt.Stream(t), randomDense(1, 3, 4)
	square := dt.Random[float64](2, 9)
	for _, a := range []mat.Matrix{
		dense.T(), dense.Slice(1, 3, 1, 4).T(), dense.ColView(2), dense.ColView(2).T(), dense.DiagView(),
		mat.NewSymDense(3, square), mat.NewTriDense(3, mat.Lower, square), mat.NewTriDense(3, mat.Lower, square).TTri(),
		mat.NewBandDense(3, 4, 1, 1, square),
	} {
		if back := dt.Must(gonumgpu.DownloadDense(s, dt.Must(gonumgpu.Upload(s, a))(t)))(t); !mat.Equal(back, a) {
			t.Errorf("a %T comes back as\n%v", a, mat.Formatted(back))
		}
	}
	for _, a := range []mat.Matrix{nil, (*mat.VecDense)(nil)} {
		_, err := gonumgpu.Upload(s, a)
		dt.WantError(t, err, "the matrix is nil")
	}
	if _, err := gonumgpu.Upload(s, mat.NewDiagDense(1<<20, nil)); !errors.Is(err, device.ErrOutOfMemory) {
		t.Errorf("a huge diagonal matrix gives %v", err)
	}
}

func TestDenseRoundTrip(t *testing.T) {
	s := dt.Stream(t)
	slice := randomDense(1, 5, 6).Slice(1, 4, 2, 6).(*mat.Dense)
	m := dt.Must(gonumgpu.UploadDense(s, slice))(t)
	if back := dt.Must(gonumgpu.DownloadDense(s, m.T()))(t); !mat.Equal(back, slice.T()) {
		t.Errorf("got %v, want the transpose of %v", back, slice)
	}
	if empty := dt.Must(gonumgpu.UploadDense(s, &mat.Dense{}))(t); !dt.Must(gonumgpu.DownloadDense(s, empty))(t).IsEmpty() {
		t.Error("an empty matrix came back with elements")
	}
	_, err := gonumgpu.DownloadDense(s, m.Reshape(3, 2, 2))
	dt.WantError(t, err, "3×2×2 f64 is a batch")
}
