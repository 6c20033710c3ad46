package modelfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// Law is the value function of a minimize problem, with its feedback law.
type Law struct {
	Model  string      `json:"model"`            // riccati, polynomial or network
	Method string      `json:"method,omitempty"` // by which it was learned
	Chain  chain.Chain `json:"chain"`            // x → (value, gradient, u)
	chain.Weights
}

func matrixName(i int) string { return fmt.Sprint("matrix.", i) }

func (l *Law) addTensors(tensors map[string]tensor) {
	for i, m := range l.Matrices {
		tensors[matrixName(i)] = tensor{shape: []int{m.Rows, m.Columns}, doubles: m.Data}
	}
	if l.Network != (kernels.Network{}) {
		addLayers(tensors, l.Network, l.Layers)
	}
}

func (l *Law) takeTensors(tensors map[string]tensor) (err error) {
	for i := range l.Matrices {
		m, t := &l.Matrices[i], tensors[matrixName(i)]
		if !slices.Equal(t.shape, []int{m.Rows, m.Columns}) || min(m.Rows, m.Columns) < 1 || max(m.Rows, m.Columns) > maxInputs || len(t.doubles) != m.Rows*m.Columns {
			return errMisshapen(matrixName(i))
		}
		if m.Data = t.doubles; !system.Finite(m.Data) {
			return errors.New("a weight is not finite")
		}
	}
	if l.Network != (kernels.Network{}) {
		l.Layers, err = takeLayers(tensors, l.Network)
	}
	return err
}

func (l *Law) check(s *system.System) error {
	if err := l.Chain.Check(&l.Weights, len(s.States), 1+len(s.States)+len(s.Controls)); err != nil {
		return fmt.Errorf("the law: %w", err)
	}
	return nil
}
