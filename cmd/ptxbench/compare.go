package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// comparisonReport times the library beside its peers.
func comparisonReport() report {
	return report{
		[]column{{"peer", -34}, {"peer_ms", 10}, {"ours_ms", 10}, {"speedup", 8}, {"error", 9}},
		slices.Concat(trsvRows(), trsmRows(), gemmRows(), syrkRows(), trmmRows(), manualRows(), elementwiseRows(), kronRows(), kronMulRows(), luRows(), batchedLURows(), potrfRows(), potrsRows(), geqrfRows(), spmvRows(), sptrsvRows(), incompleteRows(), svdRows(), eighRows()),
	}
}

// both returns a comparison for each real type.
func both(op, shape, peer string, f32, f64 func(*bench) (result, error)) []row {
	return []row{comparison(op, "f32", shape, peer, f32), comparison(op, "f64", shape, peer, f64)}
}

// bothComplex returns a comparison for each complex type.
func bothComplex(op, shape, peer string, c64, c128 func(*bench) (result, error)) []row {
	return []row{comparison(op, "c64", shape, peer, c64), comparison(op, "c128", shape, peer, c128)}
}

func comparison(op, dtype, shape, peer string, compare func(*bench) (result, error)) row {
	return row{op, dtype, shape, peer, func(b *bench, line printLine) error {
		r, err := compare(b)
		if err != nil {
			return err
		}
		speedup := fmt.Sprintf("%.2f", r.peer.median.Seconds()/r.ours.median.Seconds())
		err = line(shape, peer, milliseconds(r.peer.median), milliseconds(r.ours.median), speedup, fmt.Sprintf("%.3g", r.ours.scaledError))
		return errors.Join(err, r.verdict())
	}}
}

type reading struct {
	median      time.Duration
	scaledError float64
}

type result struct{ peer, ours reading }

// verdict fails a row in which either side is wrong, since its time then means nothing.
func (r result) verdict() (err error) {
	const threshold = 30
	for who, scaled := range map[string]float64{"our": r.ours.scaledError, "the peer's": r.peer.scaledError} {
		if scaled >= threshold || math.IsNaN(scaled) {
			err = errors.Join(err, fmt.Errorf("%s scaled error is %.3g, not below %d", who, scaled, threshold))
		}
	}
	return err
}

func (b *bench) compare(peer, ours side) (r result, err error) {
	if err := b.Err(); err != nil {
		return r, err // which is not the peer's
	}
	if r.peer, err = b.read(peer); err != nil {
		return r, fmt.Errorf("the peer: %w", err)
	}
	r.ours, err = b.read(ours)
	return r, err
}

// compareWithFaster is [bench.compare] with the faster of two ways to call the peer.
func (b *bench) compareWithFaster(peer, otherPeer, ours side) (result, error) {
	r, err := b.compare(peer, ours)
	if err != nil {
		return r, err
	}
	other, err := b.read(otherPeer)
	if other.median < r.peer.median {
		r.peer = other
	}
	return r, err
}

// read times a side, and checks its result.
func (b *bench) read(s side) (r reading, err error) {
	if r.median, err = b.measure(s, 50*time.Millisecond); err == nil {
		r.scaledError, err = s.check()
	}
	return r, err
}
