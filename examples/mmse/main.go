// Mmse recovers the symbols that 16 transmitters have sent to 16 receivers, for many noisy
// radio channels at once, on the GPU if there is one and else on the emulator. Package detect has the method.
//
//	go run ./examples/mmse [-full]
package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/examples/mmse/detect"
	"github.com/ptxla/ptxla/linalg"
)

type matrix = device.Matrix[complex64]

const (
	smallChannels, fullChannels = 20, 100_000
	antennas                    = 16   // at each end
	noise                       = 0.1  // its power at a receiver, where a symbol's is 1
	tolerance                   = 1e-5 // of the backward error in the normal equations
)

func main() {
	demo.Main("mmse", "100,000 channels", func(s *device.Stream, out io.Writer, isFull bool) error {
		if isFull {
			return run(s, out, fullChannels)
		}
		return run(s, out, smallChannels)
	})
}

func run(s *device.Stream, out io.Writer, channels int) error {
	fmt.Fprintf(out, "channels: %d of %d×%d in complex64\n", channels, antennas, antennas)
	sent := randomSymbols(channels * antennas)
	h, y, err := transmit(s, sent)
	if err != nil {
		return err
	}
	mmse := detect.MMSE[complex64](antennas, antennas)
	power, _ := device.Upload(s, []complex64{noise})
	x, _ := device.New[complex64](s, channels, antennas, 1)
	if err := mmse.Run(s, h, y, power, x); err != nil { // compiles the kernel
		return err
	}
	start := time.Now()
	if err := mmse.Run(s, h, y, power, x); err != nil {
		return err
	}
	fmt.Fprintf(out, "detected: %v\n", time.Since(start).Round(time.Microsecond))
	return verify(s, out, h, y, x, sent)
}

// randomSymbols draws from the four of QPSK.
func randomSymbols(count int) []complex64 {
	random, symbols := rand.New(rand.NewPCG(1, 2)), make([]complex64, count)
	for i := range symbols {
		symbols[i] = complex64(cmplx.Rect(1, math.Pi/4*float64(2*random.IntN(4)+1)))
	}
	return symbols
}

// transmit returns random channels, and what arrives through them with noise.
func transmit(s *device.Stream, sent []complex64) (h, y matrix, err error) {
	channels := len(sent) / antennas
	x, _ := device.Upload(s, sent, channels, antennas, 1)
	h, _ = linalg.Randn[complex64](s, 1, channels, antennas, antennas)
	y, _ = linalg.Randn[complex64](s, 2, channels, antennas, 1)
	return h, y, blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, h, x, complex(float32(math.Sqrt(noise)), 0), y)
}

// verify checks the estimates in complex128 on the host, and counts those that are nearest to a wrong symbol.
func verify(s *device.Stream, out io.Writer, h, y, x matrix, sent []complex64) error {
	channels, hErr := device.Download(s, h)
	received, yErr := device.Download(s, y)
	estimates, xErr := device.Download(s, x)
	if err := cmp.Or(hErr, yErr, xErr); err != nil {
		return err
	}
	worst, wrong := 0.0, 0
	for at := 0; at < len(estimates); at += antennas {
		worst = max(worst, backwardError(channels[at*antennas:], received[at:], estimates[at:]))
	}
	for i, estimate := range estimates {
		if real(estimate)*real(sent[i]) <= 0 || imag(estimate)*imag(sent[i]) <= 0 {
			wrong++
		}
	}
	fmt.Fprintf(out, "on the host: backward error %.3g; %d of %d symbols are wrong\n", worst, wrong, len(sent))
	if worst <= tolerance {
		return nil
	}
	return fmt.Errorf("the backward error is above %g", tolerance)
}

// backwardError returns ‖Hᴴ·(y - H·x) - noise·x‖ / (‖H‖²·‖x‖) for the first channel, in Euclidean norms.
func backwardError(h, y, x []complex64) float64 {
	var gradient [antennas]complex128
	var hSquared, xSquared, gradientSquared float64
	square := func(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }
	for i := range antennas {
		row, rest := h[i*antennas:][:antennas], complex128(y[i])
		for j, gain := range row {
			rest -= complex128(gain) * complex128(x[j])
		}
		for j, gain := range row {
			gradient[j] += cmplx.Conj(complex128(gain)) * rest
			hSquared += square(complex128(gain))
		}
	}
	for j, g := range gradient {
		gradientSquared += square(g - noise*complex128(x[j]))
		xSquared += square(complex128(x[j]))
	}
	return math.Sqrt(gradientSquared/xSquared) / hSquared
}
