package cpu

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

func TestAColumnProgramGivesEachRowItsOwnBits(t *testing.T) {
	const inputs, length, rows = 3, 25, 37
	random, table := rand.New(rand.NewPCG(1, 1)), program.NewTable(2, 2, []float32{1, 2, 3, 4})
	number := func() float64 {
		special := []float64{0, math.Copysign(0, -1), 1, math.Inf(-1), math.NaN(), 1e-310, 1e15}
		if i := random.IntN(40); i < len(special) {
			return special[i]
		}
		return 3 * random.NormFloat64()
	}
	for range 300 {
		p, out := &program.Program{Inputs: inputs}, []int(nil)
		for i := range length {
			in := program.Instruction{Op: program.Op(random.IntN(int(program.NumOps))), Value: number(), Table: table}
			if random.IntN(2) == 0 {
				in.Op = []program.Op{program.Add, program.Sub, program.Mul}[random.IntN(3)]
			}
			for j := range in.Operands() {
				in.Args[j] = random.IntN(inputs + i)
			}
			if p.Code = append(p.Code, in); i%3 == 0 {
				p.Outputs, out = append(p.Outputs, inputs+i), append(out, inputs+len(out))
			}
		}
		c := NewColumnProgram(p, []int{0, 1, 2}, out, inputs+len(out))
		columns := simd.NewMatrix[float64](max(c.Columns(), inputs+len(out)), 64)
		for i := range columns.Data {
			columns.Data[i] = number()
		}
		c.Run(columns, rows, make([]float64, c.Scratch()))
		for row := range rows {
			at := func(column int) float64 { return columns.Row(column).Data[row] }
			for i, want := range p.Eval(at(0), at(1), at(2)) {
				if got := at(out[i]); math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
					t.Fatalf("output %d of %v at %v, %v, %v: got %v, want %v", i, p, at(0), at(1), at(2), got, want)
				}
			}
		}
	}
}
