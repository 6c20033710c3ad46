package server

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestCallsOfEvaluateShareALimitOnMemory(t *testing.T) {
	s, size := newModelsService(nil), shape{states: 3, controls: 1}
	var releases []func()
	for len(releases) < 1000 {
		release, err := s.reserve(size, size.maxRows())
		if status.Code(err) == codes.Unavailable {
			break
		}
		releases = append(releases, release)
	}
	if calls := len(releases); calls < 64 || calls > 128 { // each holds 4 to 8 MiB
		t.Fatalf("%d of the largest calls fit", calls)
	}
	releases[0]()
	if _, err := s.reserve(size, size.maxRows()); err != nil {
		t.Errorf("after a call has ended: %v", err)
	}
}
