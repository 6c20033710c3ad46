package simd

import (
	"unsafe"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/kernels"
)

// stripBytes is the length of the accumulator: half of AVX2's registers.
const stripBytes = 256

// Strip returns how many numbers Interpret takes at a time.
func Strip[T kernels.Number]() int { return stripBytes / int(unsafe.Sizeof(T(0))) }

// Opcode says what an Instruction makes of the accumulator x and the operands a and b.
type Opcode int32

// The opcodes, which simdgen lists in the same order. Products may be fused with their sums.
const (
	AddProduct Opcode = 2 * iota // x + a·b
	Mul                          // x·b
	Add                          // x + b
	Sub                          // x - b
	SubProduct                   // x - a·b
	ProductSub                   // a·b - x
	MulAdd                       // x·a + b
	ScaleAdd                     // x·b + a
	SubFrom                      // b - x
	Load                         // b
	Div                          // x/b
	DivInto                      // b/x
	Min                          // of x and b, as package program has it, and so the rest
	Max
	Less
	LessEqual
	Equal
	Where // x != 0 ? a : b
	Neg
	Abs
	Sqrt
	Floor

	// ScalarB is added to an opcode whose b is one of the scalars.
	ScalarB Opcode = 1
)

// Plain gives the opcode that applies an operation to x, or to x and b.
var Plain = map[program.Op]Opcode{
	program.Add: Add, program.Sub: Sub, program.Mul: Mul, program.Div: Div, program.Min: Min, program.Max: Max,
	program.Less: Less, program.LessEqual: LessEqual, program.Equal: Equal,
	program.Neg: Neg, program.Abs: Abs, program.Sqrt: Sqrt, program.Floor: Floor,
}

// None is the From or To of an Instruction that leaves out its load or its store.
const None = -1

// Instruction loads the accumulator from row From of a matrix, applies Op with the rows A and B,
// and stores the accumulator in row To. Operands that Op does not use are 0.
type Instruction struct {
	Op             Opcode
	From, A, B, To int32
}

type interpreter[T kernels.Number] func(code *int32, length int, file, scalars *T, stride, strips int)

// Interpret runs code on the first n columns of file, rounded up to whole strips.
// It does not check that the rows and scalars that the code names exist.
func (k *Kernels[T]) Interpret(code []Instruction, file Matrix[T], scalars []T, n int) {
	strips := (n + Strip[T]() - 1) / Strip[T]()
	k.interpret((*int32)(&code[0].Op), len(code), &file.Data[0], unsafe.SliceData(scalars), file.Stride, strips)
}

func interpretPortably[T kernels.Number](code *int32, length int, file, scalars *T, stride, strips int) {
	var accumulator, repeated [stripBytes / 4]T
	x := accumulator[:Strip[T]()]
	for strip := range strips {
		row := func(i int32) []T { return unsafe.Slice(advance(file, int(i)*stride+strip*len(x)), len(x)) }
		for _, in := range unsafe.Slice((*Instruction)(unsafe.Pointer(code)), length) {
			if in.From != None {
				copy(x, row(in.From))
			}
			b := repeated[:len(x)]
			if in.Op&ScalarB == 0 {
				b = row(in.B)
			} else {
				scalar := *advance(scalars, int(in.B))
				for i := range b {
					b[i] = scalar
				}
			}
			execute(in.Op&^ScalarB, x, row(in.A), b)
			if in.To != None {
				copy(row(in.To), x)
			}
		}
	}
}

// meanings is the inverse of Plain.
var meanings = func() (ops [Floor + 1]program.Op) {
	for op, code := range Plain {
		ops[code] = op
	}
	return ops
}()

func execute[T kernels.Number](op Opcode, x, a, b []T) {
	a, b = a[:len(x)], b[:len(x)]
	each := func(f func(x, a, b T) T) {
		for i := range x {
			x[i] = f(x[i], a[i], b[i])
		}
	}
	switch op {
	case AddProduct:
		each(func(x, a, b T) T { return x + a*b })
	case Mul:
		each(func(x, _, b T) T { return x * b })
	case Add:
		each(func(x, _, b T) T { return x + b })
	case SubProduct:
		each(func(x, a, b T) T { return x - a*b })
	case ProductSub:
		each(func(x, a, b T) T { return a*b - x })
	case MulAdd:
		each(func(x, a, b T) T { return x*a + b })
	case ScaleAdd:
		each(func(x, a, b T) T { return x*b + a })
	case Sub:
		each(func(x, _, b T) T { return x - b })
	case SubFrom:
		each(func(x, _, b T) T { return b - x })
	case Load:
		copy(x, b)
	case DivInto:
		each(func(x, _, b T) T { return b / x })
	case Where:
		each(func(x, a, b T) T { return T(program.Where.Apply(float64(x), float64(a), float64(b))) })
	default:
		each(func(x, _, b T) T { return T(meanings[op].Apply(float64(x), float64(b), 0)) })
	}
}
