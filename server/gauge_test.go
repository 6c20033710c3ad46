package server

import "testing"

func TestARecountKeepsJobsThatAreBeingStored(t *testing.T) {
	var g queueGauge
	empty := func() (int, error) { return 0, nil }
	_, settle := g.add()
	_ = g.recount(empty)
	settle()
	length, settle := g.add()
	if settle(); length != 2 {
		t.Errorf("the second job makes a queue of %d", length)
	}
	_ = g.recount(empty)
	if length, _ := g.add(); length != 1 {
		t.Errorf("a job in an emptied queue makes %d", length)
	}
}
