package program

import "math"

// Op is a scalar operation. Every back end gives it the meaning that Apply does.
type Op uint8

// The operations. Comparisons give 1 or 0.
const (
	Const Op = iota
	Add
	Sub
	Mul
	Div
	Neg
	Abs
	Sqrt
	Floor
	Sin
	Cos
	Exp
	Log
	Tanh
	Atan2
	Pow
	Min // a < b ? a : b, so min(NaN, b) is b
	Max // a > b ? a : b
	Less
	LessEqual
	Equal
	Where  // a != 0 ? b : c
	Lookup // Table.At(a, b), whose derivative is 0

	NumOps
)

// The names are part of the model file format.
var ops = [NumOps]struct {
	name  string
	arity int
}{
	Const: {"const", 0}, Add: {"add", 2}, Sub: {"sub", 2}, Mul: {"mul", 2}, Div: {"div", 2},
	Neg: {"neg", 1}, Abs: {"abs", 1}, Sqrt: {"sqrt", 1}, Floor: {"floor", 1},
	Sin: {"sin", 1}, Cos: {"cos", 1}, Exp: {"exp", 1}, Log: {"log", 1}, Tanh: {"tanh", 1},
	Atan2: {"atan2", 2}, Pow: {"pow", 2}, Min: {"min", 2}, Max: {"max", 2},
	Less: {"less", 2}, LessEqual: {"less_equal", 2}, Equal: {"equal", 2}, Where: {"where", 3},
	Lookup: {"lookup", 2},
}

func (op Op) String() string { return ops[op].name }

// Arity returns the number of operands.
func (op Op) Arity() int { return ops[op].arity }

// Apply computes the operation, ignoring operands beyond its arity. It panics for Const and
// Lookup, which need their Instruction.
func (op Op) Apply(a, b, c float64) float64 {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div:
		return a / b
	case Neg:
		return -a
	case Abs:
		return math.Abs(a)
	case Sqrt:
		return math.Sqrt(a)
	case Floor:
		return math.Floor(a)
	case Sin:
		return math.Sin(a)
	case Cos:
		return math.Cos(a)
	case Exp:
		return math.Exp(a)
	case Log:
		return math.Log(a)
	case Tanh:
		return math.Tanh(a)
	case Atan2:
		return math.Atan2(a, b)
	case Pow:
		return math.Pow(a, b)
	case Min:
		return choose(a < b, a, b)
	case Max:
		return choose(a > b, a, b)
	case Less:
		return choose(a < b, 1, 0)
	case LessEqual:
		return choose(a <= b, 1, 0)
	case Equal:
		return choose(a == b, 1, 0)
	case Where:
		return choose(a != 0, b, c)
	}
	panic("program: cannot apply " + op.String())
}

func choose(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}
