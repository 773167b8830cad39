package smalllu

import (
	"fmt"
	"os"
	"strconv"

	"github.com/ptxla/ptxla/ptx"
)

func knob(name string, t ptx.Type, job Job, size, value int) int {
	for _, key := range []string{fmt.Sprint(name, "_", t, "_", size), fmt.Sprint(name, "_", size)} {
		if n, err := strconv.Atoi(os.Getenv(key)); err == nil {
			return n
		}
	}
	return value
}
