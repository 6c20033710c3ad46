package feedback

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/kernels/kerneltest"
)

func devices() []kernels.Device { return []kernels.Device{cpu.New(), kerneltest.Reference{}} }

// The figures come from an independent program in C, whose gradients match central differences.
func TestThePolynomialsCostAndGradientMatchTheTestVector(t *testing.T) {
	p := check(newPlant(problem(t, "obstacle", nil)))(t)
	q, start := p.newPolynomial(Tensor, 2, 1), []float64{-4, 0.5}
	theta := []float64{0, 0, 0.5, 0, 0.1, 0, 2, 0, 0}
	law := q.lawFor(theta, "")
	u := law.Chain.Bind(&law.Weights).NewEvaluator().Evaluate(start)[3:]
	near(t, "u1", u[0], 37.0594662917, 1e-9)
	near(t, "u2", u[1], -2.9918082865, 1e-9)

	graded := scheme{method: rk4}
	for j := range 100 {
		graded.steps = append(graded.steps, float64(2*j+1)/1e4)
	}
	for _, device := range devices() {
		evaluate := func(s scheme) (float64, []float64) {
			c := check(q.newLoopCost(device, s, [][]float64{start}))(t)
			cost, gradient, err := c.loss(theta)
			return cost, check(gradient, errors.Join(err, c.machine.Close()))(t)
		}
		cost, gradient := evaluate(p.paperScheme())
		near(t, "Euler's cost", cost, 1.2217960495, 1e-9)
		for i, want := range []float64{0, 0.5665339466, 0.1490863140, 0.3878337734, -0.2059589298, -0.1690257067, -0.2565882006, -0.0652432916, 0.0595425304} {
			near(t, fmt.Sprint("Euler's gradient in ", q.terms[i]), gradient[i], want, 1e-9)
		}
		cost, gradient = evaluate(graded)
		near(t, "RK4's cost", cost, 1.2172422370, 1e-9)
		near(t, "RK4's gradient", gradient[6], -0.2610821000, 1e-9)
	}
	sim := check(NewSimulator(cpu.New(), p.System, law, 1))(t)
	run, err := sim.Run(Simulation{Times: []float64{1}, States: start, Tolerance: 1e-10})
	near(t, "the simulated cost", check(run, errors.Join(err, sim.Close()))(t).Outcomes[0].Cost, 1.2172573693, 1e-9)
}

// networkGradient runs a descent's batch once, and returns the gradient of its losses' sum.
func networkGradient(t *testing.T, device kernels.Device, d *descent) (gradient []float64, m kernels.Machine) {
	t.Helper()
	routine := d.Record(d.gradient)
	m = check(device.Load(d.Module))(t)
	t.Cleanup(func() { _ = m.Close() })
	if err := errors.Join(d.memory.Write(m, d.weights), d.prepare(m), m.Run(routine, 1)); err != nil {
		t.Fatal(err)
	}
	return check(kernels.Fetch64(m, d.memory.LayerGradients, d.weights.Network.Len()))(t), m
}

// oracle is a whole loss, network included, for Gorgonia to differentiate and run by itself.
type oracle struct {
	*graph.Graph
	*plant
	network kernels.Network
	weights []expr
}

func newOracle(p *plant, w *chain.Weights) *oracle {
	o := &oracle{Graph: graph.New(), plant: p, network: w.Network}
	for _, weight := range w.Layers {
		o.weights = append(o.weights, o.numbers(float64(weight))...)
	}
	return o
}

func (o *oracle) numbers(values ...float64) []expr {
	vars := o.Vars(len(values))
	for i, v := range vars {
		_ = gorgonia.Let(v.Node(), values[i])
	}
	return vars
}

func (o *oracle) form(z []expr) expr {
	return o.aroundNetwork(z, func(a []expr) expr {
		for i, layer := range o.network.Layers(0) {
			next := slices.Clone(o.weights[int(layer.At)+len(a)*layer.Columns:][:layer.Columns])
			for j := range next {
				for k := range a {
					next[j] = next[j].Add(a[k].Mul(o.weights[int(layer.At)+k*layer.Columns+j]))
				}
				if i < o.network.Depth {
					next[j] = next[j].Sin()
				}
			}
			a = next
		}
		return a[0]
	})
}

// path integrates the closed loop in the plainest way.
func (o *oracle) path(s scheme, start []float64) expr {
	g := graph.New()
	inner := &oracle{g, o.plant, o.network, g.Vars(len(o.weights))}
	at := g.Vars(o.n)
	velocity, cost := o.rates(at, o.policy(at, graph.Grad(inner.form(at), at...)))
	field := graph.Lower(slices.Concat(at, inner.weights), append(velocity, cost))
	z := append(o.numbers(start...), o.Const(0))
	for _, h := range s.steps {
		point, rates := z, [][]expr(nil)
		for _, weights := range s.method {
			rates = append(rates, o.Call(field, point[:o.n], o.weights))
			point = added(z, combine(o.Graph, o.Const(h), weights, rates, o.n+1))
		}
		z = point
	}
	return z[o.n].Add(o.riccatiForm(z[:o.n]))
}

func (o *oracle) gradient(t *testing.T, loss expr) (gradient []float64) {
	t.Helper()
	for _, input := range o.Gorgonia().Inputs() {
		if input.Value() == nil { // it only served to take a derivative in
			_ = gorgonia.Let(input, 0.0)
		}
	}
	var nodes gorgonia.Nodes
	for _, w := range o.weights {
		nodes = append(nodes, w.Node())
	}
	grads := check(gorgonia.Grad(loss.Node(), nodes...))(t)
	values := make([]gorgonia.Value, len(grads))
	for i, grad := range grads {
		gorgonia.Read(grad, &values[i])
	}
	if err := gorgonia.NewTapeMachine(o.Gorgonia()).RunAll(); err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		gradient = append(gradient, value.Data().(float64))
	}
	return gradient
}

func TestEveryDeviceGivesGorgoniasGradient(t *testing.T) {
	tr := surveyed(t, problem(t, "vanderpol", nil))
	weights := randomNetwork(tr.plant, 2, 2)
	compare := func(what string, got, want []float64) {
		for i := range want { // float32 against float64
			near(t, fmt.Sprint(what, " in weight ", i), got[i], want[i], 2e-5*largest(want))
		}
	}
	for _, device := range devices() {
		s, d := scheme{rk4, []float64{0.01}, true}, newDescent(weights, 1, 1)
		paths := tr.closeLoop(d, s, 1)
		got, m := networkGradient(t, device, d)
		o := newOracle(tr.plant, weights)
		compare("closed loop", got, o.gradient(t, o.path(s, check(paths.starts.fetch(m))(t).row(0, 0))))

		d, o = newDescent(weights, 1, 1), newOracle(tr.plant, weights)
		tr.regress(d, dataset{[]sample{{z: []float64{1, -2}, gradient: []float64{0.3, -1}, value: 1.1, weight: 0.7}}, 1}, 1)
		got, _ = networkGradient(t, device, d)
		compare("regression", got, o.gradient(t, tr.misfit(o.form, o.numbers(1, -2, 0.3, -1, 1.1, 0.7))))
	}
}

// These have bounds, full weights, a state-dependent input matrix, angles, an offset and a product with P.
func TestTheAdjointMatchesFiniteDifferences(t *testing.T) {
	for _, name := range []string{"thrusters", "puck", "bend", "furnace", "pendulum", "cuckersmale"} {
		tr := surveyed(t, problem(t, name, nil))
		weights, s := randomNetwork(tr.plant, 5, 2), scheme{rk4, tr.recipe.Survey.Steps[:14], true}
		d := newDescent(weights, 1, 1)
		d.Double = true
		tr.closeLoop(d, s, 7)
		gradient, m := networkGradient(t, cpu.New(), d)
		layers := check(kernels.Fetch64(m, d.memory.Layers, len(gradient)))(t)
		lossAt := func(i int, change float64) float64 {
			moved := slices.Clone(layers)
			moved[i] += change
			err := errors.Join(m.Write64(d.memory.Layers, moved), m.Run(kernels.Routine(len(d.Routines)-1), 1))
			return floats.Sum(check(kernels.Fetch64(m, check(d.losses, err)(t), d.gradient.Rows))(t))
		}
		if largest(gradient) < 1e-4 {
			t.Errorf("%s: the gradient is only %g", name, largest(gradient))
		}
		for i := 0; i < len(layers); i += 7 {
			const h = 1e-6
			near(t, fmt.Sprint(name, " weight ", i), gradient[i], (lossAt(i, h)-lossAt(i, -h))/(2*h), 1e-6*largest(gradient)+1e-8)
		}
	}
}

func TestAnyNetworkIsTheLQRLawNearTheEquilibrium(t *testing.T) {
	for _, name := range []string{"attitude", "furnace", "vane", "cuckersmale"} {
		tr := surveyed(t, problem(t, name, nil))
		network, riccati := tr.law(Network, tr.networkForm, randomNetwork(tr.plant, 8, 2)), tr.riccatiLaw()
		direction := tr.trainingStarts(1, tr.random(0))[0]
		departure := func(share float64) float64 {
			x := floats.AddScaledTo(make([]float64, tr.n), tr.Equilibrium.State, share, direction)
			got := network.Chain.Bind(&network.Weights).NewEvaluator().Evaluate(x)[1+tr.n:]
			want := riccati.Chain.Bind(&riccati.Weights).NewEvaluator().Evaluate(x)[1+tr.n:]
			return floats.Distance(got, want, 2) / floats.Distance(want, tr.Equilibrium.Control, 2)
		}
		if far, near := departure(0.3), departure(1e-5); !(far > 1e-4 && near < 1e-7) || math.IsNaN(near) {
			t.Errorf("%s: the laws differ by %g far off and by %g nearby", name, far, near)
		}
	}
}
