package reach

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
	"github.com/hjlearn/hjlearn/kernels/kerneltest"
)

// oracle is a whole objective, network included, for Gorgonia to differentiate and run by itself.
type oracle struct {
	*graph.Graph
	*plan
	layers []*gorgonia.Node
}

var must = gorgonia.Must

func (o *oracle) matrix(rows, columns int, data []float64) *gorgonia.Node {
	name := fmt.Sprint("m", len(o.Gorgonia().AllNodes()))
	return gorgonia.NewMatrix(o.Gorgonia(), gorgonia.Float64, gorgonia.WithName(name), gorgonia.WithShape(rows, columns),
		gorgonia.WithValue(tensor.New(tensor.WithShape(rows, columns), tensor.WithBacking(data))))
}

// network returns the output and, by the forward chain rule that no device uses, the slope.
// Row 0 of each matrix is the layer's value, and row 1+j its derivative in feature j.
func (o *oracle) network(features []float64) []expr {
	rows := 1 + len(features)
	start, first := make([]float64, rows*len(features)), make([]float64, rows)
	copy(start, features)
	for j := range features {
		start[(1+j)*len(features)+j] = 1
	}
	first[0] = 1
	spread, isValue := make([]float64, rows*rows), make([]float64, rows*o.net.Width)
	for i := range rows {
		spread[i*rows] = 1
	}
	copy(isValue, slices.Repeat([]float64{1}, o.net.Width))
	a, mask := o.matrix(rows, len(features), start), o.matrix(rows, o.net.Width, isValue)
	for i, w := range o.layers {
		z := must(gorgonia.Mul(must(gorgonia.Concat(1, a, o.matrix(rows, 1, slices.Clone(first)))), w))
		if a = z; i < o.net.Depth {
			value := must(gorgonia.Mul(o.matrix(rows, rows, slices.Clone(spread)), z))
			tangent := must(gorgonia.HadamardProd(must(gorgonia.Cos(value)), z))
			a = must(gorgonia.Add(tangent, must(gorgonia.HadamardProd(mask, must(gorgonia.Sub(must(gorgonia.Sin(value)), tangent))))))
		}
	}
	results := make([]expr, rows)
	for i := range results {
		pick := make([]float64, rows)
		pick[i] = 1
		results[i] = o.Adopt(must(gorgonia.Sum(must(gorgonia.HadamardProd(a, o.matrix(rows, 1, pick))))))
	}
	return results
}

// penalties returns each loss on one sample (its time-to-go, state offsets and note), and the
// sample's part of the mean losses.
func (o *oracle) penalties(tm term, sample []float64) (penalties []expr, part expr) {
	n, vars := len(o.system.States), make([]expr, len(sample))
	for i, state := range o.system.States {
		sample[1+i] += state.Centre()
	}
	for i := range vars {
		vars[i] = o.Var()
		_ = gorgonia.Let(vars[i].Node(), sample[i])
	}
	net := o.network(o.net.Features.Eval(sample[:1+n]...))
	at, part := newPoint(o.system, o.net, vars[0], vars[1:1+n], net[0], net[1:]), o.Const(0)
	for i, loss := range tm.losses {
		penalties = append(penalties, loss.penalty(at, vars[1+n]))
		part = part.Add(penalties[i].Scale(loss.mean))
	}
	_, weight := tm.pull(at, part)
	return penalties, part.Mul(weight.Detach())
}

// differentiate returns a number that choose makes of one sample's losses, and its gradient in the weights.
// Each sample has a graph of its own, as Gorgonia compiles in quadratic time.
func differentiate(t *testing.T, p *plan, tm term, sample []float64, weights []float32, choose func(penalties []expr, part expr) expr) (float64, []float64) {
	t.Helper()
	o := &oracle{Graph: graph.New(), plan: p}
	for _, layer := range p.net.Layers(0) {
		o.layers = append(o.layers, o.matrix(layer.Rows, layer.Columns, widen(weights[layer.At:][:layer.Len()])))
	}
	chosen := choose(o.penalties(tm, slices.Clone(sample))).Node()
	nodes := append(check(gorgonia.Grad(chosen, o.layers...))(t), chosen)
	values := make([]gorgonia.Value, len(nodes))
	for i, node := range nodes {
		gorgonia.Read(node, &values[i])
	}
	if err := gorgonia.NewTapeMachine(o.Gorgonia()).RunAll(); err != nil {
		t.Fatal(err)
	}
	var gradient []float64
	for _, value := range values[:len(o.layers)] {
		gradient = append(gradient, value.Data().([]float64)...)
	}
	return values[len(o.layers)].Data().(float64), gradient
}

// oracleGradient returns the gradient of the plan's objective on the samples that a machine drew.
func oracleGradient(t *testing.T, p *plan, machine kernels.Machine, weights []float32) []float64 {
	t.Helper()
	total := make([]float64, len(weights))
	for _, tm := range p.terms {
		columns, samples := widen(check(kernels.Fetch(machine, tm.samples.At, tm.samples.Len()))(t)), make([][]float64, tm.rows)
		for i, number := range columns {
			samples[i%tm.rows] = append(samples[i%tm.rows], number)
		}
		if slices.ContainsFunc(tm.losses, func(l loss) bool { return l.mean != 0 }) {
			for _, sample := range samples {
				_, gradient := differentiate(t, p, tm.term, sample, weights, func(_ []expr, part expr) expr { return part })
				floats.Add(total, gradient)
			}
		}
		for i, loss := range tm.losses {
			if loss.worst == 0 {
				continue
			}
			for group := range slices.Chunk(samples, tm.rows/loss.groups) {
				worst, steepest := math.Inf(-1), []float64(nil)
				for _, sample := range group {
					if penalty, gradient := differentiate(t, p, tm.term, sample, weights, func(penalties []expr, _ expr) expr { return penalties[i] }); penalty > worst {
						worst, steepest = penalty, gradient
					}
				}
				floats.AddScaled(total, seedScale*loss.worst/float64(loss.groups), steepest)
			}
		}
	}
	return total
}

func widen(narrow []float32) []float64 {
	wide := make([]float64, len(narrow))
	for i, x := range narrow {
		wide[i] = float64(x)
	}
	return wide
}

func TestEveryDeviceGivesGorgoniasGradient(t *testing.T) {
	devices := []kernels.Device{kerneltest.Reference{}}
	for _, set := range simd.Available() {
		devices = append(devices, cpu.Device{Kernels: set, Cores: 2})
	}
	paper := training.Options{Preset: training.Paper}
	for name, c := range map[string]struct {
		problem string
		options Options
		tune    bool
	}{
		"a game":            {problem: "air3d"},
		"reach-avoid":       {problem: "dubins_reach_avoid"},
		"off-centre ranges": {problem: "drone"},
		"a ball":            {problem: "rocket"},
		"a quaternion":      {problem: "quadrotor"},
		"sup":               {problem: "dubins", options: Options{Loss: Sup}},
		"tuning":            {problem: "air3d", tune: true},
		"paper":             {problem: "air3d", options: Options{Options: paper}},
		"paper sup":         {problem: "air3d", options: Options{Options: paper, Loss: Sup}},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.Width, c.options.Depth, c.options.Batch = 5, 3, 6
			run := check(NewTraining(nil, builtin(t, c.problem), c.options))(t)
			random, weights := rand.New(rand.NewPCG(3, 3)), make([]float32, run.File.Network.Len())
			for i := range weights {
				weights[i] = random.Float32() - 0.5
			}
			if c.tune {
				run = check(NewTuning(nil, run.File, Options{Options: training.Options{Batch: 6}}))(t)
			}
			p := newPlan(newLearner(run.File, 1), run.Recipe)
			step := p.Routines[p.step]
			withoutUpdate := p.Record(step[:len(step)-1]...)
			var want []float64
			for _, device := range devices {
				machine := check(device.Load(p.Module))(t)
				defer func() { _ = machine.Close() }()
				err := errors.Join(machine.Write(p.weights, weights), p.clock.set(machine, 0, 0.8, 0))
				if p.labels != nil {
					err = errors.Join(err, machine.Run(p.relabel, 1))
				}
				if err := errors.Join(err, machine.Run(withoutUpdate, 1)); err != nil {
					t.Fatal(err)
				}
				if want == nil { // every device draws the same samples
					want = oracleGradient(t, p, machine, weights)
				}
				largest := max(slices.Max(want), -slices.Min(want))
				for i, got := range check(kernels.Fetch(machine, p.optimizer.Gradient, len(want)))(t) {
					if !(math.Abs(float64(got)-want[i]) < 2e-5*largest) { // float32 against float64
						t.Fatalf("%s: derivative in weight %d = %v, want %v", device.Name(), i, got, want[i])
					}
				}
			}
		})
	}
}
