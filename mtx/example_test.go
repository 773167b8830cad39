package mtx_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/ptxla/ptxla/mtx"
)

func Example() {
	m, err := mtx.Read(strings.NewReader(`%%MatrixMarket matrix coordinate real symmetric
2 2 2
1 1 4
2 1 -1.5
`))
	if err != nil {
		log.Fatal(err)
	}
	data, err := m.Dense()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Entries)
	fmt.Println(data)
	// Output:
	// [{0 0 4} {1 0 -1.5} {0 1 -1.5}]
	// [4 -1.5 -1.5 0]
}

func ExampleWrite() {
	m, err := mtx.FromDense(2, 2, []float64{4, -1, -1, 0})
	if err != nil {
		log.Fatal(err)
	}
	if err := mtx.Write(os.Stdout, m, mtx.Layout{Field: mtx.Integer, Symmetry: mtx.Symmetric}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// %%MatrixMarket matrix coordinate integer symmetric
	// 2 2 2
	// 1 1 4
	// 2 1 -1
}
