package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
)

// describe returns what someone who has only the exported file must know of the model.
// The lines hold text from the problem file.
func describe(file *modelfile.File) []string {
	s := file.System
	lines := []string{fmt.Sprintf("%s: a model of kind %s, exported by hjlearn.", s.Name, s.Kind)}
	linef := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if s.Doc != "" {
		lines = append(lines, strings.Split(s.Doc, "\n")...)
	}
	for _, p := range s.Params {
		if !slices.Contains(s.StateNames(), p.Name) {
			linef("parameter %s = %g", p.Name, p.Value)
		}
	}
	for i, state := range s.States {
		if domain := state.Domain(); state.Periodic {
			linef("state %d: %s, an angle", i, state.Name)
		} else {
			linef("state %d: %s, from %g to %g", i, state.Name, domain.Lo, domain.Hi)
		}
	}
	for _, data := range s.Maps {
		for _, a := range data.Axes {
			linef("%s covers %s from %g to %g; beyond that, do not trust the values", data.File, a.Name, a.From, a.To)
		}
	}
	for i, name := range s.Controls {
		linef("control %d: %s", i, name)
	}
	for i, name := range s.Disturbances {
		linef("disturbance %d: %s", i, name)
	}
	if s.Kind == system.Forward {
		linef("t is the time since the start, from 0 to %g.", file.Covered)
	} else if s.Kind != system.Minimize {
		linef("t is the time-to-go, from 0 to %g.", file.Covered)
	}
	if file.Settled() {
		linef("The value has settled, and is the same at all later times.")
	}
	if c := file.Certificate; c != nil {
		relation := ">"
		if s.Kind.Sign() < 0 {
			relation = "<"
		}
		linef("Certified where value %s %g at t = %g, with the control renewed every %g:", relation, s.Kind.Sign()*c.Level, s.Horizon, c.Step)
		linef("with confidence 1 - %g, at most the share %g of those states fail.", c.Beta, c.Epsilon)
	}
	if !file.Finished() {
		linef("WARNING: its training did not finish.")
	}
	for _, fault := range file.Faults {
		linef("WARNING: this model is POOR: %s.", fault)
	}
	return lines
}
