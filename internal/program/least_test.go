package program

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNoProgramFallsBelowItsLeast(t *testing.T) {
	random, finite := rand.New(rand.NewPCG(1, 1)), 0
	for range 20000 {
		p := &Program{Inputs: 2}
		for range 1 + random.IntN(6) {
			in := Instruction{Op: Op(random.IntN(int(Lookup)))}
			if random.IntN(4) == 0 || in.Op == Const {
				in = Instruction{Op: Const, Value: float64(random.IntN(9)-4) / 2}
			}
			for i := range in.Operands() {
				in.Args[i] = random.IntN(p.Registers())
			}
			p.Code = append(p.Code, in)
		}
		p.Outputs = []int{p.Registers() - 1}
		least := p.Least()
		if !math.IsInf(least, 0) {
			finite++
		}
		for range 20 {
			x, y := 3*random.NormFloat64(), 3*random.NormFloat64()
			if got := p.Eval(x, y)[0]; got < least && !meetsNaN(p, x, y) {
				t.Fatalf("%v gives %v at (%v, %v), below %v", p.Code, got, x, y, least)
			}
		}
	}
	if finite < 10000 {
		t.Errorf("only %d programs have a bound", finite)
	}
}

func meetsNaN(p *Program, inputs ...float64) bool {
	registers := slices.Concat(inputs, make([]float64, len(p.Code)))
	p.Run(make([]float64, 1), registers)
	sum := 0.0
	for _, r := range registers {
		sum += 0 * r
	}
	return math.IsNaN(sum)
}

func TestTheLeastOfAPoleAtMinusZero(t *testing.T) {
	// -pow(-min(x, 0), -1) - 1
	p := &Program{Inputs: 1, Outputs: []int{7}, Code: []Instruction{
		{Op: Const}, {Op: Min, Args: [3]int{0, 1}}, {Op: Neg, Args: [3]int{2}}, {Op: Const, Value: -1},
		{Op: Pow, Args: [3]int{3, 4}}, {Op: Neg, Args: [3]int{5}}, {Op: Add, Args: [3]int{6, 4}},
	}}
	if got := p.Eval(-0.5)[0]; got < p.Least() {
		t.Errorf("%v is below %v", got, p.Least())
	}
}
