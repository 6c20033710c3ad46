package kernels

// Network is the shape of a sine network with one output: Depth layers a = sin([a′ 1]·W) of
// Width units, where a′ is the layer below, and then the output [a 1]·W.
type Network struct {
	Inputs int `json:"inputs"`
	Width  int `json:"width"`
	Depth  int `json:"depth"`
}

// Layers returns the Depth+1 matrices W of weights that start at the given address and follow
// one another without gaps. Each has a row for every input and a last row for the bias.
func (n Network) Layers(weights Addr) []Matrix {
	layers := make([]Matrix, n.Depth+1)
	for i := range layers {
		layer := Matrix{At: weights, Rows: n.Width + 1, Columns: n.Width}
		if i == 0 {
			layer.Rows = n.Inputs + 1
		}
		if i == n.Depth {
			layer.Columns = 1
		}
		layers[i] = layer
		weights = weights.Plus(layer.Len())
	}
	return layers
}

// Len returns the number of weights, biases included.
func (n Network) Len() int {
	return (n.Inputs+1)*n.Width + (n.Depth-1)*(n.Width+1)*n.Width + n.Width + 1
}
