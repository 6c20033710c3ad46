package kerneltest

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// scene is a module under construction, with the calls to make once it is loaded.
type scene struct {
	kernels.Module
	script []func(kernels.Machine) error
	random *rand.Rand
	named  []region
	sums   []region // where rounding errors go with the largest number, not with each
}

type region struct {
	name     string
	from, to kernels.Addr
}

func newScene(name string) *scene {
	s := &scene{random: rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(name))), 0))}
	s.Seed = s.random.Uint64()
	return s
}

func (s *scene) describe(at kernels.Addr) string {
	for _, r := range s.named {
		if r.from <= at && at < r.to {
			return fmt.Sprintf("%s[%d]", r.name, at-r.from)
		}
	}
	return fmt.Sprintf("unallocated address %d", at)
}

func (s *scene) write(at kernels.Addr, values ...float64) {
	s.script = append(s.script, func(m kernels.Machine) error {
		buffer := slices.Clone(values)
		defer clear(buffer) // the caller may reuse it at once
		return m.Write64(at, buffer)
	})
}

func (s *scene) call(r kernels.Routine, times int) {
	s.script = append(s.script, func(m kernels.Machine) error { return m.Run(r, times) })
}

// batch runs the stages once, as a routine of their own.
func (s *scene) batch(rows int, stages ...kernels.Stage) {
	s.call(s.Record(kernels.Batch{Rows: rows, Stages: stages}), 1)
}

// uniform returns n numbers between -bound and bound.
func (s *scene) uniform(n int, bound float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = bound * (2*s.random.Float64() - 1)
	}
	return values
}

// numbers allocates memory that holds the values.
func (s *scene) numbers(name string, values ...float64) kernels.Addr {
	at := s.Alloc(len(values))
	s.named = append(s.named, region{name, at, at.Plus(len(values))})
	s.write(at, values...)
	return at
}

// table allocates numbers between -1 and 1. Outputs start so too, which shows up a device
// that adds to them or skips them.
func (s *scene) table(name string, rows, columns int) kernels.Table {
	return kernels.Table{At: s.numbers(name, s.uniform(rows*columns, 1)...), Rows: rows, Columns: columns}
}

// summed marks n numbers as the results of long sums.
func (s *scene) summed(at kernels.Addr, n int) {
	s.sums = append(s.sums, region{from: at, to: at.Plus(n)})
}

// assembler writes a program. Its methods return registers.
type assembler struct{ program.Program }

func (a *assembler) emit(in program.Instruction) int {
	a.Code = append(a.Code, in)
	return a.Registers() - 1
}

func (a *assembler) constant(x float64) int {
	return a.emit(program.Instruction{Op: program.Const, Value: x})
}

func (a *assembler) apply(op program.Op, args ...int) int {
	in := program.Instruction{Op: op}
	copy(in.Args[:op.Arity()], args)
	return a.emit(in)
}

// mapping returns the Map whose program body writes. Input i is register i, and body returns the outputs.
func mapping(in, out []kernels.Operand, body func(*assembler) []int) kernels.Map {
	a := &assembler{program.Program{Inputs: len(in)}}
	a.Outputs = body(a)
	return kernels.Map{Program: &a.Program, In: in, Out: out}
}

// copying returns the Map that copies each input to an output.
func copying(in, out []kernels.Operand) kernels.Map {
	return mapping(in, out, func(*assembler) (outputs []int) {
		for i := range in {
			outputs = append(outputs, i)
		}
		return outputs
	})
}

// blending returns a Map in which every output is a different smooth function of all inputs.
// It shrinks differences, so that repeating it does not blow up rounding errors.
func blending(in, out []kernels.Operand) kernels.Map {
	return mapping(in, out, func(a *assembler) (outputs []int) {
		for j := range out {
			sum := a.constant(0.1 * float64(j+1))
			for i := range in {
				weight := a.constant(float64(1+(i+2*j)%5) / float64(5*len(in)))
				sum = a.apply(program.Add, sum, a.apply(program.Mul, weight, i))
			}
			outputs = append(outputs, a.apply(program.Sin, sum))
		}
		return outputs
	})
}
