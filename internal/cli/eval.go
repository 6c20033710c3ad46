package cli

import (
	"errors"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/table"
	"github.com/hjlearn/hjlearn/model"
)

const inDomainColumn = "in_domain"

func evalCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "eval MODEL TABLE",
		Short: "Give the value, its gradient and the best inputs for each row of a table",
		Long: "Give the value, its gradient and the best inputs for each row of a table, as CSV.\n" +
			"TABLE has a column for each state and may have t, the time-to-go; - is standard input.",
		Example: "  hjlearn eval air3d.safetensors states.csv > values.csv",
		Args:    takes("MODEL", "TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return unlessClosed(withTable(cmd, args, func(m loadedModel, reader *table.Reader) error {
				return evaluate(cmd, m.Model, reader)
			}))
		},
	}
}

func evaluate(cmd *cobra.Command, m *model.Model, reader *table.Reader) error {
	added := []string{table.ValueColumn}
	for _, state := range m.States() {
		added = append(added, "d_"+state.Name)
	}
	added = slices.Concat(added, m.Controls(), m.Disturbances(), []string{inDomainColumn})
	_, certified := m.Certificate()
	if certified {
		added = append(added, "certified")
	}

	var rows, outside atomic.Int64
	err := reader.Map(cmd.OutOrStdout(), func() func(*table.Chunk, *table.Text) {
		evaluator := m.NewEvaluator()
		return func(chunk *table.Chunk, text *table.Text) {
			text.Header(chunk, added)
			evaluator.EvaluateAll(chunk.Times, chunk.States, func(row int, answer *model.Answer) {
				text.Input(chunk, row)
				text.Floats(answer.Value)
				text.Floats(answer.Gradient...)
				text.Floats(answer.Control...)
				text.Floats(answer.Disturbance...)
				if text.Bool(answer.InDomain); certified {
					text.Bool(answer.Certified)
				}
				text.EndRow()
				if !answer.InDomain {
					outside.Add(1)
				}
			})
			rows.Add(int64(chunk.Len()))
		}
	})
	if err == nil {
		noteOutside(cmd, int(outside.Load()), int(rows.Load()))
	}
	return err
}

func noteOutside(cmd *cobra.Command, outside, rows int) {
	if outside > 0 {
		notef(cmd, "Note: %d of %d rows are outside the states, parameters or times that the model covers. They have %s false; do not trust their results.",
			outside, rows, inDomainColumn)
	}
}

// unlessClosed drops the error of writing to a reader, such as head, that has seen enough.
func unlessClosed(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}
