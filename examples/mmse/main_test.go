package main

import (
	"io"
	"testing"

	"github.com/ptxla/ptxla/device"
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
	tooLoud, x := dt.Must(device.Upload(s, []complex64{2 * noise}))(t), dt.Must(device.New[complex64](s, 2, antennas, 1))(t)
	dt.Check(t, detect.MMSE[complex64](antennas, antennas).Run(s, h, y, tooLoud, x))
	dt.WantError(t, verify(s, io.Discard, h, y, x, sent), "backward error")
}
