package optimize

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/kernels"
)

// basis is one side of a layer's preconditioner.
type basis struct {
	gram             kernels.Matrix
	snapshot         kernels.Matrix // the gram whose eigenvectors come next; kept for checkpoints
	vectors, inverse kernels.Matrix // Q, with an eigenvector in each column, and Qᵀ
	turn             kernels.Matrix
	next             chan []float32 // the snapshot's Qᵀ
}

func (o *Optimizer) newBasis(m *kernels.Module, name string, n int) *basis {
	b := &basis{
		gram: o.keep(m, name+".gram", n, n), snapshot: o.keep(m, name+".snapshot", n, n),
		vectors: o.keep(m, name+".vectors", n, n), inverse: o.keep(m, name+".inverse", n, n),
		turn: m.Matrix(n, n),
	}
	o.bases = append(o.bases, b)
	return b
}

// Start prepares a machine whose State is zero.
func (o *Optimizer) Start(m kernels.Machine) error {
	for _, b := range o.bases {
		q := identity(b.gram.Rows)
		if err := errors.Join(m.Write(b.vectors.At, q), m.Write(b.inverse.At, q)); err != nil {
			return err
		}
	}
	return nil
}

// Refresh installs the eigenbases that the previous call asked for, and starts on the next ones,
// which the host computes while training goes on. As they take effect at a fixed step, results
// do not depend on timing. Call it every Interval steps.
func (o *Optimizer) Refresh(m kernels.Machine) error {
	inverses := make([][]float32, len(o.bases))
	for _, b := range o.bases {
		if b.next == nil { // the run has just started or resumed
			snapshot, err := kernels.Fetch(m, b.snapshot.At, b.snapshot.Len())
			if err != nil {
				return err
			}
			b.factor(snapshot)
		}
	}
	for i, b := range o.bases {
		inverses[i] = <-b.next
		if err := m.Write(b.vectors.At, transpose(inverses[i], b.gram.Rows)); err != nil {
			return err
		}
	}
	if err := m.Run(o.rebase, 1); err != nil {
		return err
	}
	decay := float32(math.Pow(o.method.Beta2, float64(o.method.Interval)))
	for i, b := range o.bases {
		gram, err := kernels.Fetch(m, b.gram.At, b.gram.Len())
		if err != nil {
			return err
		}
		snapshot := slices.Clone(gram)
		for j := range gram {
			gram[j] *= decay
		}
		if err := errors.Join(m.Write(b.inverse.At, inverses[i]), m.Write(b.snapshot.At, snapshot), m.Write(b.gram.At, gram)); err != nil {
			return err
		}
		b.factor(snapshot)
	}
	return nil
}

func (b *basis) factor(gram []float32) {
	next := make(chan []float32, 1)
	b.next = next
	go func() { next <- eigenvectors(gram, b.gram.Rows) }()
}

// eigenvectors returns one in each row, or the identity for a matrix that is not finite.
func eigenvectors(symmetric []float32, n int) []float32 {
	data := make([]float64, n*n)
	var sum float64
	for i, value := range symmetric {
		data[i] = float64(value)
		sum += data[i]
	}
	var eigen mat.EigenSym
	if math.IsNaN(sum-sum) || !eigen.Factorize(mat.NewSymDense(n, data), true) {
		return identity(n)
	}
	var columns mat.Dense
	eigen.VectorsTo(&columns)
	rows := make([]float32, n*n)
	for i := range rows {
		rows[i] = float32(columns.At(i%n, i/n))
	}
	return rows
}

func identity(n int) []float32 {
	matrix := make([]float32, n*n)
	for i := range n {
		matrix[i*n+i] = 1
	}
	return matrix
}

func transpose(matrix []float32, n int) []float32 {
	transposed := make([]float32, n*n)
	for i := range transposed {
		transposed[i] = matrix[i%n*n+i/n]
	}
	return transposed
}
