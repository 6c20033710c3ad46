package feedback

import (
	"fmt"
	"testing"

	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// One cost and gradient in the paper's set-up: 256 paths of 400 steps.
func BenchmarkClosedLoopGradient(b *testing.B) {
	tr := surveyed(b, problem(b, "obstacle", nil))
	for _, degree := range []int{10, 20, 40} {
		b.Run(fmt.Sprint("degree ", degree), func(b *testing.B) {
			q := tr.paperBasis(degree, 1)
			cost, theta := check(q.newLoopCost(cpu.New(), tr.paperScheme(), tr.gridStarts(256)))(b), q.riccatiTheta()
			for b.Loop() {
				if _, _, err := cost.loss(theta); err != nil {
					b.Fatal(err)
				}
			}
			_ = cost.machine.Close()
		})
	}
}
