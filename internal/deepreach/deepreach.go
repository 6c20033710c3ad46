// Package deepreach makes a model of a checkpoint of DeepReach (Bansal and Tomlin, arXiv:2011.02082).
//
// A checkpoint records neither its problem nor its scaling, so the package tries upstream's usual
// settings and keeps those under which the network best solves the problem.
package deepreach

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/pth"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// Reading is a checkpoint under some settings.
type Reading struct {
	File *modelfile.File `json:"-"`
	Settings
	Misfit reach.Misfit `json:"misfit"`
}

// A network beyond these does not fit the problem.
const (
	maxBoundary = 0.07 // about 0.02 for upstream's problems on a unit box
	maxResidual = 0.5
)

// DoubtfulResidual is more than even a poor network has on its own problem, as a rule.
const DoubtfulResidual = 0.2

// Import returns the best reading of a state dictionary. It refuses one whose value does not start
// from the problem's. One that does not solve the equation is refused too, unless its form was
// chosen: it is then marked as poor.
func Import(device kernels.Device, tensors map[string]pth.Tensor, s *system.System, choices Choices) (*Reading, error) {
	if s.Endless {
		return nil, errors.New("the problem has horizon = inf; give it the horizon that the network was trained for")
	}
	if s.Kind == system.Minimize {
		return nil, errors.New("a DeepReach network is for an avoid or reach problem, and the goal of this one is minimize")
	}
	if err := choices.check(); err != nil {
		return nil, err
	}
	shape, weights, err := network(tensors)
	if err != nil {
		return nil, err
	}
	candidates, err := choices.candidates(s, shape.Inputs)
	if err != nil {
		return nil, err
	}
	var fitting []*Reading
	nearest := math.Inf(1) // of the boundaries that say something, as the exact form's does not
	for _, settings := range candidates {
		r := &Reading{File: reach.Adopt(s, shape, weights, settings.form(s, shape.Inputs)), Settings: settings}
		r.File.Origin = "DeepReach"
		if r.Misfit, err = reach.MeasureMisfit(device, r.File); err != nil {
			return nil, err
		}
		if r.Misfit.Boundary <= maxBoundary && !math.IsNaN(r.Misfit.Residual-r.Misfit.Residual) {
			fitting = append(fitting, r)
		}
		if settings.Form != Exact {
			nearest = min(nearest, r.Misfit.Boundary)
		}
	}
	slices.SortStableFunc(fitting, func(a, b *Reading) int { return cmp.Compare(a.Misfit.Residual, b.Misfit.Residual) })
	const remedy = "check the problem, its parameters and ranges, or give --form, --value-scale, --value-mean and --angle-scale"
	switch {
	case len(fitting) > 0 && fitting[0].Misfit.Residual <= maxResidual:
		return fitting[0], nil
	case len(fitting) > 0 && choices.Form != "":
		fitting[0].File.Faults = []string{unsolved(fitting[0])}
		return fitting[0], nil
	case len(fitting) > 0 && nearest <= maxBoundary:
		return nil, fmt.Errorf("it does not fit %s: its V at t = 0 is ℓ, but %s; %s", s.Name, unsolved(fitting[0]), remedy)
	}
	return nil, fmt.Errorf("it does not fit %s: its V at t = 0 is not ℓ, the problem's set (at best they differ by %.0f %% of ℓ's spread, and %.0f %% is allowed); %s",
		s.Name, 100*nearest, 100*maxBoundary, remedy)
}

func unsolved(r *Reading) string {
	return fmt.Sprintf("it does not solve the problem's equation (its residual is %.0f %% of an untrained model's)", 100*r.Misfit.Residual)
}
