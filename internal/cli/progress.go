package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// watcher shows a job's events: as a bar on a terminal, and otherwise as a line for each tenth.
type watcher struct {
	out     io.Writer
	columns int // of the terminal, or 0
	drawn   int // the length of the bar on show
	tenths  int

	started *pb.Started
	result  *pb.Result
	refused *pb.Certificate
	history history
}

func newWatcher(out io.Writer) *watcher {
	w := &watcher{out: out}
	if file, ok := out.(*os.File); ok {
		w.columns, _, _ = term.GetSize(int(file.Fd()))
	}
	return w
}

func (w *watcher) see(event *pb.Event) {
	switch news := event.GetNews().(type) {
	case *pb.Event_Started:
		s := news.Started
		w.started = s
		var sizes []string
		if s.GetDegree() > 0 {
			sizes = append(sizes, fmt.Sprint("degree ", s.GetDegree()))
		}
		if s.GetDepth() > 0 {
			sizes = append(sizes, fmt.Sprintf("%d layers of %d", s.GetDepth(), s.GetWidth()))
		}
		line := fmt.Sprintf("%s on %s: %s, batch %d", s.GetProblem(), s.GetDevice(), strings.Join(sizes, " or "), s.GetBatch())
		if s.GetStep() > 0 {
			line += fmt.Sprintf(", from step %d", s.GetStep())
		}
		w.say(line)
	case *pb.Event_State:
		if s := news.State; s.GetState() == pb.JobState_QUEUED && s.GetReason() != "" {
			w.say("Back in the queue: " + s.GetReason())
		}
	case *pb.Event_Metrics:
		w.history.add(news.Metrics)
		if w.refused = news.Metrics.GetRefused(); w.refused == nil {
			w.draw(news.Metrics)
		}
	case *pb.Event_Result:
		w.result = news.Result
	}
}

func (w *watcher) draw(m *pb.Metrics) {
	line := fmt.Sprintf("  step %d", m.GetStep())
	if m.GetRollouts() > 0 {
		line = fmt.Sprintf("  %d rollouts", m.GetRollouts())
	}
	digits := 2
	if m.GetPhase() != "" { // costs, whose late digits are what moves
		line, digits = line+"  "+m.GetPhase(), 5
	}
	for _, loss := range m.GetLosses() {
		line += fmt.Sprintf("  %s %.*g", loss.GetName(), digits, loss.GetValue())
	}
	w.bar(m.GetProgress(), m.GetTimeLeft().AsDuration(), line)
}

func (w *watcher) bar(share float64, left time.Duration, details string) {
	const cells = 20
	full := int(cells * share)
	line := fmt.Sprintf("[%s%s] %3.0f%%  %v left%s", strings.Repeat("#", full), strings.Repeat("-", cells-full), 100*share, left.Round(time.Second), details)
	if w.columns > 0 {
		line = line[:min(len(line), w.columns-1)]
		w.print(fmt.Sprintf("\r%-*s", w.drawn, line))
		w.drawn = len(line)
	} else if tenths := int(10 * share); tenths >= w.tenths {
		w.print(line + "\n")
		w.tenths = tenths + 1
	}
}

// endLine moves below the bar.
func (w *watcher) endLine() {
	if w.drawn > 0 {
		w.print("\n")
		w.drawn = 0
	}
}

// say prints a line of its own.
func (w *watcher) say(line string) {
	w.endLine()
	w.print(line + "\n")
}

func (w *watcher) print(text string) { _, _ = io.WriteString(w.out, text) }
