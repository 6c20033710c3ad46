package feedback

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"

	"github.com/hjlearn/hjlearn/graph"
	"github.com/hjlearn/hjlearn/internal/chain"
	"github.com/hjlearn/hjlearn/internal/memory"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/program"
)

// Basis names a set of products of polynomials, one in each state.
type Basis string

// The bases, with the degrees a of the products that each holds for a given degree n.
const (
	Tensor Basis = "tensor" // every a ≤ n
	Cross  Basis = "cross"  // the product of the (a + 1) is at most n
)

// Limits on a polynomial. Its equations take memory and time as the square and the cube of its terms.
const (
	MaxDegree  = 100
	MaxSobolev = 2
	maxTerms   = 10_000
)

// lowest returns the least degree that holds every quadratic.
func (b Basis) lowest() int {
	if b == Cross {
		return 4
	}
	return 2
}

// count returns the number of terms without listing them.
func (b Basis) count(states, degree int) float64 {
	if b == Tensor {
		return math.Pow(float64(degree+1), float64(states))
	}
	ways := slices.Repeat([]float64{1}, degree+1) // to keep the product within each bound
	for range states {
		for bound := degree; bound > 0; bound-- {
			for factor := 2; factor <= bound; factor++ {
				ways[bound] += ways[bound/factor]
			}
		}
	}
	return ways[degree]
}

// largest returns the highest degree with at most so many terms, or 0.
func (b Basis) largest(states int, terms float64) (degree int) {
	for d := b.lowest(); d <= MaxDegree && b.count(states, d) <= terms; d++ {
		degree = d
	}
	return degree
}

// check refuses a basis that does not fit, and names one that does.
func (b Basis) check(states, degree int) error {
	if degree < b.lowest() {
		return fmt.Errorf("a %s basis needs a degree of at least %d to hold the quadratics", b, b.lowest())
	}
	most := float64(maxTerms)
	for memory.Check(4*8*most*most) != nil { // the equations on the device and the host, and their factor
		most *= 0.9
	}
	if b.count(states, degree) <= most {
		return nil
	}
	remedy := "use the network model"
	for _, other := range []Basis{Cross, b} {
		if fits := other.largest(states, most); fits > 0 {
			remedy = fmt.Sprintf("a %s basis of degree %d fits, with %.0f", other, fits, other.count(states, fits))
		}
	}
	return fmt.Errorf("a %s basis of degree %d in %d states has %.4g terms, and there is memory for %.0f; %s", b, degree, states, b.count(states, degree), most, remedy)
}

// terms lists the degrees of each term, in lexical order.
func (b Basis) terms(states, degree int) [][]int {
	if states == 0 {
		return [][]int{nil}
	}
	var terms [][]int
	for first := 0; first < degree || first == degree && b == Tensor; first++ {
		rest := degree
		if b == Cross {
			rest /= first + 1
		}
		for _, tail := range b.terms(states-1, rest) {
			terms = append(terms, append([]int{first}, tail...))
		}
	}
	return terms
}

// polynomial is a basis over the model's box. Its weights θ belong to products of polynomials φ
// that are orthonormal in a Sobolev norm. Devices get the same function in Chebyshev polynomials,
// as left·C·right, where the two vectors hold the products over each half of the states.
type polynomial struct {
	*plant
	terms  [][]int
	index  map[string]int // of each term, by its text
	phi    *mat.TriDense  // row k holds φ_k's Chebyshev coefficients
	halves [2][][]int
	places []int    // of each term in C
	moves  [][]move // by state

	// These are built on first use.
	shell     *modelfile.Law
	designing *program.Program
}

func key(degrees []int) string { return fmt.Sprint(degrees) }

func (p *plant) newPolynomial(b Basis, degree, sobolev int) *polynomial {
	q := &polynomial{plant: p, terms: b.terms(p.n, degree), index: map[string]int{}, phi: orthonormal(degree, sobolev)}
	split := p.n / 2
	q.halves = [2][][]int{b.terms(split, degree), b.terms(p.n-split, degree)}
	var within [2]map[string]int
	for side, half := range q.halves {
		within[side] = map[string]int{}
		for i, degrees := range half {
			within[side][key(degrees)] = i
		}
	}
	for i, term := range q.terms {
		q.index[key(term)] = i
		q.places = append(q.places, within[0][key(term[:split])]*len(q.halves[1])+within[1][key(term[split:])])
	}
	q.moves = q.listMoves()
	return q
}

// orthonormal orthonormalises the Chebyshev polynomials under ½ Σ ∫ p⁽ʳ⁾q⁽ʳ⁾, for r up to the order.
func orthonormal(degree, order int) *mat.TriDense {
	n := degree + 1
	nodes, weights := make([]float64, n), make([]float64, n)
	quad.Legendre{}.FixedLocations(nodes, weights, -1, 1)
	samples := mat.NewDense(n*(order+1), n, nil)
	for i, x := range nodes {
		for r := range order + 1 {
			row := samples.RawRowView(i*(order+1) + r)
			for k := range row { // the r-th derivative of T_k = 2x·T_(k-1) - T_(k-2), and of T_1 = x·T_0
				if k == 0 && r == 0 {
					row[k] = math.Sqrt(weights[i] / 2)
				} else if k > 0 {
					if row[k] = x * row[k-1]; r > 0 {
						row[k] += float64(r) * samples.At(i*(order+1)+r-1, k-1)
					}
				}
				if k > 1 {
					row[k] = 2*row[k] - row[k-2]
				}
			}
		}
	}
	// QR rather than a Cholesky factor of the Gram matrix, whose condition is the square.
	var qr mat.QR
	var r mat.Dense
	qr.Factorize(samples)
	qr.RTo(&r)
	lower := mat.NewTriDense(n, mat.Lower, nil)
	for j := range n {
		for k := j; k < n; k += 2 { // the others are zero by symmetry
			lower.SetTri(k, j, r.At(j, k)*math.Copysign(1, r.At(j, j)))
		}
	}
	var phi mat.TriDense
	_ = phi.InverseTri(lower) // the error only warns of its condition
	return &phi
}

// convert applies φ's coefficients along each state in turn: from θ to Chebyshev coefficients or,
// transposed, from a gradient in those to one in θ.
func (q *polynomial) convert(from []float64, transposed bool) []float64 {
	for _, moves := range q.moves {
		to := make([]float64, len(from))
		for _, m := range moves {
			if transposed {
				to[m.high] += m.factor * from[m.low]
			} else {
				to[m.low] += m.factor * from[m.high]
			}
		}
		from = to
	}
	return from
}

// move says that a term in φ holds a lower term in Chebyshev polynomials.
type move struct {
	high, low int
	factor    float64
}

func (q *polynomial) listMoves() [][]move {
	moves := make([][]move, q.n)
	for high, term := range q.terms {
		for axis, k := range term {
			lower, low := slices.Clone(term), high
			for ; lower[axis] >= 0; lower[axis] -= 2 {
				if lower[axis] < k {
					low = q.index[key(lower)]
				}
				moves[axis] = append(moves[axis], move{high, low, q.phi.At(k, lower[axis])})
			}
		}
	}
	return moves
}

// weightsFor returns P and C.
func (q *polynomial) weightsFor(theta []float64) *chain.Weights {
	c := chain.Matrix{Rows: len(q.halves[0]), Columns: len(q.halves[1]), Data: make([]float64, len(q.halves[0])*len(q.halves[1]))}
	for i, coefficient := range q.convert(theta, false) {
		c.Data[q.places[i]] = coefficient
	}
	w := q.weights()
	w.Matrices = append(w.Matrices, c)
	return w
}

// gradientFrom turns a gradient in C into one in θ.
func (q *polynomial) gradientFrom(inC []float64) []float64 {
	gradient := make([]float64, len(q.terms))
	for i, place := range q.places {
		gradient[i] = inC[place]
	}
	return q.convert(gradient, true)
}

// unit maps the model's box to [-1, 1] in each state.
func (q *polynomial) unit(z []expr) []expr {
	x := graph.Wrap(q.System, z)
	for i, side := range q.limitBox() {
		x[i] = x[i].Shift(-side.Lo/2 - side.Hi/2).Scale(2 / (side.Hi - side.Lo))
	}
	return x
}

func (q *polynomial) chebyshev(x expr) []expr {
	t, twice := []expr{x.Graph().Const(1), x}, x.Scale(2)
	for degrees, _ := q.phi.Dims(); len(t) < degrees; {
		t = append(t, twice.Mul(t[len(t)-1]).Sub(t[len(t)-2]))
	}
	return t
}

// form is the polynomial as a form.
func (q *polynomial) form(z []expr) expr {
	g := z[0].Graph()
	var factors [][]expr
	for _, x := range q.unit(z) {
		factors = append(factors, q.chebyshev(x))
	}
	var vectors [2][]expr
	for side, half := range q.halves {
		for _, degrees := range half {
			product := g.Const(1)
			for i, k := range degrees {
				product = product.Mul(factors[side*(q.n/2)+i][k])
			}
			vectors[side] = append(vectors[side], product)
		}
	}
	return g.Dot(g.Product(vectors[0], graph.Matrix{Index: 1, Rows: len(vectors[0]), Columns: len(vectors[1]), Learned: true}), vectors[1])
}

// design returns level·ψ + direction·∇ψ for each term ψ of the basis.
func (q *polynomial) design(z []expr, level expr, direction []expr) []expr {
	type dual struct{ value, slope expr } // the slope is along the direction
	g, box := level.Graph(), q.limitBox()
	factors := make([][]dual, q.n)
	for i, x := range q.unit(z) {
		t, speed := q.chebyshev(x), direction[i].Scale(2/(box[i].Hi-box[i].Lo))
		slopes := []expr{g.Const(0), speed}
		for k := 2; k < len(t); k++ {
			slopes = append(slopes, x.Mul(slopes[k-1]).Add(speed.Mul(t[k-1])).Scale(2).Sub(slopes[k-2]))
		}
		for k := range t {
			coefficients := constants(g, mat.Row(nil, k, q.phi))
			factors[i] = append(factors[i], dual{g.Dot(coefficients, t), g.Dot(coefficients, slopes)})
		}
	}
	row := make([]expr, len(q.terms))
	for j, term := range q.terms {
		product := dual{g.Const(1), level}
		for i, k := range term {
			if f := factors[i][k]; k > 0 { // φ_0 is 1
				value := product.value
				product.slope = product.slope.Mul(f.value).Add(value.Mul(f.slope))
				if slices.Max(append([]int{0}, term[i+1:]...)) > 0 {
					product.value = value.Mul(f.value)
				}
			}
		}
		row[j] = product.slope
	}
	return row
}

// riccatiTheta returns the θ of the Riccati value, but for its constant.
func (q *polynomial) riccatiTheta() []float64 {
	var centre, radius []float64
	for _, side := range q.limitBox() {
		centre, radius = append(centre, side.Lo/2+side.Hi/2), append(radius, side.Hi/2-side.Lo/2)
	}
	theta := make([]float64, len(q.terms))
	add := func(coefficient float64, axes ...int) {
		term := make([]int, q.n)
		for _, axis := range axes {
			term[axis]++
			coefficient *= radius[axis]
		}
		for _, k := range term { // x^k is T_k/2^(k-1) and lower terms, of which only constants arise here
			coefficient /= q.phi.At(k, k) * float64(max(k, 1))
		}
		theta[q.index[key(term)]] += coefficient / q.Value
	}
	for i, row := range slices.Collect(slices.Chunk(q.riccati.P, q.n)) {
		add(q.Equilibrium.Costate[i]+floats.Dot(row, centre), i)
		for j, entry := range row {
			add(entry/2, i, j)
		}
	}
	return theta
}
