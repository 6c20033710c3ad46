package modelfile

import (
	"fmt"
	"reflect"

	"github.com/hjlearn/hjlearn/internal/program"
	"github.com/hjlearn/hjlearn/internal/system"
)

const tablePrefix = "table."

// lookups returns the file's instructions that read a table. It finds programs by their type, so
// that a new one cannot be forgotten.
func (f *File) lookups() (found []*program.Instruction) {
	var visit func(reflect.Value)
	visit = func(v reflect.Value) {
		switch kind := v.Kind(); {
		case !v.IsValid() || !v.CanInterface():
		case v.Type() == reflect.TypeFor[program.Instruction]():
			if in := v.Addr().Interface().(*program.Instruction); in.Op == program.Lookup {
				found = append(found, in)
			}
		case kind == reflect.Pointer:
			visit(v.Elem())
		case kind == reflect.Struct:
			for i := range v.NumField() {
				visit(v.Field(i))
			}
		case kind == reflect.Slice && (v.Type().Elem().Kind() == reflect.Struct || v.Type().Elem().Kind() == reflect.Pointer):
			for i := range v.Len() {
				visit(v.Index(i))
			}
		}
	}
	visit(reflect.ValueOf(f))
	return found
}

// addTables reports whether there are any.
func (f *File) addTables(tensors map[string]tensor) bool {
	lookups := f.lookups()
	for _, in := range lookups {
		tensors[tablePrefix+in.Table.Digest] = tensor{shape: []int{in.Table.Rows, in.Table.Columns}, data: in.Table.Values}
	}
	return lookups != nil
}

// takeTables gives the programs the tables that they name.
func (f *File) takeTables(tensors map[string]tensor) error {
	tables := map[string]*program.Table{}
	for _, in := range f.lookups() {
		digest := in.Table.Digest
		if tables[digest] == nil {
			name := tablePrefix + digest
			t := tensors[name]
			if len(t.shape) != 2 || min(t.shape[0], t.shape[1]) < 1 || max(t.shape[0], t.shape[1]) > len(t.data) || t.shape[0]*t.shape[1] != len(t.data) {
				return errMisshapen(fmt.Sprintf("%.50q", name))
			}
			// A certificate vouches for the tables through their digests.
			if tables[digest] = program.NewTable(t.shape[0], t.shape[1], t.data); tables[digest].Digest != digest || !system.Finite(t.data) {
				return fmt.Errorf("tensor %.50q does not match its name, or is not finite", name)
			}
		}
		in.Table = tables[digest]
	}
	return nil
}
