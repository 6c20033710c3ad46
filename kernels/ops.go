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

// Stage is one part of a Batch: a Map, Forward, Backward, Linear, Outer or Loop.
type Stage interface{ isStage() }

// Map runs a program on each row. It reads all of In before it writes Out, so they may
// share columns. Out holds Column operands only. A device may fuse a product with a sum.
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

// Backward follows the latest Forward before it in its list of stages. It adds to Gradient, laid
// out like the weights, the derivative in the weights of Σ over rows of (Alpha·output + Q·slope):
// sweeps 3 and 4. Unless Pull is zero, it receives each row's derivative of the same in each feature.
// Q may be zero, and must be if the Forward has no Slope.
//
// Only Map, Linear, Outer and Backward stages lie between the two, and none of them writes the
// Features. All Backwards of a Batch have one network and one Gradient, which the Batch does not read.
type Backward struct {
	Gradient Addr
	Alpha    Addr
	Q        Table
	Pull     Table
}

// HasQ reports whether the slope takes part.
func (b Backward) HasQ() bool { return b.Q.At != 0 }

// Linear sets each row of Out to that row of In times Weights. The tables have the rows of the
// Batch and do not overlap, and the Batch does not write the Weights.
type Linear struct {
	Out, In Table
	Weights Matrix
}

// Outer adds AᵀB, a sum over the rows, to Sum, which is not transposed. The tables have the rows
// of the Batch. Several stages of a Batch may have the same Sum, and nothing else in it uses that memory.
type Outer struct {
	Sum  Matrix
	A, B Table
}

// Loop repeats stages, none of which is a Loop. See Operand.Stride.
type Loop struct {
	Times  int
	Stages []Stage
}

func (Map) isStage()      {}
func (Forward) isStage()  {}
func (Backward) isStage() {}
func (Linear) isStage()   {}
func (Outer) isStage()    {}
func (Loop) isStage()     {}

// BackwardsOf returns the Backwards after stages[0] and before the next Forward.
func BackwardsOf(stages []Stage) (backwards []Backward) {
	for _, stage := range stages[1:] {
		switch stage := stage.(type) {
		case Forward:
			return backwards
		case Backward:
			backwards = append(backwards, stage)
		}
	}
	return backwards
}

// Source says where an operand's numbers come from.
type Source uint8

// The sources, with the number that each gives to row r of memory m.
const (
	Column    Source = iota // m[At + r + Stride·(the Loop's iteration, or 0)]
	Scalar                  // m[At + Stride·(the Loop's iteration, or 0)]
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
