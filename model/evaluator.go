package model

import (
	"fmt"
	"math"

	"github.com/hjlearn/hjlearn/kernels/cpu"
	"github.com/hjlearn/hjlearn/kernels/cpu/simd"
)

// Answer is what a model says of one state and time.
type Answer struct {
	Value       float64
	Gradient    []float64 // of the value, in each state
	Control     []float64 // the best control
	Disturbance []float64 // the worst disturbance
	// InDomain is false outside the states and times that the model was trained for.
	// The other fields are then extrapolated, and must not be trusted.
	InDomain bool
}

// blockRows is how many states go through the network together.
const blockRows = 48

// Evaluator holds the scratch space for evaluating a model. It does not allocate, and it is not
// safe for concurrent use: give each goroutine its own.
type Evaluator struct {
	model                   *Model
	sweeper                 *cpu.Sweeper[float32]
	features, output, slope []float32
	registers, results      []float64
	answer                  Answer
}

// NewEvaluator returns an Evaluator for the model.
func (m *Model) NewEvaluator() *Evaluator {
	net, s := &m.file.Network, m.file.System
	results := make([]float64, max(net.Inputs, len(net.Readout.Outputs)))
	u := 1 + len(s.States)
	d := u + len(s.Controls)
	end := d + len(s.Disturbances)
	return &Evaluator{
		model:     m,
		sweeper:   cpu.NewSweeper[float32](net.Network, blockRows),
		features:  make([]float32, blockRows*net.Inputs),
		output:    make([]float32, blockRows),
		slope:     make([]float32, blockRows*net.Inputs),
		registers: make([]float64, max(net.Features.Registers(), net.Readout.Registers())),
		results:   results,
		answer:    Answer{Gradient: results[1:u:u], Control: results[u:d:d], Disturbance: results[d:end:end]},
	}
}

// Evaluate answers for state x with time t to go. The next call overwrites the Answer.
// A state or time that is not finite gives NaN throughout. It panics if x has the wrong length.
func (e *Evaluator) Evaluate(t float64, x []float64) *Answer {
	e.EvaluateAll([]float64{t}, x, func(int, *Answer) {})
	return &e.answer
}

// EvaluateAll is Evaluate for many states, one after the other in states, and is faster.
// It calls use with each one's index and Answer, which is valid during that call only.
func (e *Evaluator) EvaluateAll(times, states []float64, use func(i int, answer *Answer)) {
	file := e.model.file
	net, n := &file.Network, len(file.System.States)
	if len(states) != n*len(times) {
		panic(fmt.Sprintf("model: got %d numbers for %d states of %d", len(states), len(times), n))
	}
	load := func(i int) {
		e.registers[0] = times[i]
		copy(e.registers[1:], states[i*n:][:n])
		file.System.Wrap(e.registers[1:])
	}
	for first := 0; first < len(times); first += blockRows {
		rows := min(blockRows, len(times)-first)
		for row := range rows {
			load(first + row)
			net.Features.Run(e.results, e.registers)
			for j, feature := range e.results[:net.Inputs] {
				e.features[row*net.Inputs+j] = float32(feature)
			}
		}
		e.sweeper.Forward(e.model.weights, e.output[:rows],
			simd.View[float32]{Data: e.slope, Row: net.Inputs, Column: 1}, simd.View[float32]{Data: e.features, Row: net.Inputs, Column: 1})
		for row := range rows {
			load(first + row)
			e.readOut(row)
			use(first+row, &e.answer)
		}
	}
}

// readOut finishes the answer for the time and state in the registers.
func (e *Evaluator) readOut(row int) {
	file := e.model.file
	net, n := &file.Network, len(file.System.States)
	t, x, output := e.registers[0], e.registers[1:1+n], float64(e.output[row])
	e.registers[1+n] = output
	for j, slope := range e.slope[row*net.Inputs:][:net.Inputs] {
		e.registers[2+n+j] = float64(slope)
	}
	net.Readout.Run(e.results, e.registers)
	// Clamps in the readout could turn a NaN into a plausible value.
	poison := 0*t + 0*output
	for _, coordinate := range x {
		poison += 0 * coordinate
	}
	if math.IsNaN(poison) {
		for i := range e.results {
			e.results[i] = poison
		}
	}
	e.answer.Value = e.results[0]
	e.answer.InDomain = 0 <= t && t <= file.Covered && file.System.Contains(x)
}
