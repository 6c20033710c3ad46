package cli

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/exact"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/table"
	"github.com/hjlearn/hjlearn/model"
)

const (
	exactReference = "exact"
	scoredRows     = 4096 // at a time
)

// references are some states with what the reference says of them.
type references struct {
	times, states, values []float64
	controls              [][]float64 // by control; nil for one that the reference lacks
	outside               []bool      // nil unless the reference has a domain
}

// scorer is the part of score that depends on the kind of model.
type scorer interface {
	// consult fills in another model's answers.
	consult(other loadedModel, r *references) error
	add(r references) error
	result(cmd *cobra.Command) (report, error)
}

// scoring is one run of the score command.
type scoring struct {
	cmd     *cobra.Command
	samples int
	seed    uint64
	time    float64

	model loadedModel
	scorer
}

func scoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "score MODEL REFERENCE",
		Short: "Measure a model's error against a table, another model or a closed form",
		Long: "Measure a model's error. REFERENCE is a table with a column value or V (- is standard input),\n" +
			"another model of the same states, or the word exact for the problem's closed form.\n" +
			"A feedback law is judged by the cost of its simulated paths.",
		Example: "  hjlearn score air3d.safetensors reference.csv\n  hjlearn score drone.safetensors exact --json",
		Args:    takes("MODEL", "REFERENCE"),
	}
	s, flags := scoring{cmd: cmd}, cmd.Flags()
	flags.IntVar(&s.samples, "samples", 0, "states to draw, against a model or a closed form (default 20000, and 1000 for minimize)")
	flags.Uint64Var(&s.seed, "seed", 1, "selects those states")
	flags.Float64Var(&s.time, "time", 0, "the time-to-go (default the horizon)")
	show := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if s.model, err = loadModel(cmd, args); err != nil {
			return err
		}
		samples, longest := 20000, s.model.Horizon()
		if s.scorer = newValueScorer(s.model); s.model.Kind() == model.Minimize {
			s.scorer, samples, longest = &lawScorer{model: s.model}, 1000, math.MaxFloat64
		}
		if !flags.Changed("samples") {
			s.samples = samples
		}
		if !flags.Changed("time") {
			s.time = s.model.Horizon()
		}
		if inRange := 0 <= s.time && s.time <= longest; !inRange {
			return fmt.Errorf("--time must be from 0 to the horizon, %g", s.model.Horizon())
		}
		if s.samples < 1 {
			return errors.New("--samples must be at least 1")
		}
		if err := s.against(args[1]); err != nil {
			return err
		}
		result, err := s.result(cmd)
		if err != nil {
			return fmt.Errorf("%s: %w", args[1], err)
		}
		return show(result)
	}
	return cmd
}

func (s *scoring) against(reference string) error {
	if reference == exactReference {
		return s.againstClosedForm()
	}
	in, err := openInput(s.cmd, reference)
	if err != nil {
		return err
	}
	defer in.close()
	if in.holdsModel() {
		return s.againstModel(in)
	}
	return s.againstTable(in)
}

func (s *scoring) againstClosedForm() error {
	problem := s.model.file.System
	value, err := exact.Find(problem)
	if err != nil {
		return err
	}
	if problem.Endless && s.time != problem.Horizon {
		return errors.New("the closed form is the settled value; leave out --time")
	}
	return s.sample(func(r *references) error {
		for x := range slices.Chunk(r.states, len(problem.States)) {
			if r.values = append(r.values, value(s.time, x)); problem.Kind == system.Minimize {
				r.addControls(exact.Control(problem, value, x))
			}
		}
		return nil
	})
}

func (r *references) addControls(controls []float64) {
	if r.controls == nil {
		r.controls = make([][]float64, len(controls))
	}
	for i, u := range controls {
		r.controls[i] = append(r.controls[i], u)
	}
}

// readComparable reads a model that can serve as a reference for m.
func readComparable(cmd *cobra.Command, in input, m loadedModel) (loadedModel, error) {
	other, err := readModel(cmd, in)
	if err != nil {
		return other, err
	}
	return other, checkComparable(cmd, in, m.file.System, other.file.System)
}

func checkComparable(cmd *cobra.Command, in input, ours, theirs *system.System) error {
	if !slices.EqualFunc(ours.StateNames(), theirs.StateNames(), strings.EqualFold) || ours.Kind != theirs.Kind {
		return fmt.Errorf("the model is for %s in (%s) and %s for %s in (%s); give a reference of the same kind and states",
			ours.Kind, strings.Join(ours.StateNames(), ", "), in.name, theirs.Kind, strings.Join(theirs.StateNames(), ", "))
	}
	noteOtherProblem(cmd, ours, theirs)
	return nil
}

// noteOtherProblem lets theirs fix parameters that ours has ranges for.
func noteOtherProblem(cmd *cobra.Command, ours, theirs *system.System) {
	differs := func(p system.Param) bool { return !slices.Contains(theirs.Params, p) }
	if ours.Source != theirs.Source || slices.ContainsFunc(ours.Params, differs) || !ours.SameMaps(theirs) {
		notef(cmd, "Note: the two models come from different problem files, maps or parameters.")
	}
}

func (s *scoring) againstModel(in input) error {
	other, err := readModel(s.cmd, in)
	if err != nil {
		return err
	}
	if values := memberOf(s.model.file.System, other.file.System); values != nil {
		return s.againstMember(other, values)
	}
	if err := checkComparable(s.cmd, in, s.model.file.System, other.file.System); err != nil {
		return err
	}
	return s.sample(func(r *references) error { return s.consult(other, r) })
}

// sample scores at states drawn as the model's problem draws them.
func (s *scoring) sample(fill func(*references) error) error {
	random, n := rand.New(rand.NewPCG(s.seed, 0)), len(s.model.States())
	for left := s.samples; left > 0; left -= scoredRows {
		rows := min(left, scoredRows)
		r := references{times: slices.Repeat([]float64{s.time}, rows), states: make([]float64, rows*n)}
		for x := range slices.Chunk(r.states, n) {
			s.model.file.System.Sample(x, random.Float64)
		}
		if err := fill(&r); err != nil {
			return err
		}
		if err := s.add(r); err != nil {
			return err
		}
	}
	return nil
}

func (s *scoring) againstTable(in input) error {
	source, err := openReferences(s.cmd, in, s.model, s.time)
	if err != nil {
		return err
	}
	if s.cmd.Flags().Changed("time") && source.Timed() {
		return fmt.Errorf("%s has a column t; leave out --time", in.name)
	}
	if s.cmd.Flags().Changed("samples") {
		notef(s.cmd, "Note: --samples has no effect on a table; every row counts.")
	}
	return source.each(s.add)
}

// referenceTable is a table with a column of values.
type referenceTable struct {
	*table.Reader
	cmd      *cobra.Command
	name     string
	params   []system.Param
	controls int
}

// openReferences gives the time to rows that have none.
func openReferences(cmd *cobra.Command, in input, m loadedModel, time float64) (t referenceTable, err error) {
	t = referenceTable{cmd: cmd, name: in.name}
	layout, problem := m.layout(), m.file.System
	layout.DefaultTime, layout.Reference = time, true
	if problem.Kind == system.Minimize {
		layout.Optional, t.params = m.Controls(), problem.Params
	}
	t.controls = len(layout.Optional)
	for _, p := range t.params {
		layout.Optional = append(layout.Optional, p.Name)
	}
	t.Reader, err = readTable(cmd, in, layout)
	return t, err
}

// each calls use with the rows that are for the model's parameters, some at a time.
func (t referenceTable) each(use func(references) error) error {
	rows, kept := 0, 0
	for chunk, err := range t.Chunks(scoredRows) {
		if err != nil {
			return err
		}
		r := rowsFor(t.params, chunk, t.controls)
		if rows, kept = rows+chunk.Len(), kept+len(r.times); len(r.times) > 0 {
			if err := use(r); err != nil {
				return err
			}
		}
	}
	if kept == 0 && rows > 0 {
		return fmt.Errorf("%s has columns for the problem's parameters, and no row with the model's values, %v", t.name, t.params)
	} else if kept < rows {
		notef(t.cmd, "Note: %d of %d rows are for other values of the parameters, and were left out.", rows-kept, rows)
	}
	return nil
}

// rowsFor returns the rows of a chunk that do not give other values to the parameters.
// Its optional columns are some controls, and then the parameters.
func rowsFor(params []system.Param, chunk *table.Chunk, controls int) references {
	const tolerance = 1e-6 // a value may have been written with few digits
	r := references{controls: make([][]float64, controls)}
rows:
	for row, x := range slices.Collect(slices.Chunk(chunk.States, max(1, len(chunk.States)/max(1, chunk.Len())))) {
		for i, column := range chunk.Optional[controls:] {
			if column != nil && math.Abs(column[row]-params[i].Value) > tolerance*math.Abs(params[i].Value) {
				continue rows
			}
		}
		r.times, r.states, r.values = append(r.times, chunk.Times[row]), append(r.states, x...), append(r.values, chunk.References[row])
		for i, column := range chunk.Optional[:controls] {
			if column != nil {
				r.controls[i] = append(r.controls[i], column[row])
			}
		}
	}
	return r
}
