package reach

import (
	"context"
	"time"
)

// interim examines a model while it trains. It changes nothing in the run.
type interim struct {
	examiner *examiner
	trainer  *trainer
	due      time.Time
	verdict  *Verdict
}

// latest returns the last verdict, after making a new one from a single pass if that is due.
func (i *interim) latest(ctx context.Context) (*Verdict, error) {
	const share = 0.02 // of the run's time
	began, t := time.Now(), i.trainer
	ending := float64(t.left())*t.stepTime() < 1                                    // so near the end, it could overrun a budget
	early := t.reached() == 0 || t.system.Endless && t.reached() < t.system.Horizon // such a model steers by its horizon
	if began.Before(i.due) || early || ending {
		return i.verdict, nil
	}
	file, err := t.snapshot(true, 0)
	if err != nil {
		return i.verdict, err
	}
	e := *i.examiner
	e.horizon = file.Covered
	verdict, err := e.verdict(ctx, file, 1)
	if err != nil {
		return i.verdict, err
	}
	verdict.Faults = nil // they are for a finished model
	i.verdict, i.due = &verdict, began.Add(max(time.Second, time.Duration(float64(time.Since(began))/share)))
	return i.verdict, nil
}
