package store

import (
	"context"

	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// Announce says that a process has these devices, for the length of a lease.
func (s *Store) Announce(ctx context.Context, process string, devices []string) error {
	return s.write(ctx, func(tx transaction) error {
		for _, device := range devices {
			if err := tx.exec("INSERT INTO workers VALUES ($1, $2, "+s.now+" + $3) ON CONFLICT (process, device) DO UPDATE SET lease_end = excluded.lease_end",
				process, device, s.config.Lease.Milliseconds()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Retire ends the leases of a process that is known to have ended, so that nobody waits for them.
func (s *Store) Retire(ctx context.Context, process string) error {
	return s.write(ctx, func(tx transaction) error {
		if err := tx.exec("DELETE FROM workers WHERE process = $1 OR lease_end < "+s.now, process); err != nil {
			return err
		}
		return tx.exec("UPDATE jobs SET lease_end = 0 WHERE state IN ($1, $2) AND worker = $3",
			int32(pb.JobState_RUNNING), int32(pb.JobState_CANCELLING), process)
	})
}

// Devices returns the kinds of device that living workers have.
func (s *Store) Devices(ctx context.Context) ([]string, error) {
	return query(ctx, s.database, column[string], "SELECT DISTINCT device FROM workers WHERE lease_end >= "+s.now)
}
