package kernels

import (
	"github.com/ptxla/ptxla/ptx/builder"
)

// Info returns LAPACK's info for the index of the first failure: 1 + that, or 0 if it is n or more.
func Info(first builder.Value, n builder.Operand) builder.Value {
	return first.Lt(n).Select(first.Add(1), 0)
}

// ReportFailure leaves the least code of all the threads that call it in info, which starts as 0.
func ReportFailure(info builder.Ptr, code builder.Value) {
	info.AtomicCAS(0, 0, code) // or the minimum would stay 0
	info.AtomicMin(0, code)
}
