package ptx_test

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
)

func ExampleTargets() {
	for _, target := range ptx.Targets() {
		fmt.Println(target, target.Version())
	}
	// Output:
	// sm_75 6.3
	// sm_80 7.0
	// sm_86 7.1
	// sm_89 7.8
	// sm_90 7.8
	// sm_100 8.6
	// sm_120 8.7
}
