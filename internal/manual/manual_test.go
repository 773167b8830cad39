package manual_test

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/manual"
)

// needSources skips a test of text on a GPU, whose machine may have only the test's binary.
func needSources(t *testing.T) {
	t.Helper()
	if dt.OnGPU() {
		t.Skip("reads the sources, and needs no device")
	}
}

func TestDocShowsTheseKernels(t *testing.T) {
	needSources(t)
	doc := string(dt.Must(os.ReadFile("../../docs/kernels.md"))(t))
	for _, file := range []string{"matmul.go", "softmax.go"} {
		source := string(dt.Must(os.ReadFile(file))(t))
		_, functions, _ := strings.Cut(source, "\n)\n\n")
		if !strings.Contains(doc, "```go\n"+functions+"```") {
			t.Errorf("docs/kernels.md does not show the functions of %s as they are", file)
		}
	}
}

func TestMatMulIsShort(t *testing.T) {
	needSources(t)
	kernel := regexp.MustCompile(`(?ms)^func MatMul.*?^}$`).Find(dt.Must(os.ReadFile("matmul.go"))(t))
	if lines := strings.Count(string(kernel), "\n") + 1; kernel == nil || lines > 30 {
		t.Errorf("MatMul has %d lines, and the manual promises at most 30", lines)
	}
}

func TestMatMul(t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		matMul := manual.MatMul(s.Device().Info().Class())
		for i, c := range dt.Sizes([][4]int{{1, 130, 130, 34}, {2, 3, 5, 131}, {1, 2, 1, 0}, {1, 0, 4, 4}, {1, 9, 7, 1}}, [4]int{3, 300, 257, 515}) {
			batch, m, n, k := c[0], c[1], c[2], c[3]
			layout := func(operand int) dt.Layout { return dt.Layouts[i*(operand+1)%len(dt.Layouts)] }
			a, b := dt.Host[float64]{Shape: dt.Shape{batch, m, k}, Data: dt.Random[float64](1, batch*m*k)}, dt.Host[float64]{Shape: dt.Shape{1, k, n}, Data: dt.Random[float64](2, k*n)}
			got := dt.Unset[float64](dt.Shape{batch, m, n})
			product := dt.Place(t, s, layout(2), got.Data, batch, m, n)
			dt.Check(t, manual.Multiply(s, matMul, dt.Place(t, s, layout(0), a.Data, batch, m, k).Matrix, dt.Place(t, s, layout(1), b.Data, 1, k, n).Matrix, product.Matrix))
			got.Data = product.Result(t)
			dt.WantSmall(t, fmt.Sprint(c), dt.ProductError(got, 1, a, b, 0, got))
		}
	})
}

func TestSoftmax(t *testing.T) { dt.Both(t, testSoftmax[float32], testSoftmax[float64]) }

func testSoftmax[T float32 | float64](t *testing.T) {
	const rows = 6
	s := dt.Stream(t)
	softmax := manual.Softmax(s.Device().Info().Class(), device.TypeOf[T](), 200)
	for i, cols := range []int{200, 1, 33, 199, 64} {
		x, want := dt.Random[T](3, rows*cols), make([]T, rows*cols)
		for row := range rows {
			offset, sum := float64(1000*(row-3)), 0.0 // which overflows unless the greatest is taken off
			for j := row * cols; j < (row+1)*cols; j++ {
				x[j] += T(offset)
				sum += math.Exp(float64(x[j]) - offset)
			}
			for j := row * cols; j < (row+1)*cols; j++ {
				want[j] = T(math.Exp(float64(x[j])-offset) / sum)
			}
		}
		y := dt.Place(t, s, dt.Layouts[i], make([]T, len(x)), 1, rows, cols)
		dt.Check(t, manual.Normalize(s, softmax, dt.Place(t, s, dt.Layouts[i], x, 1, rows, cols).Matrix, y.Matrix))
		dt.WantClose(t, y.Result(t), want, 16*dt.Epsilon[T]())
	}
}
