package reach

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/certify"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/problems"
)

// Every path crosses a wall of one cell that runs across a corridor, whose sides are often nearer than that wall is.
func TestCertifiedRolloutsSeeAThinWall(t *testing.T) {
	side, inner := strings.Repeat("1,", 299)+"1\n", strings.Repeat("0,", 200)+"1"+strings.Repeat(",0", 99)+"\n"
	s := check(problems.Trace(problems.Source{
		Name: "corridor.star", Files: problems.Sent{"map.csv": []byte(side + strings.Repeat(inner, 6) + side)},
		Text: "x, y = state('x', 0, 30), state('y', 0.1, 0.7)\ndynamics({x: 1, y: 0})\n" +
			"avoid(distance_map('map.csv', {x: (0, 30), y: (0, 0.8)}), horizon = 30)",
	}, nil))(t)
	file := check(NewTraining(nil, s, tiny))(t).File
	file.Network.Weights = make([]float32, file.Network.Len())
	_, steps, err := Certification{File: file, Target: certify.Target{Epsilon: 0.01, Beta: 0.01}}.resolution()
	if err != nil {
		t.Fatal(err)
	}
	const count = 128
	random, starts := rand.New(rand.NewPCG(1, 1)), []float64(nil)
	for range count {
		starts = append(starts, 19*random.Float64(), 0.2+0.4*random.Float64())
	}
	simulator := check(newSimulator(cpu.New(), file, count, steps, opponent{}))(t)
	defer func() { _ = simulator.Close() }()
	outcomes := check(simulator.Run(slices.Repeat([]float64{30}, count), starts, nil))(t)
	if unseen := slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Cost <= 0 }); len(unseen) > 0 {
		t.Errorf("in %d steps, %d of %d paths pass through the wall", steps, len(unseen), count)
	}
}
