package sparse

import (
	"errors"
	"math/bits"

	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
)

// scan replaces each element by the sum of those before it.
func (j *job) scan(data indices) {
	if data.Len() == 0 {
		return
	}
	blocks, share := index.ScanGeometry(data.Len())
	totals := j.temporary(blocks)
	j.run(index.Totals{}, blocks, data.Len(), share, data, totals)
	j.run(index.Scan{}, blocks, data.Len(), share, data, totals)
}

// sort returns keys, which are at most highest, sorted stably without regard to
// their lowest ignoredBits, and the index that each had. It leaves keys alone.
func (j *job) sort(keys indices, highest, ignoredBits int) (sorted, order indices) {
	count, blocks := keys.Len(), index.SortBlocks(keys.Len())
	sorted, order = keys, j.temporary(0)
	counts := j.temporary(index.Digits * blocks)
	for shift := ignoredBits; shift < bits.Len(uint(highest)); shift += index.DigitBits {
		nextKeys, nextOrder := j.temporary(count), j.temporary(count)
		j.run(index.CountDigits{}, blocks, count, shift, sorted, counts)
		j.scan(counts)
		j.run(index.SortByDigit{}, blocks, count, shift, sorted, counts, order, nextKeys, nextOrder)
		if shift > ignoredBits {
			j.Do(func() error { return errors.Join(sorted.Free(), order.Free()) })
		}
		sorted, order = nextKeys, nextOrder
	}
	return sorted, order
}
