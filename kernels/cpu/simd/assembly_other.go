//go:build !amd64 || noasm

package simd

func assembly() []Set { return nil }

// WithoutSubnormals calls f. Only the amd64 assembly can change how a thread rounds.
func WithoutSubnormals(f func()) { f() }
