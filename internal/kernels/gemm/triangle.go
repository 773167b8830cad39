package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const triangleSummary = "C = alpha A B + beta C for each member of a batch, in one triangle of C or with a triangular factor.\n" +
	"C is not read if beta is 0. Nothing beyond a triangle is read or written."

// Sign returns the argument by which a kernel knows a triangle. The empty Uplo is the whole matrix.
func Sign(uplo kernels.Uplo) int {
	switch uplo {
	case kernels.Lower:
		return -1
	case kernels.Upper:
		return 1
	}
	return 0
}

// triangle is the part of a matrix that is in memory. A diagonal's number is a column minus a row.
type triangle struct {
	declared bool
	sign     builder.Value // of the diagonals that it has; 0 for all
	first    builder.Value // 1 if it lacks the main diagonal, else 0
}

func declareTriangle(k *builder.Kernel, name, of string) triangle {
	return triangle{true, k.Param(name, ptx.S32, "-1 for the lower triangle of "+of+", 1 for the upper, 0 for all of it"), k.Const(ptx.S32, 0)}
}

func (t triangle) has(diagonal builder.Value) builder.Pred { return diagonal.Mul(t.sign).Ge(t.first) }

// reaches returns whether the triangle has an element of a rectangle whose first element is on the given diagonal.
func (t triangle) reaches(corner builder.Value, rows, cols builder.Operand) builder.Pred {
	return t.has(t.sign.Lt(0).Select(corner.Sub(rows).Add(1), corner.Add(cols).Sub(1)))
}

// cut leaves what is beyond the triangle outside a tile of the given size, which lies on the main diagonal.
func (t triangle) cut(v tile.View, size int) tile.View {
	return v.Lower(t.sign.Lt(0).Select(t.first.Neg(), size)).Upper(t.sign.Gt(0).Select(t.first, -size))
}

// triangles are the arguments that say which parts of the operands count.
type triangles struct {
	ofC, ofFactor triangle
	realDiagonal  builder.Pred // of a complex C
}

func (o *operands) declareTriangleOfC() {
	if o.ofC = declareTriangle(o.k, "c_triangle", "C"); o.alpha.Type().IsComplex() {
		o.realDiagonal = o.k.Param("real_diagonal", ptx.S32, "1 to drop the imaginary parts on the diagonal of C, before and after, else 0").Ne(0)
	}
}

func (o *operands) declareTriangularFactor(name string) {
	o.ofFactor = declareTriangle(o.k, "triangle", name)
	o.ofFactor.first = o.k.Param("unit", ptx.S32, "1 if that triangle has ones on its diagonal, which is then not read, else 0")
}

func (o *operands) mayHaveRealDiagonal() bool { return o.ofC.declared && o.alpha.Type().IsComplex() }

// updatedAt is [operands.updated] for an element that may be on the diagonal.
func (o *operands) updatedAt(row, col, old, sum builder.Value) builder.Value {
	if !o.mayHaveRealDiagonal() {
		return o.updated(old, sum)
	}
	isReal := o.realDiagonal.And(row.Eq(col))
	updated := o.updated(isReal.Select(old.Real(), old), sum)
	return isReal.Select(updated.Real(), updated)
}
