package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/jacobi"
	"github.com/ptxla/ptxla/ptx/builder"
)

// entries are the rows of one quad in some columns.
type entries [quad][]builder.Value

func (e *entries) rotateRows(p plane, r jacobi.Rotation) {
	for j := range e[p.x] {
		e[p.x][j], e[p.y][j] = r.Apply(e[p.x][j], e[p.y][j])
	}
}

func (e *entries) rotateCols(p plane, r jacobi.Rotation) {
	for _, row := range e {
		row[p.x], row[p.y] = r.Apply(row[p.x], row[p.y])
	}
}

// patch is where some entries lie: in two halves of a quad's rows, and runs of columns.
type patch struct {
	corners [2][]builder.Ptr
	pitch   int
	run     int
}

func (t turn) patch(of kernels.View, rows [2]builder.Value, run int, cols ...builder.Value) patch {
	p := patch{pitch: t.square.Row, run: run}
	for i, row := range rows {
		p.corners[i] = kernels.Unroll(len(cols), func(j int) builder.Ptr { return of.At(row, cols[j]) })
	}
	return p
}

func (p patch) load() (e entries) {
	for i := range e {
		for _, corner := range p.corners[i/2] {
			e[i] = append(e[i], corner.LoadVec(i%2*p.pitch, p.run)...)
		}
	}
	return e
}

func (p patch) store(e entries) {
	for i, row := range e {
		for j, corner := range p.corners[i/2] {
			corner.StoreVec(i%2*p.pitch, row[j*p.run:(j+1)*p.run]...)
		}
	}
}
