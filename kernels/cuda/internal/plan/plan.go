// Package plan turns a kernels.Module into CUDA C and lists of kernel launches and matrix
// products. It needs neither cgo nor a GPU.
package plan

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
)

//go:embed library.cu
var library string

// Plan is a module as a GPU runs it.
type Plan struct {
	Source   string      // CUDA C that holds no addresses, sizes or seed, so that similar modules share it
	Kernels  []string    // the names of those that the routines launch
	Double   bool        // its numbers are float64
	Size     int         // of the memory, in numbers: the module's own, then scratch that starts undefined, then Tables
	Tables   []Constants // what programs look up
	Operands []int64     // a table that the kernels of Maps read
	Routines [][]Step
	Products []Gemm // all that the routines hold
	Branches int    // of the widest Fork, and at least 1
}

// Step is a Launch, MapLaunch, Gemm, Repeat or Fork.
type Step interface{ isStep() }

// Launch runs a kernel of library.cu on Rows threads in each of Columns lines of blocks.
// Its arguments are the memory, Rows, and then Args.
type Launch struct {
	Kernel        string
	Rows, Columns int
	Args          []int
}

// MapLaunch runs a generated kernel on Rows threads. Its arguments are the memory, Rows,
// the address of Plan.Operands[Operands], and the iteration of the Repeat around it or 0.
type MapLaunch struct {
	Kernel         string
	Rows, Operands int
}

// Repeat runs its steps several times.
type Repeat struct {
	Times int
	Steps []Step
}

// Fork holds lists of steps that may run at once. They contain no further Fork.
type Fork [][]Step

func (Launch) isStep()    {}
func (MapLaunch) isStep() {}
func (Gemm) isStep()      {}
func (Repeat) isStep()    {}
func (Fork) isStep()      {}

type planner struct {
	Plan
	module    *kernels.Module
	scratch   kernels.Module    // the module's layout, extended by the scratch now in use
	names     map[string]string // of the generated functions and kernels, by their bodies
	tableUses []tableUse
	forked    bool
	err       error
}

// New plans a module.
func New(m *kernels.Module) (*Plan, error) {
	source := fmt.Sprintf("#define DOUBLE %d\n%s", flag(m.Double), library)
	p := planner{Plan: Plan{Source: source, Double: m.Double, Size: m.Size(), Branches: 1}, module: m, names: map[string]string{}}
	for i, ops := range m.Routines {
		p.Routines = append(p.Routines, p.ops(ops))
		if p.err != nil {
			return nil, fmt.Errorf("routine %d: %w", i, p.err)
		}
	}
	p.placeTables()
	return &p.Plan, nil
}

// flag is a truth value as C has it.
func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (p *planner) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// alloc reserves scratch until the next freeScratch.
func (p *planner) alloc(n int) kernels.Addr {
	at := p.scratch.Alloc(n)
	p.Size = max(p.Size, p.scratch.Size())
	return at
}

func (p *planner) freeScratch() { p.scratch = *p.module }

func (p *planner) ops(ops []kernels.Op) (steps []Step) {
	for _, op := range ops {
		if !p.forked { // branches run at once, so each keeps its scratch
			p.freeScratch()
		}
		switch op := op.(type) {
		case kernels.Batch:
			steps = append(steps, p.batch(op)...)
		case kernels.Product:
			steps = append(steps, p.gemm(Gemm{C: view(op.C), A: view(op.A), B: view(op.B), Accumulate: op.Accumulate}))
		case kernels.ArgMax:
			steps = append(steps, p.argMax(op)...)
		case kernels.Parallel:
			steps = append(steps, p.parallel(op))
		}
	}
	return steps
}

func (p *planner) parallel(lists kernels.Parallel) (fork Fork) {
	if p.forked {
		p.fail(errors.New("a Parallel holds another"))
	}
	p.forked = true
	for _, ops := range lists {
		fork = append(fork, p.ops(ops))
	}
	p.forked = false
	p.Branches = max(p.Branches, len(fork))
	return fork
}

// argMax shares each group among about √Size lanes, and then compares the lanes' winners.
func (p *planner) argMax(op kernels.ArgMax) []Step {
	if op.Groups == 0 {
		return nil
	}
	lanes := max(1, int(math.Sqrt(float64(op.Size))))
	values, indices := int(p.alloc(op.Groups*lanes)), int(p.alloc(op.Groups*lanes))
	return []Step{
		p.launch("searchLanes", op.Groups*lanes, 1, lanes, values, indices, int(op.In), op.Size),
		p.launch("compareLanes", op.Groups, 1, lanes, values, indices, int(op.Out)),
	}
}

func (p *planner) uses(kernel string) {
	if !slices.Contains(p.Kernels, kernel) {
		p.Kernels = append(p.Kernels, kernel)
	}
}

func (p *planner) launch(kernel string, rows, columns int, args ...int) Launch {
	p.uses(kernel)
	return Launch{Kernel: kernel, Rows: rows, Columns: columns, Args: args}
}
