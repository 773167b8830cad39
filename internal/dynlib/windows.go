//go:build windows

package dynlib

import (
	"syscall"
	"unsafe"
)

func open(name string) (uintptr, error) {
	handle, err := syscall.LoadLibrary(name)
	return uintptr(handle), err
}

// Package syscall loads kernel32.dll from System32 alone.
var loadLibraryEx = syscall.NewLazyDLL("kernel32.dll").NewProc("LoadLibraryExW")

func openSystem(name string) (uintptr, error) {
	const searchSystem32 = 0x800 // LOAD_LIBRARY_SEARCH_SYSTEM32
	wide, err := syscall.UTF16PtrFromString(name)
	if err != nil {
		return 0, err
	}
	handle, _, err := loadLibraryEx.Call(uintptr(unsafe.Pointer(wide)), 0, searchSystem32)
	if handle == 0 {
		return 0, err
	}
	return handle, nil
}

func symbol(library uintptr, name string) (uintptr, error) {
	return syscall.GetProcAddress(syscall.Handle(library), name)
}
