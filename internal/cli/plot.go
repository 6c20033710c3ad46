package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/exact"
	"github.com/hjlearn/hjlearn/internal/plot"
	"github.com/hjlearn/hjlearn/internal/table"
	"github.com/hjlearn/hjlearn/internal/view"
)

// plotting is one run of the plot command.
type plotting struct {
	cmd                             *cobra.Command
	axes, at                        []string
	time                            float64 // of the tables' rows that have none
	across, against, starts, output string

	model loadedModel
	view.Figure
}

func plotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plot MODEL -o FILE",
		Short: "Draw a slice of a model as PNG or SVG",
		Long: "Draw a model's value over two states, with its zero level, its sets and any certified level; for a feedback law,\n" +
			"with the closed loop's flow and paths. By default these are the first two states at the horizon, with the others mid-range.",
		Example: "  hjlearn plot air3d.safetensors --at theta=pi -o air3d.png\n" +
			"  hjlearn plot air3d.safetensors --across theta --against grid.safetensors -o errors.svg",
		Args: takes("MODEL"),
	}
	p, flags := plotting{cmd: cmd}, cmd.Flags()
	flags.StringVarP(&p.output, "output", "o", "", "the picture to write, ending in .png or .svg")
	flags.StringSliceVar(&p.axes, "axes", nil, "the two states to draw over, as `x,y`; t is the time-to-go, and one name gives a graph")
	flags.StringSliceVar(&p.at, "at", nil, "hold a state at a value, as `theta=3.14` or theta=pi/2; may be repeated")
	flags.Float64Var(&p.time, "time", 0, "the time-to-go (default the horizon)")
	flags.StringVar(&p.across, "across", "", "a panel for each value of a state or t, as `theta=0,1,2`; a name alone gives four")
	flags.StringVar(&p.against, "against", "", "add error maps against a `reference`: a table, another model, or exact")
	flags.StringVar(&p.starts, "starts", "", "draw the closed-loop path from each row of a `table`")
	flags.IntVar(&p.Nodes, "nodes", 0, "values computed along each axis (default up to 161, by the model's size)")
	show := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := p.run(args[0]); err != nil {
			return err
		}
		return show(nameReport{p.output, "Wrote " + p.output + ".\n"})
	}
	return cmd
}

// checkPicture returns the format of a picture, if it can be written without replacing one of the command's other files.
func checkPicture(cmd *cobra.Command, path string, others ...string) (plot.Format, error) {
	if path == "" {
		return "", fmt.Errorf("name the picture to write; usage: %s", cmd.UseLine())
	}
	for _, other := range others {
		if other == path || sameFile(other, path) {
			return "", fmt.Errorf("the picture would replace %s; name another", other)
		}
	}
	format, err := plot.FormatOf(path)
	if err != nil {
		return "", err
	}
	return format, atomicfile.Check(path)
}

func (p *plotting) run(path string) error {
	format, err := checkPicture(p.cmd, p.output, path, p.against, p.starts)
	if err != nil {
		return err
	}
	if p.cmd.Flags().Changed("nodes") && (p.Nodes < view.FewestNodes || p.Nodes > view.MostNodes) {
		return fmt.Errorf("--nodes must be from %d to %d", view.FewestNodes, view.MostNodes)
	}
	in, err := openFile(path)
	if err != nil {
		return err
	}
	defer in.close()
	if p.model, err = readModel(p.cmd, in); err != nil {
		return err
	}
	if err := spareNamesakes(p.output, filesOf(p.model.file.System)); err != nil {
		return err
	}
	for _, step := range []func() error{p.choosePlanes, p.readReference, p.readStarts} {
		if err := step(); err != nil {
			return err
		}
	}
	sheet, err := p.Sheet(p.cmd.Context())
	if err != nil {
		return err
	}
	return atomicfile.Write(p.output, func(w io.Writer) error { return sheet.Write(w, format) })
}

func (p *plotting) choosePlanes() error {
	at := map[string]float64{}
	settings := p.at
	if p.cmd.Flags().Changed("time") {
		settings = append(settings, fmt.Sprint(table.TimeColumn, "=", p.time))
	}
	for _, setting := range settings {
		name, values, err := parseSetting(setting)
		if err != nil || len(values) != 1 {
			return fmt.Errorf("--at takes name=number, such as theta=3.14 or theta=pi/2, not %.40q", setting)
		}
		if _, twice := at[name]; twice {
			return fmt.Errorf("%s is given twice; for several values, use --across %s=a,b", name, name)
		}
		at[name] = values[0]
	}
	plane, err := view.NewPlane(p.model.file, p.model.Model, p.axes, at)
	if err != nil {
		return err
	}
	if p.time = p.model.Horizon(); slices.Contains(plane.Chosen, len(p.model.States())) {
		p.time = plane.Time()
	}
	if p.Planes = []view.Plane{plane}; p.across == "" {
		return nil
	}
	name, values, err := parseSetting(p.across)
	if err != nil {
		return fmt.Errorf("--across takes a name, or one with numbers such as theta=0,1.5,pi, not %.40q", p.across)
	}
	i, err := plane.Find(name)
	if err != nil {
		return err
	}
	if slices.Contains(plane.Chosen, i) {
		return fmt.Errorf("%s varies across the panels, so it cannot be held at one value too", name)
	}
	at[name] = plane.At[i] // which keeps it from being an axis
	if plane, err = view.NewPlane(p.model.file, p.model.Model, p.axes, at); err == nil {
		p.Planes, err = plane.Across(i, values)
	}
	return err
}

var multipleOfPi = regexp.MustCompile(`(?i)^([+-]?)([\d.]*)\*?(?:pi|π)(?:/([\d.]+))?$`)

// parseSetting reads name or name=a,b,... The numbers may be multiples of pi, such as -3pi/4.
func parseSetting(setting string) (name string, values []float64, err error) {
	name, list, found := strings.Cut(strings.Join(strings.Fields(setting), ""), "=")
	if !found {
		return name, nil, nil
	}
	for text := range strings.SplitSeq(list, ",") {
		unit, divisor := 1.0, "1"
		if parts := multipleOfPi.FindStringSubmatch(text); parts != nil {
			text, unit, divisor = parts[1]+cmp.Or(parts[2], "1"), math.Pi, cmp.Or(parts[3], "1")
		}
		above, err1 := strconv.ParseFloat(text, 64)
		below, err2 := strconv.ParseFloat(divisor, 64)
		if err := errors.Join(err1, err2); err != nil {
			return "", nil, err
		}
		values = append(values, above*unit/below)
	}
	return name, values, nil
}

func (p *plotting) readReference() error {
	switch p.against {
	case "":
		return nil
	case exactReference:
		value, err := exact.Find(p.model.file.System)
		p.Reference = func(points view.Points) (values []float64) {
			for x := range slices.Chunk(points.States, len(p.model.States())) {
				values = append(values, value(points.Times[len(values)], x))
			}
			return values
		}
		return err
	}
	in, err := openInput(p.cmd, p.against)
	if err != nil {
		return err
	}
	defer in.close()
	if in.holdsModel() {
		other, err := readComparable(p.cmd, in, p.model)
		p.Reference = view.Values(other.Model)
		return err
	}
	for _, plane := range p.Planes {
		p.Rows = append(p.Rows, plane.NewRows())
	}
	source, err := openReferences(p.cmd, in, p.model, p.time)
	if err != nil {
		return err
	}
	return source.each(func(r references) error {
		for _, rows := range p.Rows {
			rows.Add(view.Points{Times: r.times, States: r.states}, r.values)
		}
		return nil
	})
}

func (p *plotting) readStarts() error {
	const most = 500
	if p.starts == "" {
		return nil
	}
	in, err := openInput(p.cmd, p.starts)
	if err != nil {
		return err
	}
	defer in.close()
	layout := p.model.layout()
	layout.DefaultTime = min(p.time, p.model.file.Covered)
	reader, err := readTable(p.cmd, in, layout)
	if err != nil {
		return err
	}
	for chunk, err := range reader.Chunks(most) {
		if err != nil {
			return err
		}
		p.Starts = view.Points{Times: append(p.Starts.Times, chunk.Times...), States: append(p.Starts.States, chunk.States...)}
		if len(p.Starts.Times) > most {
			return fmt.Errorf("%s has more than %d starts, and their paths would hide the picture", in.name, most)
		}
	}
	return nil
}
