package kernels

import "github.com/hjlearn/hjlearn/internal/program"

// Op is one operation of a routine: a Batch, Product, ArgMax or Parallel.
type Op interface{ isOp() }

// Batch takes each of Rows rows through the stages. No row reads what another row of the
// same Batch writes, so a device may take the rows in any order and grouping.
type Batch struct {
	Rows   int
	Stages []Stage
}

// Product sets C to A·B, or adds A·B to it. C is not transposed and overlaps neither factor.
type Product struct {
	C, A, B    Matrix
	Accumulate bool
}

// ArgMax splits the Groups·Size numbers at In into consecutive groups, and stores at Out+g the
// index, counted from In, of the first largest number of group g. It takes NaN for -Inf.
type ArgMax struct {
	Out, In      Addr
	Groups, Size int
}

// Parallel holds lists of operations that may run at once, since none writes what another uses.
// They contain no Forward stage and no further Parallel.
type Parallel [][]Op

func (Batch) isOp()    {}
func (Product) isOp()  {}
func (ArgMax) isOp()   {}
func (Parallel) isOp() {}

// Stage is one part of a Batch: a Map, Forward, Backward or Loop.
type Stage interface{ isStage() }

// Map runs a program on each row. It reads all of In before it writes Out, so they may
// share columns. Out holds Column operands only.
type Map struct {
	Program *program.Program
	In, Out []Operand
}

// Forward evaluates a network (sweep 1) and, unless Slope is zero, its derivative in each
// feature (sweep 2). Its tables have the rows of the Batch.
type Forward struct {
	Network  Network
	Weights  Addr
	Features Table
	Output   Addr
	Slope    Table
}

// Backward follows the Batch's only Forward and adds to Gradient, laid out like the weights,
// the derivative in the weights of Σ over rows of (Alpha·output + Q·slope): sweeps 3 and 4.
// Q may be zero, and must be if the Forward has no Slope. A Batch has at most one Backward,
// and none inside a Loop; no stage between the two writes the Features.
type Backward struct {
	Gradient Addr
	Alpha    Addr
	Q        Table
}

// Loop repeats stages, none of which is a Loop. See Operand.Stride.
type Loop struct {
	Times  int
	Stages []Stage
}

func (Map) isStage()      {}
func (Forward) isStage()  {}
func (Backward) isStage() {}
func (Loop) isStage()     {}

// Source says where an operand's numbers come from.
type Source uint8

// The sources, with the number that each gives to row r of memory m.
const (
	Column    Source = iota // m[At + r + Stride·(the Loop's iteration, or 0)]
	Scalar                  // m[At]
	Gather                  // m[At + m[Index + r]]
	Uniform                 // Random(RandomKey(Module.Seed, m[At], Stream), r)
	RowNumber               // r
)

// Operand is an input or output of a Map.
type Operand struct {
	Source Source
	At     Addr
	Stride int // may be negative
	Index  Addr
	Stream uint32
}

// MaxCount is the largest index or counter that a float32 holds exactly.
const MaxCount = 1 << 24
