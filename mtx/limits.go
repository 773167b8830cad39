package mtx

import (
	"fmt"
	"math"
)

// The package comment and docs/interop.md state these limits. They are
// not exported so that they can be raised without changing the API.
const (
	maxDimension     = math.MaxInt32
	maxStoredEntries = math.MaxInt32
	maxDenseElements = 1 << 28
	maxLineBytes     = 1 << 20
	maxExactInteger  = 1 << 53
)

func checkDimensions(rows, cols int64) error {
	if rows < 0 || cols < 0 {
		return fmt.Errorf("size %d x %d is negative", rows, cols)
	}
	if rows > maxDimension || cols > maxDimension {
		return fmt.Errorf("size %d x %d exceeds the limit of %d rows or columns", rows, cols, maxDimension)
	}
	return nil
}

func checkStoredEntries(count int64) error {
	if count > maxStoredEntries {
		return fmt.Errorf("%d entries exceed the limit of %d in a file", count, maxStoredEntries)
	}
	return nil
}
