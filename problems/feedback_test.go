package problems

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/riccati"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/systemtest"
)

// reference reads a table of optimal solutions, whose columns are the states, V and the controls.
func reference(t *testing.T, s *system.System, path string) (rows [][]float64) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil || !slices.Equal(records[0], slices.Concat(s.StateNames(), []string{"V"}, s.Controls)) {
		t.Fatalf("%s does not have the problem's columns: %v", path, err)
	}
	for _, record := range records[1:] {
		rows = append(rows, collect(record, func(cell string) float64 {
			x, err := strconv.ParseFloat(cell, 64)
			if err != nil {
				t.Fatal(err)
			}
			return x
		}))
	}
	return rows
}

// The tables come from a boundary-value solver that shares nothing with this code, and so do the
// errors of the linear laws, which are known to two digits.
func TestLinearLawsLoseWhatTheyAreKnownTo(t *testing.T) {
	for name, want := range map[string]float64{"vanderpol": 1.0, "attitude": 0.024, "cuckersmale": 0.0039, "allencahn": 0.068} {
		s := traceBuiltin(t, name, nil)
		solution, err := riccati.Solve(s)
		if err != nil {
			t.Fatal(err)
		}
		law, n := systemtest.QuadraticLaw(s, solution.P), len(s.States)
		if name == "cuckersmale" { // its figure is for the law that ignores the interaction
			law = func(x []float64) (u []float64) {
				for i, v := range x[10:] {
					u = append(u, -2*(v-(x[10+i%2]+x[12+i%2]+x[14+i%2]+x[16+i%2]+x[18+i%2])/5))
				}
				return u
			}
		}
		var total, loss float64
		for _, row := range reference(t, s, filepath.Join("testdata", name+".csv")) {
			cost, _ := systemtest.Rollout(s, law, row[:n], 500)
			if !s.Contains(row[:n]) || cost < row[n]*(1-1e-5) {
				t.Errorf("%s: from %v, which must be in the ranges, the linear law costs %g and the best %g", name, row[:n], cost, row[n])
			}
			total, loss = total+row[n], loss+cost-row[n]
		}
		near(t, "the share lost in "+name, loss/total, want, 0.03*want)
	}
}

// Along a best path, cost + ∇V·f = 0. Here that makes the controls' share half of the cost.
func TestObstacleAgreesWithItsBestPaths(t *testing.T) {
	s := traceBuiltin(t, "obstacle", nil)
	near(t, "the cost in the obstacle", s.Cost.Eval(-2.5, 0.5, 0, 0)[0], 7.6483967052, 1e-10)
	for _, row := range reference(t, s, "testdata/obstacle.csv") {
		x, u := row[:2], row[3:]
		cost := s.Cost.Eval(slices.Concat(x, u)...)[0]
		near(t, "the cost", cost, 0.01*floats.Dot(u, u), 1e-6*cost)
		if got := s.Policy.Eval(x[0], x[1], -0.01*u[0], -0.01*u[1]); !floats.EqualApprox(got, u, 1e-14) {
			t.Errorf("the policy at %v is %v, want %v", x, got, u)
		}
	}
}

func TestObstacleHasFiniteDerivativesInFloat32(t *testing.T) {
	g := graph.New()
	z := g.Vars(4)
	cost := g.Call(traceBuiltin(t, "obstacle", params{"gamma": 1000}).Cost, z)
	slopes := graph.Grad(cost[0], z...)
	all := graph.Lower(z, slices.Concat(cost, slopes, graph.Grad(slopes[0], z...), graph.Grad(slopes[1], z...)))
	radii := []float64{0, 1}
	for gap := 1e-9; gap < 1; gap *= 1.1 {
		radii = append(radii, 1-gap, 1+gap)
	}
	for _, r := range radii {
		for _, bearing := range []float64{0, 1, math.Pi / 2, math.Pi} {
			registers := []float64{float64(float32(-2 + r*math.Cos(bearing))), float64(float32(r * math.Sin(bearing))), 1, 1}
			for _, in := range all.Code {
				x := in.Value
				if in.Op != program.Const {
					x = in.Op.Apply(registers[in.Args[0]], registers[in.Args[1]], registers[in.Args[2]])
				}
				registers = append(registers, float64(float32(x)))
			}
			if i := slices.IndexFunc(all.Outputs, func(r int) bool { return !fitsFloat32(registers[r]) }); i >= 0 {
				t.Fatalf("derivative %d is %g at %v", i, registers[all.Outputs[i]], registers[:2])
			}
		}
	}
}

func TestAllenCahnStartsAreSumsOfFourModes(t *testing.T) {
	s := traceBuiltin(t, "allencahn", nil)
	random, shares, x := rand.New(rand.NewPCG(1, 2)), []float64{}, make([]float64, 20)
	s.Sample(x, func() float64 {
		shares = append(shares, random.Float64())
		return shares[len(shares)-1]
	})
	if len(shares) != 4 || s.Uniforms() != 4 {
		t.Fatalf("it drew %d numbers and claims %d", len(shares), s.Uniforms())
	}
	for i, got := range x {
		var want float64
		for k, share := range shares {
			want += (2*share - 1) * math.Cos(float64(k)*math.Pi*(-0.95+0.1*float64(i)+1)/2) / float64(k+1)
		}
		near(t, "a cell", got, want, 1e-14)
	}
}
