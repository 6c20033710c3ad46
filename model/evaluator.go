package model

import (
	"fmt"
	"math"

	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/system"
)

// Answer is what a model says of one state and time.
type Answer struct {
	Value       float64
	Gradient    []float64 // of the value, in each state
	Control     []float64 // the best control
	Disturbance []float64 // the worst disturbance
	// InDomain is false outside the states and times that the model was trained for, and beyond a map or field.
	// The other fields are then extrapolated, and must not be trusted.
	InDomain bool
	// Certified is true for a state in the set of the model's Certificate, with the whole horizon to go.
	Certified bool
}

// blockRows is how many states are answered together.
const blockRows = chain.BlockRows

// engine computes one kind of model's value, gradient and inputs, a block of rows at a time.
type engine interface {
	start(times, states []float64)
	// finish stores the results of one of the block's rows.
	finish(results []float64, row int, t float64, x []float64)
}

// Evaluator holds the scratch space for evaluating a model. It does not allocate, and it is not
// safe for concurrent use: give each goroutine its own.
type Evaluator struct {
	model   *Model
	engine  engine
	time    [1]float64
	capped  [blockRows]float64
	results []float64
	extent  []float64 // registers
	answer  Answer
}

// NewEvaluator returns an Evaluator for the model.
func (m *Model) NewEvaluator() *Evaluator {
	s := m.file.System
	u := 1 + len(s.States)
	d := u + len(s.Controls)
	results := make([]float64, d+len(s.Disturbances))
	return &Evaluator{
		model: m, engine: m.newEngine(), results: results, extent: make([]float64, m.file.System.ExtentRegisters()),
		answer: Answer{Gradient: results[1:u:u], Control: results[u:d:d], Disturbance: results[d:]},
	}
}

// Evaluate answers for state x with time t to go, which a Minimize model ignores. The next call
// overwrites the Answer. A state or time that is not finite gives NaN throughout. It panics if x
// has the wrong length.
func (e *Evaluator) Evaluate(t float64, x []float64) *Answer {
	e.time[0] = t
	e.EvaluateAll(e.time[:], x, func(int, *Answer) {})
	return &e.answer
}

// EvaluateAll is Evaluate for many states, one after the other in states, and is faster.
// It calls use with each one's index and Answer, which is valid during that call only.
func (e *Evaluator) EvaluateAll(times, states []float64, use func(i int, answer *Answer)) {
	file := e.model.file
	n := len(file.System.States)
	if len(states) != n*len(times) {
		panic(fmt.Sprintf("model: got %d numbers for %d states of %d", len(states), len(times), n))
	}
	for first := 0; first < len(times); first += blockRows {
		end := min(first+blockRows, len(times))
		asked := e.withinHorizon(times[first:end])
		e.engine.start(asked, states[first*n:end*n])
		for i := first; i < end; i++ {
			t, x := asked[i-first], states[i*n:][:n]
			if file.Law != nil {
				t = 0
			}
			e.engine.finish(e.results, i-first, t, x)
			if !finite(t) || !finite(x...) { // clamps could have turned that into a plausible value
				fillNaN(e.results)
			}
			e.answer.Value, e.answer.InDomain = e.results[0], 0 <= t && t <= file.Covered && file.System.Contains(x) && file.System.OnMaps(e.extent, t, x)
			e.answer.Certified = e.answer.InDomain && e.model.certifies(times[i], e.answer.Value)
			use(i, &e.answer)
		}
	}
}

// withinHorizon returns the times at which to ask: a value that has settled is the same at all later ones.
func (e *Evaluator) withinHorizon(times []float64) []float64 {
	if !e.model.file.Settled() {
		return times
	}
	for i, t := range times {
		e.capped[i] = min(t, e.model.Horizon())
	}
	return e.capped[:len(times)]
}

func finite(numbers ...float64) bool { return system.Finite(numbers) }

func fillNaN(numbers []float64) {
	for i := range numbers {
		numbers[i] = math.NaN()
	}
}
