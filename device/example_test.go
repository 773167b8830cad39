package device_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
)

func Example() {
	dev, err := device.Open(0)
	if errors.Is(err, device.ErrNoDriver) || errors.Is(err, device.ErrNoDevice) {
		dev, err = device.Emulate(ptx.SM90), nil
	}
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	s := dev.Stream()

	m, err := device.Upload(s, []float64{1, 2, 3, 4, 5, 6}, 2, 3)
	if err != nil {
		log.Fatal(err)
	}
	defer m.Free()
	fmt.Println(device.Download(s, m.T()))
	fmt.Println(device.Download(s, m.Col(1)))
	// Output:
	// [1 4 2 5 3 6] <nil>
	// [2 5] <nil>
}

func ExampleDevice_Capture() {
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()
	x, err := device.Upload(s, []float32{1, 3})
	if err != nil {
		log.Fatal(err)
	}

	double, err := dev.Capture(func(s *device.Stream) error { return blas.Scal(s, 2, x) })
	if err != nil {
		log.Fatal(err)
	}
	for range 10 {
		if err := s.Replay(double); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(device.Download(s, x))
	// Output: [1024 3072] <nil>
}
