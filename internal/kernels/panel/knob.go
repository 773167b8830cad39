package panel

import (
	"os"
	"strconv"
)

func Knob(name string, def int) int {
	if v, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return v
	}
	return def
}
