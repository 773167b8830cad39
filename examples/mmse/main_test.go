package main

import (
	"io"
	"testing"

	"github.com/ptxla/ptxla/examples/mmse/detect"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestTheHostAcceptsOnlyTheEstimate(t *testing.T) {
	s := dt.Stream(t)
	for _, channels := range dt.Sizes([]int{smallChannels}, 65537) {
		dt.Check(t, run(s, io.Discard, channels))
	}
	sent := randomSymbols(2 * antennas)
	h, y, err := transmit(s, sent)
	dt.Check(t, err)
	dt.WantError(t, verify(s, io.Discard, h, y, dt.Must(detect.MMSE(s, h, y, 2*noise))(t), sent), "backward error")
}
