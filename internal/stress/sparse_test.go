package stress

import (
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/mtx"
	"github.com/ptxla/ptxla/sparse"
)

// definite returns a diagonally dominant symmetric matrix, in which each row is linked to a later one. Rows count from the last here.
func (o *operands) definite(n int, later func(row int) int) *sparse.CSR[float64] {
	m := &mtx.Matrix{Rows: n, Cols: n}
	for i := range n {
		m.Entries = append(m.Entries, mtx.Entry{Row: i, Col: i, Value: 1})
		if v := 1 / float64(n+i); i > 0 {
			m.Entries = append(m.Entries, mtx.Entry{Row: n - 1 - later(i), Col: n - 1 - i, Value: v}, mtx.Entry{Row: n - 1 - i, Col: n - 1 - later(i), Value: v})
		}
	}
	o.addBlanks(len(m.Entries), func(i int) *float64 { return &m.Entries[i].Value })
	a, err := sparse.UploadMatrixMarket[float64](o.s, m)
	dt.Check(o.t, o.keepCSR(a, err))
	return a
}

func (o *operands) chain() *sparse.CSR[float64] {
	return o.definite(size(1100, 50_000), func(row int) int { return row - 1 })
}

// arrow has a dense last row and column.
func (o *operands) arrow(n int) *sparse.CSR[float64] {
	return o.definite(n, func(int) int { return 0 })
}

func ilu0OfChain(o *operands) func() error {
	a := o.chain()
	p, info := o.plan(a), o.ints(1)
	return func() error { return sparse.ILU0(o.s, p, a, info) }
}

func ic0OfArrow(o *operands) func() error {
	a := o.arrow(size(300, 50_000))
	p, info := o.plan(a), o.ints(1)
	return func() error { return sparse.IC0(o.s, p, 0.1, a, info) }
}

func spmvOfArrow(o *operands) func() error {
	a := o.arrow(size(1200, 50_000))
	x, y := o.random(a.Cols(), 1), o.zeros(a.Rows())
	return func() error { return a.Apply(o.s, x, y) }
}
