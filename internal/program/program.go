// Package program defines straight-line programs of scalar operations: the form in which
// mathematics reaches the devices and is stored in a model file.
package program

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Program is a function from Inputs numbers to len(Outputs) numbers. The inputs fill the first
// registers, and each instruction writes the next register from earlier ones.
type Program struct {
	Inputs  int           `json:"inputs"`
	Code    []Instruction `json:"code"`
	Outputs []int         `json:"outputs"` // registers; they may repeat, and may be inputs
}

// Instruction is one operation on registers. Args beyond the arity are zero.
type Instruction struct {
	Op    Op
	Args  [3]int
	Value float64 // of a Const
	Table *Table  // of a Lookup
}

// Apply computes the instruction, ignoring operands beyond its arity.
func (in *Instruction) Apply(a, b, c float64) float64 {
	switch in.Op {
	case Const:
		return in.Value
	case Lookup:
		return in.Table.At(a, b)
	}
	return in.Op.Apply(a, b, c)
}

// Operands returns the registers that the instruction reads.
func (in *Instruction) Operands() []int { return in.Args[:in.Op.Arity()] }

// Registers returns the length of the scratch space that Run needs.
func (p *Program) Registers() int { return p.Inputs + len(p.Code) }

// Run executes the program on the inputs in registers[:p.Inputs] and stores the outputs in dst.
// It does not allocate.
func (p *Program) Run(dst, registers []float64) {
	results := registers[p.Inputs:p.Registers()]
	for i := range p.Code {
		in := &p.Code[i]
		a, b := registers[in.Args[0]], registers[in.Args[1]]
		switch in.Op { // the commonest operations skip a call
		case Const:
			results[i] = in.Value
		case Add:
			results[i] = a + b
		case Sub:
			results[i] = a - b
		case Mul:
			results[i] = a * b
		case Div:
			results[i] = a / b
		case Where:
			results[i] = choose(a != 0, b, registers[in.Args[2]])
		case Lookup:
			results[i] = in.Table.At(a, b)
		default:
			results[i] = in.Op.Apply(a, b, registers[in.Args[2]])
		}
	}
	for i, r := range p.Outputs {
		dst[i] = registers[r]
	}
}

// Eval returns the outputs for the given inputs. It panics on a wrong number of inputs.
func (p *Program) Eval(inputs ...float64) []float64 {
	if len(inputs) != p.Inputs {
		panic(fmt.Sprintf("program: got %d inputs, want %d", len(inputs), p.Inputs))
	}
	dst, registers := make([]float64, len(p.Outputs)), make([]float64, p.Registers())
	copy(registers, inputs)
	p.Run(dst, registers)
	return dst
}

// Only returns the program of one output.
func (p *Program) Only(output int) *Program {
	register := p.Outputs[output]
	return &Program{Inputs: p.Inputs, Code: p.Code[:max(register+1-p.Inputs, 0)], Outputs: []int{register}}
}

// Check reports whether a program read from a file has the given signature and is safe to run.
func (p *Program) Check(inputs, outputs int) error {
	if p == nil {
		return errors.New("it is missing")
	}
	if p.Inputs != inputs || len(p.Outputs) != outputs {
		return fmt.Errorf("it maps %d numbers to %d, not %d to %d", p.Inputs, len(p.Outputs), inputs, outputs)
	}
	for i := range p.Code {
		if in := &p.Code[i]; in.Op == Lookup && (in.Table == nil || len(in.Table.Values) == 0) {
			return fmt.Errorf("instruction %d has no table", i)
		}
		for _, r := range p.Code[i].Operands() {
			if r < 0 || r >= p.Inputs+i {
				return fmt.Errorf("instruction %d reads register %d before it is written", i, r)
			}
		}
	}
	for _, r := range p.Outputs {
		if r < 0 || r >= p.Registers() {
			return fmt.Errorf("output register %d does not exist", r)
		}
	}
	return nil
}

// MarshalText writes the instruction as "add 3 4", "const 0.75" or "lookup 3 4 DIGEST".
func (in Instruction) MarshalText() ([]byte, error) {
	text := []byte(in.Op.String())
	if in.Op == Const {
		return strconv.AppendFloat(append(text, ' '), in.Value, 'g', -1, 64), nil
	}
	for _, r := range in.Operands() {
		text = strconv.AppendInt(append(text, ' '), int64(r), 10)
	}
	if in.Op == Lookup {
		text = append(append(text, ' '), in.Table.Digest...)
	}
	return text, nil
}

// UnmarshalText is the inverse of MarshalText, but that a table has only its digest.
func (in *Instruction) UnmarshalText(text []byte) (err error) {
	words := strings.Split(string(text), " ")
	*in = Instruction{}
	for in.Op < NumOps && in.Op.String() != words[0] {
		in.Op++
	}
	if last := len(words) - 1; in.Op == Lookup {
		in.Table, words = &Table{Digest: words[last]}, words[:last]
	}
	if in.Op == NumOps || len(words) != 1+max(in.Op.Arity(), 1) {
		return fmt.Errorf("unknown instruction %.40q", text)
	}
	if in.Op == Const {
		in.Value, err = strconv.ParseFloat(words[1], 64)
		return err
	}
	for i, word := range words[1:] {
		if in.Args[i], err = strconv.Atoi(word); err != nil {
			return err
		}
	}
	return nil
}
