//go:build !amd64 || noasm

package simd

func assembly() []*Kernels { return nil }
