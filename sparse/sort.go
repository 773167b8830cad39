package sparse

import (
	"errors"
	"math/bits"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
)

// scan replaces each element by the sum of those before it.
func (j *job) scan(data indices) {
	if data.Len() == 0 {
		return
	}
	first, second, shares := index.ScanPlans(data.Len())
	totals := j.temporary(shares)
	j.Queue(first, "data", data, "totals", totals)
	j.Queue(second, "data", data, "totals", totals)
}

// sort returns keys, which are at most highest, sorted stably without regard to
// their lowest ignoredBits, and the index that each had. It leaves keys alone.
func (j *job) sort(keys indices, highest, ignoredBits int) (sorted, order indices) {
	count := keys.Len()
	sorted, order = keys, j.temporary(0)
	counts := j.temporary(index.SortCounts(count))
	for shift := ignoredBits; shift < bits.Len(uint(highest)); shift += index.DigitBits {
		nextKeys, nextOrder := j.temporary(count), j.temporary(count)
		j.Queue(kernels.NewPlan(index.CountDigits{}, "count", count, "shift", shift), "keys", sorted, "counts", counts)
		j.scan(counts)
		j.Queue(kernels.NewPlan(index.SortByDigit{}, "count", count, "shift", shift),
			"keys", sorted, "counts", counts, "labels", order, "sorted_keys", nextKeys, "sorted_labels", nextOrder)
		if shift > ignoredBits {
			j.Do(func() error { return errors.Join(sorted.Free(), order.Free()) })
		}
		sorted, order = nextKeys, nextOrder
	}
	return sorted, order
}
