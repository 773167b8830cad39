package fuse_test

import (
	"testing"

	"github.com/ptxla/ptxla/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m, 25) }
