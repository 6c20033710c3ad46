package grid

import (
	"context"
	"slices"

	"github.com/hjlearn/hjlearn/internal/lattice"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

// Slices suffice if those between them would change no more than this.
const (
	sliceError     = 0.002 // root mean square, as a share of the range of V₀
	sliceWrongSign = 0.001 // of the domain
)

// mostValues keeps a grid whose slices were not asked for within what a server takes.
const mostValues = 65_000_000

// findSlices doubles the slices until they follow the value, by trials on the coarser grid. A value that
// need not fall with the time-to-go can swing between two slices, and be wrongly safe there.
func findSlices(ctx context.Context, device cpu.Device, s *system.System, o Options) (int, error) {
	readout := readoutProgram(s)
	for {
		finer := o
		finer.Slices = 2*o.Slices - 1
		layout, err := finer.layOut(s)
		if err != nil || layout.Axes.Len()*finer.Slices > mostValues { // the solution's own checks say what is wrong
			return o.Slices, nil
		}
		m, err := newMarch(ctx, device, s, lattice.Function{Axes: coarsen(layout).Axes, Times: layout.Times})
		if err != nil {
			return o.Slices, ctx.Err()
		}
		f, err := m.run(ctx, func(float64) {})
		if err != nil {
			return o.Slices, ctx.Err()
		}
		gap := compare(s, &modelfile.Grid{Function: everyOther(f), Readout: readout}, &modelfile.Grid{Function: *f, Readout: readout})
		if initial := f.Slice(0); gap.RMS <= sliceError*float64(slices.Max(initial)-slices.Min(initial)) && gap.WrongSign <= sliceWrongSign {
			return o.Slices, nil
		}
		o = finer
	}
}

// everyOther returns a function with only the even slices.
func everyOther(f *lattice.Function) lattice.Function {
	even := lattice.Function{Axes: f.Axes}
	for k := 0; k < len(f.Times); k += 2 {
		even.Times, even.Values = append(even.Times, f.Times[k]), append(even.Values, f.Slice(k)...)
	}
	return even
}
