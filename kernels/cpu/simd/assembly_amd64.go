//go:build !noasm

package simd

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

func assembly() (sets []Set) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		sets = append(sets, Set{"AVX-512", &kernelsSingleAVX512, &kernelsDoubleAVX512})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, Set{"AVX2", &kernelsSingleAVX2, &kernelsDoubleAVX2})
	}
	return sets
}

// WithoutSubnormals calls f on a thread that rounds subnormal results to zero, since arithmetic on
// them can be a hundred times slower.
func WithoutSubnormals(f func()) {
	const masked, flushToZero = 0x1f80, 0x8000 // bits of MXCSR; Go masks every exception
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer swapControl(swapControl(masked | flushToZero))
	f()
}
