// Package kerneltest holds a kernels.Device to the meanings that package kernels gives.
// Reference is the specification, and each of Cases compares a device with it.
//
// Commands run the cases too, so the package does not import "testing".
package kerneltest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hjlearn/hjlearn/kernels"
)

// Errors are relative to the expected number, or to the largest in its table if it is a long sum,
// and absolute below 1.
const (
	// float32Tolerance allows for some hundred roundings of 2⁻²⁴ that all go the same way.
	float32Tolerance = 5e-5
	// float64Tolerance allows for some thousand roundings of 2⁻⁵³.
	float64Tolerance = 1e-12
	// tf32Tolerance allows for ten truncations to TF32's ten bits, which is about what a number
	// meets in four sweeps of the deepest network here.
	tf32Tolerance = 1e-2
)

// Case is a module with its inputs.
type Case struct {
	Name string

	build          func(*scene)
	hiddenProducts bool // it has a network with more than one sine layer
	tf32, double   bool
}

// Cases returns all the cases, in float32 and then in float64.
func Cases() []Case {
	cases := slices.Concat(programCases(), operandCases(), networkCases(), adjointCases(), matrixCases(), routineCases())
	for _, c := range cases {
		c.Name, c.double = c.Name+", float64", true
		cases = append(cases, c)
	}
	return cases
}

// WithTF32 returns the case for a device that may round the factors of hidden layers' matrix
// products to TF32. A case in float64 or without such products stays as strict as it was.
func (c Case) WithTF32() Case {
	c.tf32 = true
	return c
}

// Tolerance returns the largest error that Run accepts.
func (c Case) Tolerance() float64 {
	if c.double {
		return float64Tolerance
	}
	if c.tf32 && c.hiddenProducts {
		return tf32Tolerance
	}
	return float32Tolerance
}

// Run runs the case on the device and on Reference, and compares all of their memory. It returns
// the largest relative difference, and an error if the device fails or that exceeds Tolerance.
func (c Case) Run(device kernels.Device) (worstError float64, err error) {
	s := newScene(c.Name)
	s.Double = c.double
	c.build(s)
	got, err := s.run(device)
	if err != nil {
		return 0, err
	}
	want, err := s.run(Reference{})
	if err != nil {
		return 0, err
	}
	var worst kernels.Addr
	for at, scale := range s.scales(want) {
		if e := difference(got[at], want[at], scale); e > worstError {
			worst, worstError = kernels.Addr(at), e
		}
	}
	if worstError > c.Tolerance() {
		err = fmt.Errorf("%s is %g, want %g (error %.2g, tolerance %g)",
			s.describe(worst), got[worst], want[worst], worstError, c.Tolerance())
	}
	return worstError, err
}

// run returns the memory that the scene leaves on a device.
func (s *scene) run(device kernels.Device) (memory []float64, err error) {
	machine, err := device.Load(&s.Module)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	for _, step := range s.script {
		if err := step(machine); err != nil {
			return nil, err
		}
	}
	memory = make([]float64, s.Size())
	err = machine.Read64(memory[1:], 1) // the zero Addr is not memory
	return slices.Clone(memory), err    // as it is now, in case Read left work for Close
}

// scales returns, for each address, the size below which its error is not taken as relative.
func (s *scene) scales(want []float64) []float64 {
	scales := slices.Repeat([]float64{1}, len(want))
	for _, r := range s.sums {
		largest := 1.0
		for _, x := range want[r.from:r.to] {
			largest = max(largest, math.Abs(x))
		}
		for at := r.from; at < r.to; at++ {
			scales[at] = largest
		}
	}
	return scales
}

func difference(got, want, scale float64) float64 {
	if got == want || math.IsNaN(got) && math.IsNaN(want) {
		return 0
	}
	e := math.Abs(got-want) / max(scale, math.Abs(want))
	if math.IsNaN(e) {
		return math.Inf(1)
	}
	return e
}
