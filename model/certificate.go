package model

import (
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
)

// Certificate says that, with confidence 1 - Beta, at most the share Epsilon of the states that score
// above Level fail within the Horizon, under the model's control renewed every Step, and in a game
// against the Opponents. A state's score is its value at the horizon, negated for Reach.
// It says nothing of any one state: see docs/certificates.md.
type Certificate = modelfile.Certificate

// Certificate returns what `hjlearn certify` showed of this very model, if anything.
func (m *Model) Certificate() (_ Certificate, ok bool) {
	if m.file.Certificate == nil {
		return Certificate{}, false
	}
	c := *m.file.Certificate
	c.Opponents = slices.Clone(c.Opponents)
	return c, true
}

func (m *Model) certifies(t, value float64) bool {
	c := m.file.Certificate
	return c != nil && t == m.Horizon() && m.Kind().Sign()*value > c.Level
}
