package reach

import (
	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/kernels"
)

// beside places another model of the same system in the learner's module. It is loaded with the learner.
func (l *learner) beside(file *modelfile.File) *learner {
	guest := &learner{Module: l.Module, system: l.system, net: &file.Network, weights: l.Alloc(file.Network.Len())}
	l.guests = append(l.guests, guest)
	return guest
}

// consult returns the model's readout at the times and states in some columns, and the stages that must
// come before the one that uses it. Without the slope, only its value may be used.
func (l *learner) consult(s *graph.Stage, rows int, columns []kernels.Operand, slope bool) (before []kernels.Stage, answer []expr) {
	forward, prepare := l.forward(rows, slope), graph.NewStage()
	t, x := l.recall(prepare, columns)
	prepare.WriteAll(forward.Features.Operands(), prepare.Call(l.net.Features, []expr{t}, x)...)

	slopes := s.Vars(l.net.Inputs)
	if slope {
		slopes = s.ReadAll(forward.Slope.Operands())
	}
	t, x = l.recall(s, columns)
	return []kernels.Stage{prepare.Map(), forward}, s.Call(l.net.Readout, []expr{t}, x, []expr{s.Column(forward.Output)}, slopes)
}
