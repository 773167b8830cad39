package devicetest

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
)

// Parts returns how many real numbers make a T.
func Parts[T Number]() int { return device.TypeOf[T]().Size() / device.TypeOf[T]().Real().Size() }

// Dense returns a row-major matrix, which is not empty, for gonum to compute with. A complex element x + iy becomes the
// block [x -y; y x]. So products and inverses carry over, a transpose conjugates too, and each singular value comes twice.
func Dense[T Number](rows, cols int, data []T) *mat.Dense {
	if !IsComplex[T]() {
		return mat.NewDense(rows, cols, Convert[float64](data))
	}
	d := mat.NewDense(2*rows, 2*cols, nil)
	for e, z := range Convert[complex128](data) {
		i, j := e/cols*2, e%cols*2
		d.Set(i, j, real(z))
		d.Set(i, j+1, -imag(z))
		d.Set(i+1, j, imag(z))
		d.Set(i+1, j+1, real(z))
	}
	return d
}

// FromDense is the inverse of [Dense]. Of a complex element's block it reads only the first column.
func FromDense[T Number](d mat.Matrix) (data []T) {
	rows, cols := d.Dims()
	for i := 0; i < rows; i += Parts[T]() {
		for j := 0; j < cols; j += Parts[T]() {
			data = append(data, As[T](complex(d.At(i, j), d.At(i+Parts[T]()-1, j))))
		}
	}
	return data
}

// DenseDiagonal is [Dense] for a rows×cols matrix of T with real numbers on its diagonal.
func DenseDiagonal[T Number](rows, cols int, diagonal []float64) *mat.Dense {
	d := mat.NewDense(rows*Parts[T](), cols*Parts[T](), nil)
	for i := range len(diagonal) * Parts[T]() {
		d.Set(i, i, diagonal[i/Parts[T]()])
	}
	return d
}

// Orthonormal is [Dense] for random orthonormal columns, in double precision. They are complex if T is.
func Orthonormal[T Number](seed uint64, rows, cols int) *mat.Dense {
	q := Dense(cols, rows, Random[T](seed, rows*cols)) // the transpose, whose rows are contiguous
	for j := range cols * Parts[T]() {                 // Gram-Schmidt keeps the form of the blocks, and twice is enough
		column := q.RawRowView(j)
		for i := range 2 * j {
			earlier := q.RawRowView(i % j)
			floats.AddScaled(column, -floats.Dot(earlier, column), earlier)
		}
		floats.Scale(1/floats.Norm(column, 2), column)
	}
	return mat.DenseCopyOf(q.T())
}

// Twisted returns real members of rows×cols in T. If that is complex, it multiplies each row and each column by
// a power of i, which is exact, and changes neither the singular values nor the magnitude of any element.
func Twisted[T Number](rows, cols int, data []float64) []T {
	twisted := Convert[T](data)
	if IsComplex[T]() {
		for e, x := range data {
			i, j := e/cols%rows, e%cols
			twisted[e] = As[T]([]complex128{complex(x, 0), complex(0, x), complex(-x, 0), complex(0, -x)}[(i+i/3+3*j+j/5)%4])
		}
	}
	return twisted
}
