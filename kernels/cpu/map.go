package cpu

import (
	"fmt"
	"math"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// mapCode is a program compiled for given slots.
type mapCode[T kernels.Number] struct {
	segments []segment
	scalars  [][]T // by worker: the Scalar inputs, then the constants
	slots    int
}

// segment is a run of instructions, and then a call unless function is zero.
type segment struct {
	code       []simd.Instruction
	function   program.Op
	table      *program.Table // of a Lookup
	x, y, a, b int            // slots
}

// placedProgram identifies a mapCode.
type placedProgram struct {
	*program.Program
	slots string
}

// mapStage works on fixed columns in place. It copies other operands through slots of their own,
// except for Scalars.
func (p *batchPlan[T]) mapStage(stage kernels.Map) func(*block[T]) {
	var scalars []kernels.Operand
	next := len(p.columns)
	place := func(operands []kernels.Operand) (slots []int, moving []transfer) {
		for _, o := range operands {
			switch {
			case fixed(o):
				slots = append(slots, p.columns[o.At])
			case o.Source == kernels.Scalar:
				slots, scalars = append(slots, noSlot), append(scalars, o)
			default:
				slots, moving = append(slots, next), append(moving, transfer{o, next})
				next++
			}
		}
		return slots, moving
	}
	in, loads := place(stage.In)
	out, stores := place(stage.Out)
	key := placedProgram{stage.Program, fmt.Sprint(in, out, next)}
	if p.maps[key] == nil {
		p.maps[key] = compileMap[T](stage.Program, in, out, next, p.pool.workers, fusing)
	}
	code := p.maps[key]
	p.slots = max(p.slots, code.slots)
	m := p.machine
	return func(b *block[T]) {
		own := code.scalars[b.worker]
		for i := range scalars {
			own[i] = m.memory[scalars[i].At.Plus(scalars[i].Stride*b.iteration)]
		}
		m.load(loads, b)
		for i := range code.segments {
			s := &code.segments[i]
			if len(s.code) > 0 {
				m.kernels.Interpret(s.code, b.file, own, b.rows)
			}
			if s.table != nil {
				lookUp(b.column(s.x), s.table, b.column(s.a), b.column(s.b))
			} else if s.function != 0 {
				m.kernels.Call(s.function, b.column(s.x), b.column(s.y), b.column(s.a), b.column(s.b))
			}
		}
		m.store(stores, b)
	}
}

func lookUp[T kernels.Number](dst []T, table *program.Table, rows, columns []T) {
	for i := range dst {
		dst[i] = T(table.At(float64(rows[i]), float64(columns[i])))
	}
}

// compileMap takes the slots of a program's inputs, with noSlot for a Scalar, and of its outputs.
// The slots from first on are free.
func compileMap[T kernels.Number](p *program.Program, in, out []int, first, workers int, fuse bool) *mapCode[T] {
	var scalars []T
	newScalar := func(x float64) *value {
		scalars = append(scalars, T(x))
		return &value{scalar: true, placed: true, place: len(scalars) - 1}
	}
	values, inputs, constants := make([]*value, p.Registers()), map[int]*value{}, map[uint64]*value{}
	for r, slot := range in {
		if slot == noSlot {
			values[r] = newScalar(0)
			continue
		}
		if inputs[slot] == nil {
			inputs[slot] = &value{placed: true, place: slot}
		}
		values[r] = inputs[slot]
	}
	for i, instruction := range p.Code {
		if bits := math.Float64bits(instruction.Value); instruction.Op == program.Const {
			if constants[bits] == nil {
				constants[bits] = newScalar(instruction.Value)
			}
			values[p.Inputs+i] = constants[bits]
		}
	}
	steps := translate(p, values, fuse)
	results := make([]result, len(out))
	for i, slot := range out {
		results[i] = result{values[p.Outputs[i]], slot}
	}
	steps, slots := allocate(steps, inputs, results, first)
	code := &mapCode[T]{segments: assemble(steps), slots: slots}
	for range workers {
		code.scalars = append(code.scalars, append(simd.Alloc[T](len(scalars))[:0], scalars...))
	}
	return code
}

// assemble encodes steps whose values have their places.
func assemble(steps []step) []segment {
	place := func(v *value, otherwise int) int {
		if v == nil || !v.placed {
			return otherwise
		}
		return v.place
	}
	segments := []segment{{}}
	for _, s := range steps {
		last := &segments[len(segments)-1]
		a, b, to := place(s.a, 0), place(s.b, 0), place(s.to, simd.None)
		if s.function != 0 {
			*last = segment{last.code, s.function, s.table, to, place(s.cosine, to), a, b}
			segments = append(segments, segment{})
			continue
		}
		if s.b != nil && s.b.scalar {
			s.op += simd.ScalarB
		}
		last.code = append(last.code, simd.Instruction{Op: s.op, From: int32(place(s.from, simd.None)), A: int32(a), B: int32(b), To: int32(to)})
	}
	return segments
}
