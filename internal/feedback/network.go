package feedback

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/optimize"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// descent is a network's training step in a module.
type descent struct {
	*kernels.Module
	weights    *chain.Weights
	memory     *chain.Memory
	optimizer  *optimize.Optimizer
	method     optimize.Method
	clock      kernels.Addr // the steps made, then the learning rate
	gradient   kernels.Batch
	losses     kernels.Addr // of each row of the gradient's batch
	lossName   string
	lossOrigin float64 // what they are counted from
	// prepare puts on a machine whatever else the gradient needs.
	prepare func(kernels.Machine) error
}

// networkWeights returns the shape of a network model.
func (p *plant) networkWeights(width, depth int) *chain.Weights {
	g, w := graph.New(), p.weights()
	z := g.Vars(p.n)
	for _, link := range g.Chain(z, []expr{p.networkForm(z)}).Links {
		if link.Core == chain.Network {
			w.Network = kernels.Network{Inputs: link.Results - 1, Width: width, Depth: depth}
		}
	}
	return w
}

func newDescent(weights *chain.Weights, seed uint64, interval int) *descent {
	d := &descent{Module: &kernels.Module{Seed: seed}, weights: weights}
	d.method = optimize.Method{SOAP: true, Interval: interval, Beta1: 0.9, Beta2: 0.99, FirstGain: 4, HiddenGain: 1}
	d.memory, d.clock = weights.Reserve(d.Module), d.Alloc(2)
	d.optimizer = optimize.New(d.Module, weights.Network, d.memory.Layers, d.method)
	d.memory.LayerGradients = d.optimizer.Gradient
	return d
}

func (d *descent) tick() kernels.Op {
	s := graph.NewStage()
	step := s.Scalar(d.clock).Shift(1)
	s.Write(d.clock, step)
	d.optimizer.SetRate(s, step, s.Scalar(d.clock.Plus(1)))
	return s.Batch(1)
}

func (d *descent) uniform(s *graph.Stage, stream int) expr {
	return s.Read(kernels.Operand{Source: kernels.Uniform, At: d.clock, Stream: uint32(stream)})
}

// misfit returns the regression loss of a sample, given as its columns: z, gradient, value, weight.
func (p *plant) misfit(value form, columns []expr) expr {
	const (
		shapeWeight = 0.01 // of the whole gradient's error, every entry of which says something of the value
		tame        = 0.01 // the loss beyond which errors count linearly, as those at a kink should
		steep       = 10   // the gradient beyond which a sample lies on a cliff, and counts less
	)
	g, z, gradient := columns[0].Graph(), columns[:p.n], columns[p.n:2*p.n]
	v := value(z)
	errs := stepped(graph.Grad(v, z...), g.Const(-1), gradient)
	controls, level := p.residuals(z, v.Sub(columns[2*p.n]), errs)
	all := slices.Concat(controls, scaled(p.inRadii(errs), math.Sqrt(shapeWeight/p.Time)), []expr{level})
	loss := g.Dot(all, all).Scale(p.Time / tame).Shift(1).Sqrt().Shift(-1).Scale(tame / p.Time)
	slope := scaled(p.inRadii(gradient), 1.0/steep)
	return loss.Mul(columns[2*p.n+1]).Div(g.Dot(slope, slope).Shift(1))
}

// regress makes the descent's gradient that of the regression on batches of the samples.
func (p *plant) regress(d *descent, data dataset, batch int) {
	count, width := len(data.samples), 2*p.n+2
	table, rows := newHistory(d.Module, count, width, 1), d.Table(batch, 1+width)
	// The samples are shuffled, so a run of them from a random place is a batch, and reads fast.
	first := graph.NewStage()
	first.Write(rows.At, first.Scalar(d.clock).Scale(math.Phi-1).Modulo(1).Scale(float64(count)).Floor().
		Add(first.Read(kernels.Operand{Source: kernels.RowNumber})).Modulo(float64(count)))
	columns := table.Operands()
	for i := range columns {
		columns[i].Source, columns[i].Index = kernels.Gather, rows.At
	}
	gather := graph.NewStage()
	gather.WriteAll(rows.Operands()[1:], gather.ReadAll(columns)...)

	g := graph.New()
	sample := g.Vars(width)
	loss := p.misfit(p.networkForm, sample)
	g.Learn([]expr{loss}, []expr{g.Const(1)})
	d.losses, d.lossName = d.Alloc(batch), "regression"
	learn := g.Chain(sample, []expr{loss}).Place(d.Module, batch, d.memory)(rows.Operands()[1:], []kernels.Operand{{At: d.losses}})
	d.gradient = kernels.Batch{Rows: batch, Stages: append([]kernels.Stage{first.Map(), gather.Map()}, learn...)}
	d.prepare = func(m kernels.Machine) error {
		numbers, perPath := table.blank(), float64(count)/float64(data.paths)
		for row, s := range data.samples {
			numbers.setRow(row, slices.Concat(s.z, s.gradient, []float64{s.value, s.weight * perPath}))
		}
		return numbers.store(m)
	}
}

// closeLoop makes the descent's gradient that of the closed loop's cost from fresh starts.
func (p *plant) closeLoop(d *descent, s scheme, batch int) *rollouts {
	r := p.newRollouts(d.Module, rolloutPlan{
		flow: p.closedLoop(p.networkForm), scheme: s, count: batch, memory: d.memory, box: p.farBox(), maxPull: 30,
	})
	draw := graph.NewStage()
	uniforms := make([]expr, p.Uniforms())
	for i := range uniforms {
		uniforms[i] = d.uniform(draw, i)
	}
	draw.WriteAll(r.starts.Operands(), draw.Call(p.drawing(), uniforms)...)
	d.gradient = kernels.Batch{Rows: batch, Stages: slices.Concat([]kernels.Stage{draw.Map()}, r.forward, r.backward)}
	d.losses, d.lossName, d.lossOrigin = r.cost, "cost", p.restingCost()
	d.prepare = func(m kernels.Machine) error { return m.Write64(r.grid, r.steps) }
	return r
}

const layersName = "layers"

// trainNetwork is a phase. It goes on from the weights that the last one left.
func (t *trainer) trainNetwork(method Method) (err error) {
	r, weights := t.recipe, t.networkWeights(t.recipe.Width, t.recipe.Depth)
	law := t.law(Network, t.networkForm, weights)
	law.Method, law.Layers = string(method), t.state[layersName]
	var d *descent
	var rate float64
	if method == ClosedLoop {
		d, rate = newDescent(&law.Weights, r.Seed, 10), 0.01
		t.closeLoop(d, scheme{rk4, r.Survey.Steps, true}, max(1, r.Batch/8))
	} else {
		data, err := t.data()
		if err != nil {
			return err
		}
		data.samples = slices.Clone(data.samples)
		t.random(shuffleStream).Shuffle(len(data.samples), func(i, j int) { data.samples[i], data.samples[j] = data.samples[j], data.samples[i] })
		d, rate = newDescent(&law.Weights, r.Seed, 50), 0.5
		t.regress(d, data, r.Batch)
	}
	if law.Layers == nil {
		law.Layers = training.InitialWeights(weights.Network, d.method.FirstGain, t.random(weightStream))
	}
	step := d.Record(d.tick(), d.gradient, d.optimizer.Update)
	m, err := t.device.Load(d.Module)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()
	if err := errors.Join(d.memory.Write(m, d.weights), d.prepare(m), d.optimizer.Start(m)); err != nil {
		return err
	}
	spans := append([]kernels.Span{{Name: layersName, At: d.memory.Layers, Len: weights.Network.Len()}}, d.optimizer.State...)
	if t.place.Step > 0 {
		if err := training.Restore(m, t.state, spans...); err != nil {
			return err
		}
	}
	t.capture = func() (err error) {
		t.state, err = training.Save(m, t.place.Steps, spans...)
		return err
	}
	defer func() { t.capture = nil }()
	return t.descend(m, d, step, law, rate/float64(max(r.Width, 48)))
}

// descend makes the phase's steps, and validates the law at even shares of them.
func (t *trainer) descend(m kernels.Machine, d *descent, step kernels.Routine, law *modelfile.Law, rate float64) error {
	const decay = 0.8 // the last share of the steps, over which the rate falls to 0
	burst, warmUp := d.method.Interval/10, 2*d.method.Interval
	for place := &t.place; place.Checks < checks; {
		if place.Share >= float64(place.Checks+1)/checks {
			if err := t.capture(); err != nil {
				return err
			}
			law.Layers = t.state[layersName]
			if _, err := t.validate(law); err != nil {
				return err
			}
			place.Checks = max(place.Checks+1, int(place.Share*checks))
			continue
		}
		if place.Step%d.method.Interval == 0 {
			if err := d.optimizer.Refresh(m); err != nil {
				return err
			}
		}
		now := rate * min(1, float64(place.Step+burst)/float64(warmUp)) * min(1, (1-place.Share)/decay)
		steps := t.stepsWithin(burst)
		if err := errors.Join(m.Write64(d.clock, []float64{float64(place.Step), now}), m.Run(step, steps)); err != nil {
			return err
		}
		losses, err := kernels.Fetch64(m, d.losses, d.gradient.Rows)
		if err != nil {
			return err
		}
		t.advance(steps)
		t.note(d.lossName, d.lossOrigin+stat.Mean(losses, nil)*t.Value)
		if err := t.pause(); err != nil {
			return err
		}
	}
	return nil
}

// checks is how often a phase of descent validates its law.
const checks = 3
