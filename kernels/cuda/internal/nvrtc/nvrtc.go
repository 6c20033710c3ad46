//go:build gpu

// Package nvrtc compiles CUDA C to machine code. It needs the toolkit but no GPU.
//
// gorgonia.org/cu/nvrtc yields only PTX, which a driver older than the toolkit refuses.
package nvrtc

// #cgo LDFLAGS: -lnvrtc
// #include <stdlib.h>
// #include <nvrtc.h>
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/hjlearn/hjlearn/kernels/cuda/internal/cache"
)

// Compile returns the CUBIN of a source for an architecture such as "sm_89", from the disk cache if it is there.
func Compile(source, architecture string) ([]byte, error) {
	var major, minor C.int
	if err := result(C.nvrtcVersion(&major, &minor)); err != nil {
		return nil, err
	}
	version, option := fmt.Sprintf("NVRTC %d.%d", major, minor), "--gpu-architecture="+architecture
	cubin, err := cache.Get([]string{version, option, source}, func() ([]byte, error) { return compile(source, option) })
	if err != nil {
		return nil, fmt.Errorf("%s cannot compile for %s: %w", version, architecture, err)
	}
	return cubin, nil
}

//nolint:gocritic // cgo expands calls to code with 0 == 0
func compile(source, option string) ([]byte, error) {
	cSource, cOption := C.CString(source), C.CString(option)
	defer C.free(unsafe.Pointer(cSource))
	defer C.free(unsafe.Pointer(cOption))
	var program C.nvrtcProgram
	if err := result(C.nvrtcCreateProgram(&program, cSource, nil, 0, nil, nil)); err != nil {
		return nil, err
	}
	defer C.nvrtcDestroyProgram(&program)

	if status := C.nvrtcCompileProgram(program, 1, &cOption); status != C.NVRTC_SUCCESS {
		return nil, fmt.Errorf("%w: %s\n%s", result(status), remedy(status), compileLog(program))
	}
	var size C.size_t
	if err := result(C.nvrtcGetCUBINSize(program, &size)); err != nil {
		return nil, err
	}
	cubin := make([]byte, size)
	return cubin, result(C.nvrtcGetCUBIN(program, chars(cubin)))
}

func remedy(status C.nvrtcResult) string {
	switch status {
	case C.NVRTC_ERROR_INVALID_OPTION:
		return "build with a CUDA toolkit that supports this GPU"
	case C.NVRTC_ERROR_BUILTIN_OPERATION_FAILURE:
		return "put the folder that holds libnvrtc-builtins.so on LD_LIBRARY_PATH"
	default:
		return "train on the CPU, and please report this message as a bug"
	}
}

// compileLog returns the compiler's messages, or nothing if even that fails.
func compileLog(program C.nvrtcProgram) string {
	var size C.size_t
	if C.nvrtcGetProgramLogSize(program, &size) != C.NVRTC_SUCCESS {
		return ""
	}
	log := make([]byte, size+1)
	C.nvrtcGetProgramLog(program, chars(log))
	return C.GoString(chars(log))
}

func chars(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }

func result(status C.nvrtcResult) error {
	if status == C.NVRTC_SUCCESS {
		return nil
	}
	return errors.New(C.GoString(C.nvrtcGetErrorString(status)))
}
