package reach

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

// Streams of random numbers on the host. Training's samples are drawn on the device.
const (
	weightStream = iota
	verdictStream
	tuningStream
	aimStream
)

const (
	verdictRefinement = 2
	verdictPass       = 512 // starts at a time
	verdictStarts     = 4096
)

// examiner rolls a model out from fresh starts.
type examiner struct {
	*Simulator
	scales  Scales
	seed    uint64
	horizon float64       // of the rollouts
	built   time.Duration // how long it took to make the Simulator
	// deepest are states in the failure set or target, or the nearest to it that were found.
	// There are none unless the problem has a disturbance.
	deepest [][]float64
}

func newExaminer(device kernels.Device, file *modelfile.File, scales Scales, seed uint64) (*examiner, error) {
	return sizedExaminer(device, file, scales, seed, verdictPass, verdictRefinement*scales.Steps)
}

// sizedExaminer takes up to the given number of starts in a pass.
func sizedExaminer(device kernels.Device, file *modelfile.File, scales Scales, seed uint64, starts, steps int) (*examiner, error) {
	game, began := file.System.Game(), time.Now()
	s, err := newSimulator(device, file, passSize(starts, file.Network.Len(), steps), steps, opponent{homing: game})
	if err != nil {
		return nil, err
	}
	e := &examiner{Simulator: s, scales: scales, seed: seed, horizon: file.System.Horizon, built: time.Since(began)}
	if game {
		e.findDeepest()
	}
	return e, nil
}

// passSize gives wide networks and long paths smaller passes, as one pass is the least that is run.
func passSize(starts, weights, steps int) int {
	const rolloutWork = 2e9 / verdictPass
	return min(starts, max(128, starts*rolloutWork/(weights*steps)/128*128))
}

// sample returns uniform states, one after the other.
func (e *examiner) sample(random *rand.Rand, count int) []float64 {
	states := make([]float64, count*len(e.system.States))
	for x := range slices.Chunk(states, len(e.system.States)) {
		e.system.Sample(x, random.Float64)
	}
	return states
}

func (e *examiner) findDeepest() {
	const most = 256
	type probe struct {
		x     []float64
		value float64
	}
	var probes []probe
	for x := range slices.Chunk(e.sample(rand.New(rand.NewPCG(e.seed, aimStream)), valueProbes), len(e.system.States)) {
		probes = append(probes, probe{x, max(initialValue(e.system, someTime(e.system, len(probes)), x), 0)})
	}
	slices.SortStableFunc(probes, func(a, b probe) int { return cmp.Compare(a.value, b.value) })
	for i, p := range probes[:most] {
		if i == 0 || p.value == 0 {
			e.deepest = append(e.deepest, p.x)
		}
	}
}

// nearest returns the deepest state that is closest to x.
func (e *examiner) nearest(x []float64) []float64 {
	best, least := e.deepest[0], math.Inf(1)
	for _, y := range e.deepest {
		distance := 0.0
		for i := 0; i < len(x) && distance < least; i++ {
			gap := (x[i] - y[i]) / e.system.States[i].Radius()
			distance += gap * gap
		}
		if distance < least {
			best, least = y, distance
		}
	}
	return best
}

// examine returns the outcomes of some passes. The same stream gives the same starts.
func (e *examiner) examine(ctx context.Context, weights []float32, passes int, stream uint64) (outcomes []Outcome, err error) {
	if err := e.machine.Write(e.weights, weights); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(e.seed, stream))
	for range passes {
		part, err := e.play(e.sample(random, e.paths.count))
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		outcomes = append(outcomes, part...)
	}
	return outcomes, nil
}

// play rolls out one pass. In a game each start gets the worse of two costs: against the model's
// own disturbance, and against one that homes in, since a model that overlooks a danger also has
// a disturbance that overlooks it.
func (e *examiner) play(starts []float64) ([]Outcome, error) {
	times := slices.Repeat([]float64{e.horizon}, len(starts)/len(e.system.States))
	if e.deepest == nil {
		return e.pass(times, starts)
	}
	if err := e.write(e.aims, nil, nil); err != nil {
		return nil, err
	}
	outcomes, err := e.pass(times, starts)
	if err != nil {
		return nil, err
	}
	var aims []float64
	for x := range slices.Chunk(starts, len(e.system.States)) {
		aims = append(aims, e.nearest(x)...)
	}
	if err := e.write(e.aims, slices.Repeat([]float64{1}, len(times)), aims); err != nil {
		return nil, err
	}
	others, err := e.pass(times, starts)
	e.keepWorse(outcomes, others)
	return outcomes, err
}

// keepWorse gives each outcome the other's cost, if that is worse for the control.
func (e *examiner) keepWorse(outcomes, others []Outcome) {
	for i, other := range others {
		sign := e.system.Kind.Sign()
		outcomes[i].Cost = sign * math.Min(sign*outcomes[i].Cost, sign*other.Cost)
	}
}

// examination is what follows training.
type examination struct {
	verdictPasses, judgedStarts int
	reserve                     time.Duration // to keep back from a budget
}

// afford keeps the examination to a small share of the run.
func (e *examiner) afford(run *Run) (exam examination, err error) {
	const share = 0.05
	r := run.Recipe
	work := max(3e10, share*training.Size{Width: r.Width, Depth: r.Depth, Batch: r.Batch}.Work()*float64(r.Steps))
	passes, pass := work/(2*float64(e.net.Len()*e.paths.count*e.paths.steps)), time.Duration(0)
	if r.Budget > 0 {
		began := time.Now()
		if _, err := e.examine(context.Background(), make([]float32, e.net.Len()), 1, verdictStream); err != nil {
			return exam, err
		}
		pass = time.Since(began)
		passes = share * float64(r.Budget) / float64(pass)
	}
	passes = min(passes, math.Ceil(verdictStarts/float64(e.paths.count)))
	exam.verdictPasses = max(1, int(passes))
	needed := pass*time.Duration(exam.verdictPasses) + e.settlingTime(pass)
	if r.Tune {
		const simulators = 7                                                // six of the judge's, and one for a model that stays as it was
		cost := judgingCost(run.untuned, run.File) / float64(e.paths.count) // of a start, in passes
		exam.judgedStarts = max(fewestJudged, int(judgingFactor*passes/cost))
		needed += time.Duration(float64(pass)*cost*float64(exam.judgedStarts)) + simulators*e.built
	}
	// The margins are for a busy machine, for writing the model and for the process's start and exit.
	exam.reserve = needed*5/4 + r.Budget/200 + 60*time.Millisecond
	return exam, nil
}
