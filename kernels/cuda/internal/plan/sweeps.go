package plan

import "github.com/hjlearn/hjlearn/kernels"

// sweeps plans a network's four sweeps as matrix products and the kernels of library.cu,
// which describes the stacks that hold their results.
type sweeps struct {
	*batchPlanner
	kernels.Forward
	tangents bool    // a Backward with a Q follows
	layers   []layer // the last is the output, which uses only weights, input and e
}

type layer struct {
	weights View
	input   stack // the a of the layer below
	z, h, e stack
}

// stack is a column-major matrix with one or two rows for each row of the batch.
type stack struct{ upper, lower, whole View }

func (s *sweeps) newStack(columns int) stack {
	pitch := s.rows
	if s.tangents {
		pitch *= 2
	}
	whole := View{At: s.alloc(pitch * columns), Rows: pitch, Columns: columns, Pitch: pitch}
	upper, lower := whole, whole
	upper.Rows, lower.Rows, lower.At = s.rows, s.rows, whole.At.Plus(pitch-s.rows)
	return stack{upper, lower, whole}
}

func (b *batchPlanner) newSweeps(f kernels.Forward, tangents bool) *sweeps {
	s := &sweeps{batchPlanner: b, Forward: f, tangents: tangents}
	for _, w := range f.Network.Layers(f.Weights) {
		l := layer{weights: view(w), input: s.newStack(w.Rows), z: s.newStack(w.Columns), e: s.newStack(w.Columns)}
		l.h = l.e
		if tangents { // sweep 4 then needs g as well as d
			l.h = s.newStack(w.Columns)
		}
		s.layers = append(s.layers, l)
	}
	return s
}

func (s *sweeps) forward() []Step {
	depth := s.Network.Depth
	steps := []Step{s.firstKernel("sweep1", s.Features)}
	for i := 1; i < depth; i++ {
		l := s.layers[i]
		steps = append(steps, s.multiply(i, l.z.upper, l.input.upper, l.weights), s.kernel("sweep1", i, notFirst...))
	}
	last, output := s.layers[depth], kernels.Table{At: s.Output, Rows: s.rows, Columns: 1}
	steps = append(steps, s.multiply(depth, s.tableView(output), last.input.upper, last.weights))
	if s.Slope.At == 0 {
		return steps
	}
	for i := depth - 1; i > 0; i-- { // sweep 1 left the top layer's d
		steps = append(steps, s.down(i, s.layers[i-1].h.lower, s.layers[i].e.lower), s.kernel("sweep2", i-1))
	}
	return append(steps, s.down(0, s.tableView(s.Slope), s.layers[0].e.lower))
}

func (s *sweeps) backward(b kernels.Backward) (steps []Step) {
	depth := s.Network.Depth
	if b.HasQ() {
		steps = append(steps, s.firstKernel("sweep3", b.Q))
		for i := 1; i < depth; i++ {
			l := s.layers[i]
			steps = append(steps, s.multiply(i, l.z.lower, l.input.lower, l.weights), s.kernel("sweep3", i, notFirst...))
		}
	}
	for i := depth - 1; i >= 0; i-- {
		steps = append(steps, s.kernel("sweep4", i, int(b.Alpha), int(s.layers[depth].e.whole.At), flag(b.HasQ())))
		if i > 0 {
			steps = append(steps, s.down(i, s.layers[i-1].h.upper, s.layers[i].e.upper))
		}
	}
	for i, gradient := range s.Network.Layers(b.Gradient) { // [a 1]ᵀ·e + [ȧ 0]ᵀ·d in one product
		l := s.layers[i]
		input, e := l.input.upper, l.e.upper
		if b.HasQ() {
			input, e = l.input.whole, l.e.whole
		}
		steps = append(steps, s.gemm(Gemm{C: view(gradient), A: input.transposed(), B: e, Accumulate: true, TF32: s.coarse(i)}))
	}
	if b.Pull.At != 0 {
		steps = append(steps, s.down(0, s.tableView(b.Pull), s.layers[0].e.upper))
	}
	return steps
}

// coarse reports whether layer i may use TF32, as the hidden layers of a float32 network do.
func (s *sweeps) coarse(i int) bool { return !s.Double && 0 < i && i < s.Network.Depth }

// multiply sets c to a·b in the precision of layer i.
func (s *sweeps) multiply(i int, c, a, b View) Gemm {
	return s.gemm(Gemm{C: c, A: a, B: b, TF32: s.coarse(i)})
}

// down sets below to above·Wᵀ, where W is layer i's weights less the bias.
func (s *sweeps) down(i int, below, above View) Gemm {
	w := s.layers[i].weights
	w.Rows--
	return s.multiply(i, below, above, w.transposed())
}

// kernel launches a sweep's kernel on sine layer i, with the arguments that LAYER names and then more.
func (s *sweeps) kernel(name string, i int, more ...int) Launch {
	l, above := s.layers[i], s.layers[i+1]
	var top kernels.Addr
	if i+1 == s.Network.Depth {
		top = above.weights.At
	}
	args := []int{l.z.whole.Pitch, s.Network.Width, int(l.z.whole.At), int(above.input.whole.At), int(l.h.whole.At), int(l.e.whole.At), int(top)}
	return s.launch(name, s.rows, s.Network.Width, append(args, more...)...)
}

// notFirst is what the other layers pass for the arguments that FIRST names.
var notFirst = []int{0, 0, 0, 0}

// firstKernel launches an upward sweep's kernel on the first layer, whose product it computes too.
func (s *sweeps) firstKernel(name string, in kernels.Table) Launch {
	first := s.layers[0]
	return s.kernel(name, 0, int(in.At), s.Network.Inputs, int(first.weights.At), int(first.input.whole.At))
}
