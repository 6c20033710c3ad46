package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// nameReport is the result of a command that has acted on a job or a file.
type nameReport struct {
	Name string `json:"name"`
	said string
}

func (r nameReport) text() string { return r.said }

// jobStatus is a job on a server.
type jobStatus struct{ *pb.Job }

// MarshalJSON gives the API's own message.
func (j jobStatus) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{UseProtoNames: true}.Marshal(j.Job)
}

func (j jobStatus) subject() string {
	spec := j.GetSpec()
	if start := job.StartModel(spec); start != nil && spec.GetProblem() == nil {
		return strings.TrimSpace(job.SubjectField(spec) + " " + j.GetStarted().GetProblem())
	}
	return cmp.Or(j.GetStarted().GetProblem(), spec.GetProblem().GetBuiltin(), spec.GetProblem().GetFilename(), "problem")
}

func (j jobStatus) state() string {
	state := strings.ToLower(j.GetState().String())
	if j.GetState() == pb.JobState_SUCCEEDED && len(j.GetResult().GetVerdict().GetFaults()) > 0 {
		return state + ", POOR"
	} else if j.GetState() != pb.JobState_SUCCEEDED && j.GetMetrics() != nil {
		return fmt.Sprintf("%s, %.0f%%", state, 100*j.GetMetrics().GetProgress())
	}
	return state
}

func (j jobStatus) created() string { return j.GetCreateTime().AsTime().Local().Format(time.DateTime) }

func (j jobStatus) report() report {
	result, output := j.GetResult(), pb.ArtifactName(j.GetName(), pb.ModelFile)
	if certificate := result.GetCertificate(); certificate != nil {
		return newCertifyReport(j.GetStarted(), certificate, result.GetElapsed().AsDuration(), output)
	}
	return newJobReport(j.GetStarted(), result, output)
}

func (j jobStatus) text() string {
	text := fmt.Sprintf("%s: %s on %s, created %s: %s\n", j.GetName(), j.subject(), j.GetSpec().GetDevice(), j.created(), j.state())
	if m := j.GetMetrics(); m != nil && j.GetState() == pb.JobState_RUNNING {
		done := fmt.Sprintf("Step %d, %.0f steps a second", m.GetStep(), m.GetStepsPerSecond())
		if m.GetRollouts() > 0 {
			done = fmt.Sprint(m.GetRollouts(), " rollouts")
		}
		text += fmt.Sprintf("%s, %v left.\n", done, m.GetTimeLeft().AsDuration().Round(time.Second))
	}
	if j.GetError() != "" {
		text += j.GetError() + "\n"
	}
	if j.GetResult() != nil {
		text += j.report().text()
	} else if j.Artifact(pb.CheckpointFile) != nil {
		text += "It has a checkpoint, which `hjlearn jobs download --checkpoint` fetches.\n"
	}
	return text
}

type jobList struct {
	Jobs []jobStatus `json:"jobs"`
}

func (l jobList) text() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAME\tCREATED\tPROBLEM\tDEVICE\tSTATE")
	for _, j := range l.Jobs {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%.40s\t%s\t%s\n", j.GetName(), j.created(), j.subject(), j.GetSpec().GetDevice(), j.state())
	}
	_ = table.Flush() // to memory
	return text.String()
}
