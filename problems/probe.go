package problems

func (t *tracer) checkFinite() error { return nil }
