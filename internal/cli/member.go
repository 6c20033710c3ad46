package cli

import (
	"slices"

	"github.com/hjlearn/hjlearn/internal/system"
)

// memberOf returns the values at which one problem fixes all the parameters that a family has ranges for.
// It returns nil unless that, and nothing else, tells their states apart.
func memberOf(family, one *system.System) (values []float64) {
	shared := len(family.States) - len(family.Defaults())
	if family.Kind != one.Kind || !slices.Equal(family.StateNames()[:shared], one.StateNames()) {
		return nil
	}
	for _, state := range family.States[shared:] {
		i := slices.IndexFunc(one.Params, func(p system.Param) bool { return p.Name == state.Name })
		if i < 0 {
			return nil
		}
		values = append(values, one.Params[i].Value)
	}
	return values
}

// againstMember scores a family's model where its parameters have the values of another model's.
func (s *scoring) againstMember(member loadedModel, values []float64) error {
	notef(s.cmd, "Note: the reference is for the parameters %v, so only those are scored.", member.file.System.Params)
	noteOtherProblem(s.cmd, s.model.file.System, member.file.System)
	shared := len(member.States())
	return s.sample(func(r *references) error {
		theirs := references{times: r.times}
		for x := range slices.Chunk(r.states, shared+len(values)) {
			copy(x[shared:], values)
			theirs.states = append(theirs.states, x[:shared]...)
		}
		err := s.consult(member, &theirs)
		r.values, r.outside = theirs.values, theirs.outside
		return err
	})
}
