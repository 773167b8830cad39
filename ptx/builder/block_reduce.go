package builder

// BlockReduce combines v over the whole block, in a fixed order, and gives every
// thread the same bits. combine must be associative and commutative, but for rounding.
//
// Every thread of the block must make this call: none may have returned. The block may
// have any size, and the code is shorter if [Kernel.RequireThreads] has fixed it before.
func (k *Kernel) BlockReduce(v Value, combine func(a, b Value) Value) Value {
	if !k.given(combine == nil) {
		return v
	}
	threads := k.ir.Threads
	wholeWarps := threads > 0 && threads%WarpSize == 0
	const mostWarps = 1024 / WarpSize
	warps := mostWarps
	if wholeWarps {
		warps, v = min(threads/WarpSize, mostWarps), k.Reduce(v, WarpSize, combine)
	} else {
		v = k.reduceToFirstLane(v, combine)
	}
	ofWarp := k.Scratch(v.Type(), warps)
	ofWarp.When(k.Lane().Eq(0)).Store(k.Warp(), v)
	k.Barrier()
	if wholeWarps {
		v = foldPairwise(ofWarp, warps, combine)
	} else {
		total := k.Var(v.Type(), ofWarp.Load(0))
		k.For(1, k.BlockSize().Add(WarpSize-1).Shr(5), 1, func(warp Value) { total.Set(combine(total.Get(), ofWarp.Load(warp))) })
		v = total.Get()
	}
	if len(k.loops) > 0 {
		k.Barrier() // before the next turn overwrites what a slower warp has yet to read
	}
	return v
}

// BlockSum returns the sum of v over the block, as [Kernel.BlockReduce] does.
func (k *Kernel) BlockSum(v Value) Value {
	return k.BlockReduce(v, func(a, b Value) Value { return a.Add(b) })
}

// reduceToFirstLane combines v over a warp that may lack its last lanes.
func (k *Kernel) reduceToFirstLane(v Value, combine func(a, b Value) Value) Value {
	for distance := WarpSize / 2; distance > 0; distance /= 2 {
		partner := k.Lane().Add(distance)
		exists := partner.Lt(WarpSize).And(k.ThreadID().Add(distance).Lt(k.BlockSize()))
		v = exists.Select(combine(v, v.Shuffle(exists.Select(partner, 0), WarpSize)), v)
	}
	return v
}

func foldPairwise(first Ptr, n int, combine func(a, b Value) Value) Value {
	if half := n / 2; half > 0 {
		return combine(foldPairwise(first, half, combine), foldPairwise(first.At(half), n-half, combine))
	}
	return first.Load(0)
}
