package export

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/grid"
	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/model"
	"github.com/hjlearn/hjlearn/problems"
)

// subject is a model to export, with the points at which to compare.
type subject struct {
	name          string
	file          *modelfile.File
	model         *model.Model
	options       Options
	tolerance     float64
	times, states []float64
}

func load(t *testing.T, stored string) *modelfile.File {
	t.Helper()
	file, err := modelfile.Load("../../testdata/" + stored + ".safetensors")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// newSubject has points in the domain, on its corners, beyond it, and some that are not finite.
func newSubject(t *testing.T, name string, file *modelfile.File) *subject {
	t.Helper()
	var content bytes.Buffer
	if err := file.Write(&content); err != nil {
		t.Fatal(err)
	}
	m, err := model.Read(&content)
	if err != nil {
		t.Fatal(err)
	}
	s, random := &subject{name: name, file: file, model: m, tolerance: 1e-5}, rand.New(rand.NewPCG(1, 1))
	for row := range 200 {
		share := func() float64 { return random.Float64() }
		if row < 4 {
			share = func() float64 { return float64(row % 2) }
		} else if row%4 == 0 {
			share = func() float64 { return 1.6*random.Float64() - 0.3 }
		}
		if s.times = append(s.times, m.Horizon()*share()); row%4 == 1 || row < 4 {
			s.times[row] = m.Horizon()
		}
		for _, state := range m.States() {
			domain, share := state.Domain(), share()
			x := (1-share)*domain.Lo + share*domain.Hi
			if row >= 4 && !needsDouble(state) {
				x = float64(float32(x))
			}
			s.states = append(s.states, x)
		}
	}
	n := len(m.States())
	s.times[10], s.states[11*n], s.states[13*n-1] = math.NaN(), math.NaN(), math.Inf(-1)
	return s
}

func subjects(t *testing.T) (all []*subject) {
	t.Helper()
	paths, err := filepath.Glob("../../testdata/format*/*.safetensors")
	if err != nil || len(paths) < 6 {
		t.Fatalf("the stored models are missing: %v", err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".safetensors")
		all = append(all, newSubject(t, name, load(t, filepath.Base(filepath.Dir(path))+"/"+name)))
	}
	return append(all, everyOperation(t), roughGrid(t), farFromZero(t), moving(t))
}

// awkward is text that would be code if it were not escaped.
const awkward = "θ\" */ ??/\n#error \\"

// everyOperation is a law with a control for each operation, and with awkward names.
func everyOperation(t *testing.T) *subject {
	p := &program.Program{Inputs: 2, Outputs: []int{0, 0, 1}}
	add := func(in program.Instruction) int {
		p.Code, p.Outputs = append(p.Code, in), append(p.Outputs, p.Registers())
		return p.Registers() - 1
	}
	for op := program.Const + 1; op < program.NumOps; op++ {
		in := program.Instruction{Op: op}
		if copy(in.Operands(), []int{0, 1, 0}); op == program.Lookup {
			in.Table = program.NewTable(2, 3, []float32{1, 2, 3, 4, 5, -6.5})
		}
		add(in)
	}
	nan := add(program.Instruction{Op: program.Sqrt, Args: [3]int{1}}) // for half of the states
	for _, op := range []program.Op{program.Min, program.Max, program.Atan2, program.LessEqual} {
		add(program.Instruction{Op: op, Args: [3]int{nan, 0}})
		add(program.Instruction{Op: op, Args: [3]int{0, nan}})
	}
	add(program.Instruction{Op: program.Where, Args: [3]int{nan, 0, 1}})
	// An optimiser that looks at constants in float32 would take these for 0 and 1.
	for _, value := range []float64{1e-60, 1 + 1e-8, -2, math.Inf(-1)} {
		constant := add(program.Instruction{Op: program.Const, Value: value})
		for _, op := range []program.Op{program.Add, program.Sub, program.Mul, program.Div} {
			result := add(program.Instruction{Op: op, Args: [3]int{0, constant}})
			p.Outputs = p.Outputs[:len(p.Outputs)-1]
			add(program.Instruction{Op: program.Less, Args: [3]int{0, result}})
		}
	}

	file, controls := load(t, "format2/riccati"), len(p.Outputs)-3
	blank := func(inputs, outputs int) *program.Program {
		return &program.Program{Inputs: inputs, Outputs: make([]int, outputs)}
	}
	file.System = &system.System{
		Name: awkward, Doc: awkward, Kind: system.Minimize, Horizon: 1,
		States:   []system.State{{Name: awkward, Lo: -3, Hi: 3}, {Name: "y", Lo: -4, Hi: 4}},
		Controls: slices.Repeat([]string{"u"}, controls), Spheres: [][]int{{0, 1}},
		Dynamics: blank(2+controls, 2), Bounds: blank(2, 2*controls), Policy: blank(4, controls), Cost: blank(2+controls, 1), Admit: blank(2+controls, controls),
		Equilibrium: &system.Equilibrium{State: make([]float64, 2), Costate: make([]float64, 2), Control: make([]float64, controls)},
	}
	file.Faults = []string{awkward}
	file.Law.Chain = chain.Chain{Inputs: 2, Links: []chain.Link{{Reads: []int{0, 1}, Program: p}}}
	s := newSubject(t, "operations", file)
	copy(s.states[40:], []float64{0, 0, 0, 1, 0, -1, 1, 0, -1, 0, 1, 1, 0.6, 0.8, -2, 3, 1e-200, 1e-200})
	s.options.Double, s.tolerance = true, 1e-12
	return s
}

// roughGrid has random values, uneven times and a periodic axis.
func roughGrid(t *testing.T) *subject {
	file, random := load(t, "format1/air3d"), rand.New(rand.NewPCG(2, 2))
	file.Network, file.System.Horizon, file.Covered = modelfile.Network{}, 1.1, 1.1
	file.System.States[0].Hi = 0.8 // float32 rounds these up
	file.Grid = &modelfile.Grid{
		Function: lattice.Function{
			Axes:  lattice.Axes{lattice.Spread(-1, 2, 4, false), lattice.Spread(-1.1, 2.2, 5, false), lattice.Spread(-math.Pi, 2*math.Pi, 7, true)},
			Times: []float64{0, 0.1, 0.5, 1.1},
		},
		Readout: &program.Program{Inputs: 7, Outputs: []int{3, 4, 5, 6, 0, 1}},
	}
	for range 4 * 4 * 5 * 7 {
		file.Grid.Values = append(file.Grid.Values, random.Float32())
	}
	return newSubject(t, "rough", file)
}

// farFromZero has a range that float32 cannot resolve.
func farFromZero(t *testing.T) *subject {
	file := load(t, "format3/braking")
	state := &file.System.States[0]
	state.Lo, state.Hi, file.Grid.Axes[0].Lo = state.Lo+1e8, state.Hi+1e8, file.Grid.Axes[0].Lo+1e8
	return newSubject(t, "far", file)
}

// moving is solved here. It runs forward, with a clock, a parameter that has a range, and a field that ends early.
func moving(t *testing.T) *subject {
	s, err := problems.Trace(problems.Source{Name: "moving", Files: problems.Sent{"f.csv": []byte("0,1\n2,0")}, Text: `
x = state("x", -2, 2)
dynamics({x: param("drift", 0.2, range = (0, 1)) + control("u", -0.5, 0.5 + time()) + field("f.csv", {x: (-1, 2), time(): (0, 0.5)})})
forward(abs(x - 0.1) - 0.5, horizon = 0.7, tube = False)`}, nil)
	solution, err := grid.Solve(context.Background(), cpu.New(), must(t, s, err), grid.Options{Nodes: []int{15}, Slices: 5}, func(float64) {})
	return newSubject(t, "moving", must(t, solution, err).File)
}

func (s *subject) save(t *testing.T, folder, extension string) string {
	t.Helper()
	path, options := filepath.Join(folder, s.name+extension), s.options
	options.Double = options.Double && extension == ".onnx"
	if _, err := Save(context.Background(), path, s.file, s.model, options); err != nil {
		t.Fatal(err)
	}
	return path
}

// answers returns a row for each point: the value, gradient, control, disturbance, in_domain and perhaps certified.
func (s *subject) answers() (rows [][]float64) {
	truth := map[bool]float64{true: 1}
	s.model.NewEvaluator().EvaluateAll(s.times, s.states, func(_ int, a *model.Answer) {
		row := slices.Concat([]float64{a.Value}, a.Gradient, a.Control, a.Disturbance, []float64{truth[a.InDomain]})
		if s.file.Certificate != nil {
			row = append(row, truth[a.Certified])
		}
		rows = append(rows, row)
	})
	return rows
}

// compare takes the rows of answers, one after the other. The tolerance grows with a number's size, and for
// a network, whose rounding errors do not shrink where it passes 0, with the largest of its column.
func (s *subject) compare(t *testing.T, got []float64) {
	t.Helper()
	want, worst := s.answers(), 0.0
	if len(got) != len(want)*len(want[0]) {
		t.Fatalf("%s: got %d numbers for %d rows of %d", s.name, len(got), len(want), len(want[0]))
	}
	scales := slices.Repeat([]float64{1}, len(want[0]))
	if s.file.Network.Weights != nil || s.file.Law != nil && s.file.Law.Layers != nil {
		for _, row := range want {
			for column, x := range row {
				if math.Abs(x) > scales[column] {
					scales[column] = math.Abs(x)
				}
			}
		}
	}
	for row := range want {
		for column, want := range want[row] {
			x := got[0]
			if got = got[1:]; x == want || math.IsNaN(x) && math.IsNaN(want) {
				continue
			}
			if worst = max(worst, math.Abs(x-want)/max(scales[column], math.Abs(want))); !(worst <= s.tolerance) {
				t.Errorf("%s, row %d, column %d: got %v, want %v", s.name, row, column, x, want)
				return
			}
		}
	}
	t.Logf("%s: the worst difference is %.2g", s.name, worst)
}
