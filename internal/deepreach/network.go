package deepreach

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/pth"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels"
)

// frequency is that of DeepReach's layers, sin(30(Wa + b)).
const frequency = 30

// network returns the shape and weights of the sine network that a state dictionary holds.
func network(tensors map[string]pth.Tensor) (shape kernels.Network, weights []float32, err error) {
	name := func(layer int, part string) string { return fmt.Sprintf("net.net.%d.0.%s", layer, part) }
	first := tensors[name(0, "weight")]
	if len(first.Shape) != 2 || len(first.Data) == 0 {
		return shape, nil, fmt.Errorf("it is not a DeepReach network: it has no matrix %s", name(0, "weight"))
	}
	shape = kernels.Network{Inputs: first.Shape[1], Width: first.Shape[0], Depth: (len(tensors)+1)/2 - 1}
	if shape.Depth < 1 || shape.Depth > modelfile.MaxDepth || shape.Width > modelfile.MaxWidth {
		return shape, nil, fmt.Errorf("it has %d sine layers of %d, and a model has 1 to %d of at most %d", shape.Depth, shape.Width, modelfile.MaxDepth, modelfile.MaxWidth)
	}
	for i, layer := range shape.Layers(0) {
		inputs, outputs, gain := layer.Rows-1, layer.Columns, float32(frequency)
		matrix, bias := tensors[name(i, "weight")], tensors[name(i, "bias")]
		if !slices.Equal(matrix.Shape, []int{outputs, inputs}) || !slices.Equal(bias.Shape, []int{outputs}) {
			return shape, nil, fmt.Errorf("it is not a DeepReach network: %s should be %d × %d, with a bias", name(i, "weight"), outputs, inputs)
		}
		if i == shape.Depth {
			gain = 1
		}
		for j := range inputs * outputs { // PyTorch has a row for each output
			weights = append(weights, gain*matrix.Data[j%outputs*inputs+j/outputs])
		}
		for _, b := range bias.Data {
			weights = append(weights, gain*b)
		}
	}
	if !system.Finite(weights) {
		return shape, nil, errors.New("a weight is not finite")
	}
	return shape, weights, nil
}
