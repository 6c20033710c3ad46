// Package hjlearnv1 is the API: the messages of a job, and the gRPC services.
package hjlearnv1

// Final reports whether a job in this state is over.
func (s JobState) Final() bool {
	return s == JobState_SUCCEEDED || s == JobState_FAILED || s == JobState_CANCELLED
}

// JobStates returns the states that a job can be in.
func JobStates() []JobState {
	return []JobState{JobState_QUEUED, JobState_RUNNING, JobState_CANCELLING, JobState_SUCCEEDED, JobState_FAILED, JobState_CANCELLED}
}
