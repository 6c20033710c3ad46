package cli

import (
	"bufio"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/table"
	"github.com/hjlearn/hjlearn/model"
)

const standardInput = "-"

// input is an open file, or standard input.
type input struct {
	*bufio.Reader
	name  string
	close func()
}

func openInput(cmd *cobra.Command, path string) (input, error) {
	if path == standardInput {
		return input{bufio.NewReader(cmd.InOrStdin()), "standard input", func() {}}, nil
	}
	return openFile(path)
}

func openFile(path string) (input, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return input{}, fmt.Errorf("%s is a folder; name a file", path)
	}
	file, err := os.Open(path)
	return input{bufio.NewReader(file), path, func() { _ = file.Close() }}, err
}

// holdsModel looks for the start of a safetensors file, which no text has: a small length and a brace.
func (in input) holdsModel() bool {
	start, _ := in.Peek(9)
	return len(start) == 9 && string(start[4:]) == "\x00\x00\x00\x00{"
}

// loadedModel is a model with the parts of its file that the public package keeps to itself.
type loadedModel struct {
	*model.Model
	file *modelfile.File
}

func readModel(cmd *cobra.Command, in input) (m loadedModel, err error) {
	if m.file, err = modelfile.Read(in); err != nil {
		return m, fmt.Errorf("%s: %w", in.name, err)
	}
	m.Model = model.Of(m.file)
	if !m.Finished() && m.Kind() == model.Minimize {
		notef(cmd, "Note: %s is unfinished: it holds the best law so far, which has had no verdict. Go on with --resume.", in.name)
	} else if !m.Finished() {
		notef(cmd, "Note: %s is unfinished: it is less accurate, and covers t up to %.4g of %g. Go on with --resume.",
			in.name, m.file.Covered, m.Horizon())
	}
	if faults := m.Faults(); len(faults) > 0 {
		notef(cmd, "Note: %s is a POOR model: %s.", in.name, strings.Join(faults, "; "))
	}
	return m, nil
}

// loadModel loads the first of a command's two arguments.
func loadModel(cmd *cobra.Command, args []string) (loadedModel, error) {
	in, err := openFile(args[0])
	misplaced := args[0] == standardInput || args[0] == exactReference
	if err == nil {
		defer in.close()
		misplaced = !in.holdsModel()
	}
	if misplaced && isModelFile(args[1]) {
		err = fmt.Errorf("%s is not a model and %s is one, so the arguments seem swapped; usage: %s", args[0], args[1], cmd.UseLine())
	}
	if err != nil {
		return loadedModel{}, err
	}
	return readModel(cmd, in)
}

func isModelFile(path string) bool {
	in, err := openFile(path)
	if err != nil {
		return false
	}
	defer in.close()
	return in.holdsModel()
}

func (m loadedModel) layout() table.Layout {
	return table.Layout{States: m.file.System.StateNames(), Defaults: m.file.System.Defaults(), DefaultTime: m.Horizon()}
}

// timeLike matches the name of a column that may have been meant as t.
var timeLike = regexp.MustCompile(`(?i)^(time|t[ (\[])`)

func readTable(cmd *cobra.Command, in input, layout table.Layout) (*table.Reader, error) {
	reader, err := table.NewReader(in, in.name, layout)
	if err != nil {
		return nil, err
	}
	columns := reader.Columns()
	if i := slices.IndexFunc(columns, timeLike.MatchString); i >= 0 && !reader.Timed() && !slices.Contains(layout.States, columns[i]) {
		notef(cmd, "Note: every row has %g to go. If column %.40q is the time-to-go, name it t.", layout.DefaultTime, columns[i])
	}
	for i, name := range layout.States[len(layout.States)-len(layout.Defaults):] {
		if !slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, name) }) {
			notef(cmd, "Note: there is no column %s, so every row has its default, %g.", name, layout.Defaults[i])
		}
	}
	return reader, nil
}

// withTable calls use with the model and the table of states that a command's arguments name.
func withTable(cmd *cobra.Command, args []string, use func(loadedModel, *table.Reader) error) error {
	m, err := loadModel(cmd, args)
	if err != nil {
		return err
	}
	in, err := openInput(cmd, args[1])
	if err != nil {
		return err
	}
	defer in.close()
	reader, err := readTable(cmd, in, m.layout())
	if err != nil {
		return err
	}
	return use(m, reader)
}
