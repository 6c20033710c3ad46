package table

import (
	"io"
	"runtime"
)

// parallelRows is small enough for a chunk and its text to stay in a core's cache.
const parallelRows = 1536

// Map turns chunks into text on all cores and writes it in the order of the rows. It holds only a
// few chunks at a time. Each function from newWorker is given one chunk at a time. After a failed write
// Map does not wait for input that is being read, so the Reader must not be used again.
func (r *Reader) Map(w io.Writer, newWorker func() func(*Chunk, *Text)) error {
	type slot struct {
		work func(*Chunk, *Text)
		text Text
		done chan error
	}
	count := runtime.GOMAXPROCS(0) + 2 // one more to be read, and one to be written
	free, busy := make(chan *slot, count), make(chan *slot, count)
	for range count {
		free <- &slot{work: newWorker(), done: make(chan error, 1)}
	}
	defer close(free)
	go func() {
		defer close(busy)
		for chunk, err := range r.Chunks(parallelRows) {
			s, open := <-free
			if !open {
				return
			}
			busy <- s
			go func() {
				if err == nil {
					s.text.Reset()
					s.work(chunk, &s.text)
				}
				s.done <- err
			}()
		}
	}()
	for s := range busy {
		if err := <-s.done; err != nil {
			return err
		}
		if _, err := w.Write(s.text.Bytes()); err != nil {
			return err
		}
		free <- s
	}
	return nil
}
