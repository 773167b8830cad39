//go:build !windows

package dynlib

import "github.com/ebitengine/purego"

func open(name string) (uintptr, error) {
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func openSystem(name string) (uintptr, error) { return open(name) }

func symbol(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }
