package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hjlearn/hjlearn/internal/certify"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/reach"
	"github.com/hjlearn/hjlearn/internal/system"
	"github.com/hjlearn/hjlearn/internal/table"
	"github.com/hjlearn/hjlearn/kernels"
	"github.com/hjlearn/hjlearn/model"
	"github.com/hjlearn/hjlearn/problems"
)

// noFilter leaves the nominal controller to itself, for comparison.
const noFilter model.FilterMethod = "none"

// filterFlags are those of simulate --filter.
type filterFlags struct {
	cmd             *cobra.Command
	method, nominal *string
	rate, margin    *float64
	set             params
}

func newFilterFlags(cmd *cobra.Command) filterFlags {
	flags := cmd.Flags()
	f := filterFlags{
		cmd: cmd, set: setFlag(cmd),
		method:  flags.String("filter", "", "run the problem's nominal controller behind a safety filter: least-restrictive, qp or none"),
		nominal: flags.String("nominal", "", "with --filter: take the nominal controller from this problem file, not from the model"),
		rate:    flags.Float64("rate", 0, "with --filter=qp: how fast the edge may be approached (default: 10 over the horizon)"),
		margin:  flags.Float64("margin", 0, "with --filter: how far beyond the certified level to keep the value (default: the model's measured error)"),
	}
	flags.Lookup("filter").NoOptDefVal = string(model.LeastRestrictive)
	return f
}

func (f filterFlags) given() bool { return f.cmd.Flags().Changed("filter") }

// takeMethod returns the arguments without the method of `--filter qp`. As the flag may stand
// alone, its value comes as an argument unless it is joined by =.
func (f filterFlags) takeMethod(args []string) []string {
	i := slices.IndexFunc(args, func(arg string) bool {
		return slices.Contains([]model.FilterMethod{model.LeastRestrictive, model.QP, noFilter}, model.FilterMethod(arg))
	})
	if !f.given() || len(args) != 3 || i < 0 {
		return args
	}
	*f.method = args[i]
	return slices.Delete(slices.Clone(args), i, i+1)
}

func (f filterFlags) check() error {
	flags := f.cmd.Flags()
	for _, name := range []string{"nominal", "rate", "margin"} {
		if flags.Changed(name) && !f.given() {
			return fmt.Errorf("--%s goes with --filter", name)
		}
	}
	switch {
	case len(f.set) > 0 && *f.nominal == "":
		return errors.New("--set is for the file that --nominal names; a model's own parameters are fixed")
	case flags.Changed("rate") && *f.rate == 0:
		return errors.New("--rate must be above 0")
	}
	return nil
}

// controller returns the nominal controller for the model's system.
func (f filterFlags) controller(s *system.System) (*program.Program, error) {
	from, name := s, "the model's problem"
	if *f.nominal != "" {
		source, err := problems.Find(*f.nominal)
		if err == nil {
			from, err = problems.Trace(source, f.set)
		}
		if name = *f.nominal; err != nil {
			return nil, err
		}
	}
	switch {
	case !slices.Equal(from.StateNames(), s.StateNames()) || !slices.Equal(from.Controls, s.Controls):
		return nil, fmt.Errorf("%s has the states %v and the controls %v, and the model has %v and %v", name, from.StateNames(), from.Controls, s.StateNames(), s.Controls)
	case from.Nominal == nil:
		return nil, fmt.Errorf("%s has no controller to guard; add nominal({control: expression, ...}) to the problem file, and name that with --nominal", name)
	}
	return from.Nominal, nil
}

// loop returns the closed loop that the flags describe.
func (f filterFlags) loop(m loadedModel) (*filterLoop, error) {
	// Whether the model can have a filter at all is the first thing to say.
	if _, err := m.NewFilter(model.FilterOptions{Period: m.Horizon()}); err != nil {
		return nil, err
	}
	nominal, err := f.controller(m.file.System)
	if err != nil {
		return nil, err
	}
	l := &filterLoop{model: m, states: len(m.States())}
	if l.Guarded, err = reach.NewGuarded(m.file.System, nominal); err != nil {
		return nil, err
	}
	o := model.FilterOptions{Method: model.FilterMethod(*f.method), Period: l.Period(), Rate: *f.rate}
	if f.cmd.Flags().Changed("margin") {
		o.Margin = f.margin
	}
	guarding := o.Method != noFilter
	if !guarding {
		o.Method = model.LeastRestrictive
	}
	for range runtime.GOMAXPROCS(0) {
		filter, err := m.NewFilter(o)
		if err != nil {
			return nil, err
		}
		if guarding {
			l.guards = append(l.guards, filter)
		} else {
			l.guards = append(l.guards, bystander{filter})
		}
	}
	switch _, certified := m.Certificate(); {
	case !guarding || certified || o.Margin != nil:
	case m.file.Grid != nil:
		notef(f.cmd, "Note: a grid has no certificate, so the filter's margin is a rule of thumb. It must exceed the grid's error; --margin sets it.")
	default:
		notef(f.cmd, "Note: the model has no certificate, so the filter knows neither its level nor its error. See `hjlearn certify`.")
	}
	return l, nil
}

// bystander passes every control. Its filter only finds the worst disturbance.
type bystander struct{ *model.Filter }

func (b bystander) Apply(t float64, x, nominal []float64) *model.Decision {
	d := b.Filter.Apply(t, x, nominal)
	copy(d.Control, nominal)
	d.Changed, d.Infeasible = false, false
	return d
}

// filterLoop is the closed loop of a nominal controller and a filter.
type filterLoop struct {
	*reach.Guarded
	model   loadedModel
	states  int
	guards  []reach.Guard // one for each core
	results []reach.Intervention

	total  reach.Intervention
	failed int
	// Paths that start in the certified set and last the horizon, and those of them that failed.
	certified, certifiedFailed int
}

func (*filterLoop) columns() []string {
	return []string{"cost", inDomainColumn, "changed", "deviation", "infeasible_steps", "outside_steps"}
}

func (*filterLoop) open(kernels.Device, *modelfile.File, int) error { return nil }
func (*filterLoop) Close() error                                    { return nil }

func (l *filterLoop) run(ctx context.Context, chunk *table.Chunk, keep keeper) error {
	l.results = make([]reach.Intervention, chunk.Len())
	paths := make([]reach.Path, 16*len(l.guards)) // those that are in memory at once
	for first := 0; first < chunk.Len(); first += len(paths) {
		rows := min(len(paths), chunk.Len()-first)
		var group errgroup.Group
		for core, guard := range l.guards {
			group.Go(func() error {
				for i := core; i < rows; i += len(l.guards) {
					row := first + i
					l.results[row], paths[i] = l.Run(guard, chunk.Times[row], chunk.States[row*l.states:][:l.states], paths[i])
				}
				return ctx.Err()
			})
		}
		err := group.Wait()
		for i := 0; i < rows && keep != nil && err == nil; i++ {
			err = keep(first+i, paths[i])
		}
		if err != nil {
			return err
		}
	}
	l.countCertified(chunk)
	return nil
}

func (l *filterLoop) countCertified(chunk *table.Chunk) {
	horizon := l.model.Horizon()
	l.model.NewEvaluator().EvaluateAll(slices.Repeat([]float64{horizon}, chunk.Len()), chunk.States, func(row int, answer *model.Answer) {
		if t := chunk.Times[row]; answer.Certified && (t == horizon || t > horizon && l.model.file.System.Timeless()) {
			if l.certified++; !l.model.Kind().Good(l.results[row].Cost) {
				l.certifiedFailed++
			}
		}
	})
}

// lookAhead returns the times that a filter asks the model about, for paths of these lengths.
func (l *filterLoop) lookAhead(lengths []float64) []float64 {
	s, times := l.model.file.System, slices.Clone(lengths)
	if !s.HasDeadline() {
		for i, t := range times {
			times[i] = min(t, s.Horizon)
		}
	}
	return times
}

func (l *filterLoop) report(text *table.Text, row int, inDomain bool) {
	r := l.results[row]
	text.Floats(r.Cost)
	text.Bool(inDomain)
	text.Floats(r.Changed, r.Deviation)
	text.Int(r.Infeasible)
	text.Int(r.Outside)
	if !l.model.Kind().Good(r.Cost) {
		l.failed++
	}
	l.total.Add(r)
}

func (l *filterLoop) conclude(cmd *cobra.Command, rows int) {
	t, all := l.total, float64(max(rows, 1))
	notef(cmd, "%d of %d paths failed. The filter changed %.3g %% of the steps, for a mean deviation of %.3g; %d steps were infeasible, and %d outside the domain.",
		l.failed, rows, 100*t.Changed/all, t.Deviation/all, t.Infeasible, t.Outside)
	if c, _ := l.model.Certificate(); l.certified > 0 {
		claim := ""
		if bound := certify.Bound(l.certifiedFailed, l.certified, c.Beta); bound < 0.99 { // or it says nothing
			claim = fmt.Sprintf(" If the starts were drawn independently at random, then with confidence 1 - %g at most %.3g %% of such starts fail.", c.Beta, 100*bound)
		}
		notef(cmd, "%d of the %d from the certified set failed.%s", l.certifiedFailed, l.certified, claim)
	}
	if l.model.file.System.Timeless() && t.Changed > 0 {
		notef(cmd, "Where it acted, |dV/dt| was %.2g on average. Unless that is about 0, it looks only one horizon ahead.", t.Drift/t.Changed)
	}
}
