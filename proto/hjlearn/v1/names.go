package hjlearnv1

// The files of a job.
const (
	ModelFile      = "model.safetensors"
	CheckpointFile = ModelFile + ".checkpoint"
	StartFile      = "start.safetensors"
	ProblemFiles   = "problem-files.binpb" // a Problem with only its Files
)

// ArtifactName returns the name of one of a job's files.
func ArtifactName(job, file string) string { return job + "/artifacts/" + file }

// Artifact returns one of the job's files, or nil.
func (j *Job) Artifact(file string) *Artifact {
	for _, artifact := range j.GetArtifacts() {
		if artifact.GetName() == ArtifactName(j.GetName(), file) {
			return artifact
		}
	}
	return nil
}

// CertificateName is the host name in the certificate that a server makes for itself. A client
// that is given such a certificate expects this name, at whatever address it finds the server.
const CertificateName = "hjlearn"

// ChunkSize is the most bytes of a file that one message carries.
const ChunkSize = 1 << 20

// PhaseStarting marks the Metrics that a server sends until an attempt has its own.
const PhaseStarting = "starting"
