package reach

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// newNetwork returns an untrained model of the form that the recipe trains.
func newNetwork(s *system.System, r Recipe) modelfile.Network {
	g := graph.New()
	t, x, output := g.Var(), g.Vars(len(s.States)), g.Var()
	form := exactForm
	if r.Preset == training.Paper {
		form = paperForm
	}
	features, value := form(s, r.Scales, t, x, output)
	features = append(features, r.Senses.features(s, t, x)...)
	arguments := append([]expr{t}, x...)
	net := modelfile.Network{
		Network:  kernels.Network{Inputs: len(features), Width: r.Width, Depth: r.Depth},
		Features: graph.Lower(arguments, features),
		Value:    graph.Lower(append(arguments, output), []expr{value}),
	}
	slope := g.Vars(net.Inputs)
	net.Readout = graph.Lower(slices.Concat(arguments, []expr{output}, slope), readout(newPoint(s, &net, t, x, output, slope)))
	return net
}

// exactForm is V = c·sinh(asinh(V₀/c) + share·gain·output), where c = Linear and the share runs
// from 0 to 1 over the horizon. So V is V₀ at t = 0, and the network adds to small values but
// multiplies large ones. Besides the state it sees the share, and V₀, whose kinks it must cancel.
func exactForm(s *system.System, scales Scales, t expr, x []expr, output expr) (features []expr, value expr) {
	g, c := t.Graph(), scales.Linear
	settle := 3 * scales.Time // values change most in the first few time scales
	share := t.Scale((s.Horizon + settle) / s.Horizon).Div(t.Shift(settle))
	initial := setsAt(s, t, x).initial()
	sinh := initial.Scale(1 / c)
	cosh := g.Norm(sinh, g.Const(1))
	grow := share.Mul(output).Scale(min(scales.Value/c, 2)).Clamp(-40, 40).Exp()
	shrink := g.Const(1).Div(grow)
	value = initial.Mul(grow.Add(shrink)).Add(cosh.Scale(c).Mul(grow.Sub(shrink))).Scale(0.5)

	asinh := sinh.Abs().Add(cosh).Log()
	asinh = graph.Where(sinh.Less(g.Const(0)), asinh.Neg(), asinh).Clamp(-40, 40) // a NaN would spread to every weight
	return []expr{share.Scale(2).Shift(-1), asinh.Scale(1 / math.Asinh(scales.Value/c))}, value
}

// paperForm is DeepReach's: the network alone, with an output of 0.02 for a typical value.
func paperForm(s *system.System, scales Scales, t expr, _ []expr, output expr) (features []expr, value expr) {
	return []expr{t.Scale(1 / s.Horizon)}, output.Scale(scales.Value * 2 / 3 / 0.02).Shift(scales.Mean)
}

// readout returns what users see: the clamped value, its gradient and the best inputs.
func readout(p *point) []expr {
	value := p.clamped()
	_, gradient := p.derivatives(value)
	// Where the clamp holds, the gradient is a set's and is often blind to an input. The
	// unclamped one then breaks the tie.
	_, raw := p.derivatives(p.value)
	steer := make([]expr, len(raw))
	for i := range steer {
		steer[i] = gradient[i].Add(raw[i].Sub(gradient[i]).Scale(1e-3))
	}
	return slices.Concat([]expr{value}, gradient, graph.CallAt(p.system, p.system.Policy, p.t, p.x, steer))
}

// initialWeights are, for the paper's recipe, SIREN's with PyTorch's default for a bias.
func initialWeights(network kernels.Network, r Recipe) (weights []float32) {
	random := rand.New(rand.NewPCG(r.Seed, weightStream))
	if r.Preset != training.Paper {
		return training.InitialWeights(network, r.Optimizer.FirstGain, random)
	}
	for i, layer := range network.Layers(0) {
		inputs, gain := float64(layer.Rows-1), r.Optimizer.HiddenGain
		bound := math.Sqrt(6 / inputs)
		switch i {
		case 0:
			bound = r.Optimizer.FirstGain / inputs
		case network.Depth:
			bound, gain = bound/gain, 1
		}
		weights = training.AppendUniform(weights, layer.Len()-layer.Columns, bound, random)
		weights = training.AppendUniform(weights, layer.Columns, gain/math.Sqrt(inputs), random)
	}
	return weights
}
