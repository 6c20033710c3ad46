//go:build !amd64 || noasm

package simd

func assembly() []Set { return nil }
