package program

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSharingSavesWorkAndChangesNoResult(t *testing.T) {
	random, saved := rand.New(rand.NewPCG(1, 1)), 0
	draw := func(inputs int) *Program {
		p := &Program{Inputs: inputs}
		for range 12 {
			in := Instruction{Op: []Op{Const, Add, Sub, Mul, Sin}[random.IntN(5)]}
			for i := range in.Operands() {
				in.Args[i] = random.IntN(p.Registers()) / (1 + random.IntN(3))
			}
			if in.Op == Const {
				in.Value = float64(random.IntN(2))
			}
			p.Code, p.Outputs = append(p.Code, in), append(p.Outputs, random.IntN(p.Registers()+1))
		}
		return p
	}
	for range 1000 {
		first, second, x := draw(2), draw(3), []float64{0.3, -1.7, 0.9}
		giver, taker := Share(first, second)
		given := giver.Eval(x[:2]...)
		got := slices.Concat(given[:12], taker.Eval(slices.Concat(x, given[12:])...))
		if want := append(first.Eval(x[:2]...), second.Eval(x...)...); !slices.Equal(got, want) {
			t.Fatalf("%v and %v give %v, and then %v", first, second, want, got)
		}
		saved += len(given) - 12
	}
	if saved < 100 {
		t.Errorf("only %d results were shared", saved)
	}
}
