//go:build !noasm

package simd

import "testing"

func TestSubnormalsAreFlushedOnlyWithin(t *testing.T) {
	tiny := []float64{0x1p-1022}
	var within float64
	WithoutSubnormals(func() { within = tiny[0] / 2 })
	if after := tiny[0] / 2; within != 0 || after == 0 {
		t.Errorf("half the least normal number is %g within and %g after", within, after)
	}
}
