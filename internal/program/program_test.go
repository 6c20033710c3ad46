package program

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
)

func TestProgramsSurviveJSON(t *testing.T) {
	want := Program{Inputs: 3, Code: []Instruction{{Op: Const, Value: 0.1}, {Op: Const, Value: math.Inf(-1)}}, Outputs: []int{0, 4}}
	for op := Const + 1; op < Lookup; op++ {
		in := Instruction{Op: op}
		copy(in.Operands(), []int{3, 1, 2})
		want.Code = append(want.Code, in)
	}
	text, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	var got Program
	if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, want) || got.Check(3, 2) != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLookupsStayWithinTheirTable(t *testing.T) {
	table := NewTable(2, 3, []float32{1, 2, 3, 4, 5, 6})
	p := Program{Inputs: 2, Code: []Instruction{{Op: Lookup, Args: [3]int{0, 1}, Table: table}}, Outputs: []int{2}}
	for _, c := range [][3]float64{{0, 1, 2}, {1, 0, 4}, {0.99, 2.5, 3}, {2, 3, 6}, {-1, 1e300, 3}, {math.Inf(1), math.NaN(), 4}} {
		if got := p.Eval(c[0], c[1])[0]; got != c[2] {
			t.Errorf("at row %v and column %v: got %v, want %v", c[0], c[1], got, c[2])
		}
	}
	if table.Digest == NewTable(3, 2, table.Values).Digest || table.Digest == NewTable(2, 3, []float32{1, 2, 3, 4, 5, 7}).Digest {
		t.Error("different tables have one digest")
	}
}

func TestUnsafeProgramsAreRefused(t *testing.T) {
	for _, text := range []string{
		`{"inputs": 1, "code": ["add 0 1"], "outputs": [1]}`,
		`{"inputs": 1, "code": ["add 0 -1"], "outputs": [1]}`,
		`{"inputs": 1, "code": ["add 0"], "outputs": [1]}`,
		`{"inputs": 1, "code": ["neg 0 0"], "outputs": [1]}`,
		`{"inputs": 1, "code": ["call 0"], "outputs": [1]}`,
		`{"inputs": 1, "code": ["const x"], "outputs": [1]}`,
		`{"inputs": 1, "code": [], "outputs": [1]}`,
		`{"inputs": 2, "code": [], "outputs": [1]}`,
		`{"inputs": 1, "code": ["lookup"], "outputs": [1]}`,
		`{"inputs": 1, "code": ["lookup 0 0"], "outputs": [1]}`,
		`{"inputs": 1, "code": ["lookup 0 0 unknown"], "outputs": [1]}`,
		`null`,
	} {
		var p *Program
		if json.Unmarshal([]byte(text), &p) == nil && p.Check(1, 1) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
