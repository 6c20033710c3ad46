package program

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
)

func TestProgramsSurviveJSON(t *testing.T) {
	want := Program{Inputs: 3, Code: []Instruction{{Op: Const, Value: 0.1}, {Op: Const, Value: math.Inf(-1)}}, Outputs: []int{0, 4}}
	for op := Const + 1; op < NumOps; op++ {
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
		`null`,
	} {
		var p *Program
		if json.Unmarshal([]byte(text), &p) == nil && p.Check(1, 1) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
