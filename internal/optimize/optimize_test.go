package optimize

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

var network = kernels.Network{Inputs: 5, Width: 6, Depth: 2}

// descend returns the weights, from zero, after steps on the given gradient at the given rate.
func descend(t *testing.T, method Method, steps int, rate float64, gradient func() []float32) []float32 {
	t.Helper()
	var m kernels.Module
	weights, clock := m.Alloc(network.Len()), m.Alloc(2)
	o, tick := New(&m, network, weights, method), graph.NewStage()
	o.SetRate(tick, tick.Scalar(clock), tick.Scalar(clock.Plus(1)))
	update := m.Record(tick.Batch(1), o.Update)
	machine, err := cpu.New().Load(&m)
	if err != nil {
		t.Fatal(err)
	}
	w := make([]float32, network.Len())
	err = o.Start(machine)
	for step := range steps {
		if method.SOAP && step%method.Interval == 0 {
			err = errors.Join(err, o.Refresh(machine))
		}
		err = errors.Join(err, machine.Write(clock, []float32{float32(step + 1), float32(rate)}),
			machine.Write(o.Gradient, gradient()), machine.Run(update, 1), machine.Read(w, weights))
	}
	if err := errors.Join(err, machine.Close()); err != nil {
		t.Fatal(err)
	}
	return w
}

// plainLayer is one layer's update as the papers write it, with the first moment kept unrotated.
type plainLayer struct {
	weights, mean, square *mat.Dense
	sides                 [2]plainSide
}

type plainSide struct{ gram, snapshot, basis *mat.Dense }

func product(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

func newPlainLayer(rows, columns int) *plainLayer {
	l := &plainLayer{weights: mat.NewDense(rows, columns, nil), mean: mat.NewDense(rows, columns, nil), square: mat.NewDense(rows, columns, nil)}
	for i, n := range []int{rows, columns} {
		l.sides[i] = plainSide{mat.NewDense(n, n, nil), mat.NewDense(n, n, nil), mat.NewDense(n, n, nil)}
		for j := range n {
			l.sides[i].basis.Set(j, j, 1)
		}
	}
	return l
}

func (l *plainLayer) refresh(decay float64) {
	var mixing [2]*mat.Dense
	for i := range l.sides {
		side := &l.sides[i]
		var eigen mat.EigenSym
		eigen.Factorize(mat.NewSymDense(side.gram.RawMatrix().Rows, side.snapshot.RawMatrix().Data), true)
		old := mat.DenseCopyOf(side.basis)
		eigen.VectorsTo(side.basis)
		mixing[i] = product(old.T(), side.basis)
		mixing[i].MulElem(mixing[i], mixing[i])
		side.snapshot.Copy(side.gram)
		side.gram.Scale(decay, side.gram)
	}
	l.square = product(mixing[0].T(), l.square, mixing[1])
}

func (l *plainLayer) update(m Method, g *mat.Dense, step, rate float64) {
	left, right := l.sides[0], l.sides[1]
	left.gram.Add(left.gram, product(g, g.T()))
	right.gram.Add(right.gram, product(g.T(), g))
	l.mean.Apply(func(i, j int, old float64) float64 { return m.Beta1*old + (1-m.Beta1)*g.At(i, j) }, l.mean)
	rotated, change := product(left.basis.T(), g, right.basis), product(left.basis.T(), l.mean, right.basis)
	l.square.Apply(func(i, j int, old float64) float64 { return m.Beta2*old + (1-m.Beta2)*math.Pow(rotated.At(i, j), 2) }, l.square)
	change.Apply(func(i, j int, mean float64) float64 {
		return rate * mean / (1 - math.Pow(m.Beta1, step)) / math.Sqrt(l.square.At(i, j)/(1-math.Pow(m.Beta2, step)))
	}, change)
	l.weights.Sub(l.weights, product(left.basis, change, right.basis.T()))
}

func TestUpdatesMatchTheirDefinition(t *testing.T) {
	const rate = 0.01
	for _, soap := range []bool{false, true} {
		method := Method{SOAP: soap, Interval: 12, Beta1: 0.9, Beta2: 0.99, FirstGain: 3, HiddenGain: 2}
		var want []*plainLayer
		for _, layer := range network.Layers(0) {
			want = append(want, newPlainLayer(layer.Rows, layer.Columns))
		}
		random, step := rand.New(rand.NewPCG(1, 1)), 0
		got := descend(t, method, 60, rate, func() (gradient []float32) {
			for i, l := range want {
				g := mat.DenseCopyOf(l.weights)
				g.Apply(func(row, column int, _ float64) float64 {
					gradient = append(gradient, float32(1+row+column)*(random.Float32()-0.3))
					return float64(gradient[len(gradient)-1])
				}, g)
				if soap && step%method.Interval == 0 {
					l.refresh(math.Pow(method.Beta2, float64(method.Interval)))
				}
				l.update(method, g, float64(step+1), rate*[]float64{3, 2, 1}[i])
			}
			step++
			return gradient
		})
		for i, layer := range network.Layers(0) {
			for j, want := range want[i].weights.RawMatrix().Data {
				if got := float64(got[layer.At.Plus(j)]); !(math.Abs(got-want) < 1e-4) { // float32 eigenvectors
					t.Fatalf("SOAP %v, layer %d: weight %d = %v, want %v", soap, i, j, got, want)
				}
			}
		}
	}
}
