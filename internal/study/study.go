// Package study writes the findings of a feedback.Study as tables and plots.
package study

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/feedback"
	"github.com/hjlearn/hjlearn/internal/plot"
	"github.com/hjlearn/hjlearn/internal/table"
)

// Row is a finding at one value of the parameter.
type Row struct {
	Rung float64
	feedback.Finding
}

// Report is a study's findings so far.
type Report struct {
	Parameter string
	States    []string
	Rows      []Row
}

// Name returns a cell's method, or LQR.
func Name(c feedback.Cell) string { return cmp.Or(string(c.Method), "LQR") }

// Write puts the tables and the plots in a folder.
func (r *Report) Write(folder string) error {
	against := func(label string, measure func(Row) float64) func(io.Writer) error {
		return func(w io.Writer) error { return plot.Figure(w, plot.PNG, 2, r.curves(label, measure)) }
	}
	byStart := func(label string, measure func(cost, optimal float64) float64) func(io.Writer) error {
		return func(w io.Writer) error { return plot.Figure(w, plot.PNG, 4, r.scatters(label, measure)) }
	}
	for name, write := range map[string]func(io.Writer) error{
		"study.csv":         r.writeSummary,
		"costs.csv":         r.writeCosts,
		"cost_error.png":    against("error of the cost (NMAE)", func(row Row) float64 { return row.CostError }),
		"control_error.png": against("error of the control (NMRSE)", func(row Row) float64 { return row.ControlError }),
		"seconds.png":       against("training time in seconds", func(row Row) float64 { return row.Took.Seconds() }),
		"costs.png":         byStart("learned cost", func(cost, _ float64) float64 { return cost }),
		"excess.png":        byStart("learned / optimal - 1", func(cost, optimal float64) float64 { return cost/optimal - 1 }),
	} {
		if err := atomicfile.Write(filepath.Join(folder, name), write); err != nil {
			return err
		}
	}
	return nil
}

func (r *Report) header(more ...string) (text table.Text) {
	columns := append([]string{"method", "degree", "sobolev"}, more...)
	text.Strings(table.Unique(r.Parameter, columns))
	text.Strings(columns...)
	text.EndRow()
	return text
}

func (row Row) begin(text *table.Text) {
	text.Coordinates(row.Rung)
	text.Strings(Name(row.Cell))
	text.Int(row.Degree)
	text.Int(row.Sobolev)
}

func (r *Report) writeSummary(w io.Writer) error {
	text := r.header("penalty", "seconds", "nmae", "nmrse", "steps", "escaped")
	for _, row := range r.Rows {
		row.begin(&text)
		text.Floats(row.Penalty, row.Took.Seconds(), row.CostError, row.ControlError)
		text.Int(row.Steps)
		text.Int(row.Escaped)
		text.EndRow()
	}
	_, err := w.Write(text.Bytes())
	return err
}

func (r *Report) writeCosts(w io.Writer) error {
	text := r.header(append(slices.Clone(r.States), "optimal_cost", "cost")...)
	for _, row := range r.Rows {
		for i, start := range row.Starts {
			row.begin(&text)
			text.Coordinates(append(slices.Clone(start), row.Optimal[i], row.Costs[i])...)
			text.EndRow()
		}
	}
	_, err := w.Write(text.Bytes())
	return err
}

// distinct lists what the rows have, in their order.
func distinct[T comparable](rows []Row, part func(Row) T) (parts []T) {
	for _, row := range rows {
		if !slices.Contains(parts, part(row)) {
			parts = append(parts, part(row))
		}
	}
	return parts
}

func (r *Report) series(c feedback.Cell) plot.Series {
	s := plot.Series{Name: Name(c), Colour: 1 + slices.Index([]feedback.Method{feedback.ClosedLoop, feedback.Trajectories, feedback.Points}, c.Method)}
	if c.Sobolev > 0 {
		s.Name += fmt.Sprint(", k = ", c.Sobolev)
	}
	if c.Sobolev > 1 {
		s.Style = plot.Dashed
	}
	return s
}

// curves returns a panel for each degree, with a measure against the parameter.
func (r *Report) curves(label string, measure func(Row) float64) (panels []plot.Panel) {
	positive := !slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Rung <= 0 })
	cells := distinct(r.Rows, func(row Row) feedback.Cell { return row.Cell })
	for _, degree := range distinct(r.Rows, func(row Row) int { return row.Degree }) {
		if degree == 0 {
			continue
		}
		panel := plot.Panel{Title: fmt.Sprint("degree ", degree), X: plot.Axis{Label: r.Parameter, Log: positive}, Y: plot.Axis{Label: label, Log: true}}
		for _, cell := range cells {
			s := r.series(cell)
			for _, row := range r.Rows {
				if row.Cell == cell && (cell.Degree == degree || cell.Degree == 0) && measure(row) != 0 {
					s.X, s.Y = append(s.X, row.Rung), append(s.Y, measure(row))
				}
			}
			if s.X != nil {
				panel.Series = append(panel.Series, s)
			}
		}
		panels = append(panels, panel)
	}
	return panels
}

// scatters returns a panel for each value of the parameter, with a measure of each start against
// its optimal cost, for the highest degree and the lowest order.
func (r *Report) scatters(label string, measure func(cost, optimal float64) float64) (panels []plot.Panel) {
	degree := slices.Max(distinct(r.Rows, func(row Row) int { return row.Degree }))
	sobolev := slices.Min(distinct(r.Rows, func(row Row) int { return cmp.Or(row.Sobolev, feedback.MaxSobolev) }))
	for _, rung := range distinct(r.Rows, func(row Row) float64 { return row.Rung }) {
		panel := plot.Panel{
			Title: fmt.Sprintf("%s = %g, degree %d", r.Parameter, rung, degree),
			X:     plot.Axis{Label: "optimal cost", Log: true}, Y: plot.Axis{Label: label, Log: true},
		}
		for _, row := range slices.Backward(r.Rows) {
			if row.Rung == rung && row.Degree == degree && row.Sobolev == sobolev {
				s := r.series(row.Cell)
				s.Style, s.X = plot.Dots, row.Optimal
				for i, cost := range row.Costs {
					s.Y = append(s.Y, measure(cost, row.Optimal[i]))
				}
				panel.Series = append(panel.Series, s)
			}
		}
		panels = append(panels, panel)
	}
	return panels
}
