package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/hjlearn/hjlearn/client"
	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

func usualServer() string { return cmp.Or(os.Getenv("HJLEARN_SERVER"), client.DefaultAddress) }

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List, watch, cancel, delete and download a server's jobs",
		Long:  "List, watch, cancel, delete and download a server's jobs. JOB is jobs/ID, or just the ID. $HJLEARN_SERVER replaces the default server.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	server := serverFlags(cmd, usualServer())
	cmd.AddCommand(
		listCommand(server),
		jobCommand(server, "get", "Show a job", func(cmd *cobra.Command, c *client.Client, name string) (report, error) {
			found, err := c.Job(cmd.Context(), name)
			return jobStatus{found}, err
		}),
		jobCommand(server, "watch", "Follow a job to its end; Ctrl-C leaves it running", func(cmd *cobra.Command, c *client.Client, name string) (report, error) {
			w := newWatcher(cmd.ErrOrStderr())
			server.say = w.say
			defer w.endLine()
			return watchJob(cmd.Context(), c, name, w)
		}),
		jobCommand(server, "cancel", "Stop a job, which keeps its last checkpoint", func(cmd *cobra.Command, c *client.Client, name string) (report, error) {
			if _, err := c.Cancel(cmd.Context(), name); err != nil {
				return nil, err
			}
			ended, err := c.Wait(cmd.Context(), name)
			return jobStatus{ended}, err
		}),
		jobCommand(server, "delete", "Remove a job that is over, with its model", func(cmd *cobra.Command, c *client.Client, name string) (report, error) {
			return nameReport{name, "Deleted " + name + ".\n"}, c.Delete(cmd.Context(), name)
		}),
		downloadCommand(server), curvesCommand(server),
	)
	return cmd
}

// jobCommand returns a subcommand that acts on one job.
func jobCommand(server *remote, verb, short string, act func(cmd *cobra.Command, c *client.Client, name string) (report, error)) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " JOB", Short: short, Args: takes("JOB")}
	show := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		name := args[0]
		if !strings.Contains(name, "/") {
			name = "jobs/" + name
		}
		ctx, stop := interruptible(cmd)
		defer stop()
		cmd.SetContext(ctx)
		return server.with(func(c *client.Client) error {
			result, err := act(cmd, c, name)
			if err != nil && ctx.Err() != nil {
				return job.ErrInterrupted
			} else if err != nil {
				return err
			}
			return show(result)
		})
	}
	return cmd
}

// watchJob shows where a job stands, and then its news.
func watchJob(ctx context.Context, c *client.Client, name string, w *watcher) (report, error) {
	found, err := c.Job(ctx, name)
	if err != nil {
		return nil, err
	}
	if found.GetState() == pb.JobState_QUEUED {
		w.say(name + " is waiting for a device.")
	} else if found.GetStarted() != nil && !found.GetState().Final() {
		w.see(&pb.Event{News: &pb.Event_Started{Started: found.GetStarted()}})
	}
	if err := follow(ctx, c, name, found.GetLastSequence(), w); err != nil {
		return nil, err
	}
	if found, err = c.Job(ctx, name); err != nil {
		return nil, err
	}
	return jobStatus{found}, failure(found)
}

func downloadCommand(server *remote) *cobra.Command {
	var output string
	var checkpoint bool
	cmd := jobCommand(server, "download", "Fetch a job's model, and check its checksum", func(cmd *cobra.Command, c *client.Client, name string) (report, error) {
		if output == "" {
			return nil, fmt.Errorf("name the model file to write; usage: %s", cmd.UseLine())
		}
		if checkpoint {
			name = pb.ArtifactName(name, pb.CheckpointFile)
		}
		return nameReport{name, "Wrote " + output + ".\n"}, c.DownloadFile(cmd.Context(), name, output)
	})
	cmd.Use += " -o MODEL"
	cmd.Flags().StringVarP(&output, "output", "o", "", "the model file to write")
	cmd.Flags().BoolVar(&checkpoint, "checkpoint", false, "fetch the last checkpoint of a job that has not succeeded")
	return cmd
}

func listCommand(server *remote) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List jobs, newest first", Args: takes()}
	stateName := cmd.Flags().String("state", "", "list only jobs that are queued, running, cancelling, succeeded, failed or cancelled")
	limit := cmd.Flags().Uint("limit", 50, "list at most this many; 0 lists all")
	show := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		state := pb.JobState(pb.JobState_value[strings.ToUpper(*stateName)])
		if state == 0 && *stateName != "" {
			return fmt.Errorf("state %q is unknown; choose from %s", *stateName, strings.ToLower(fmt.Sprint(pb.JobStates())))
		}
		return server.with(func(c *client.Client) error {
			list := jobList{Jobs: []jobStatus{}}
			for found, err := range c.Jobs(cmd.Context(), state) {
				if err != nil {
					return err
				}
				if *limit > 0 && uint(len(list.Jobs)) == *limit {
					notef(cmd, "Note: there are more than these %d; --limit 0 lists all.", *limit)
					break
				}
				list.Jobs = append(list.Jobs, jobStatus{found})
			}
			return show(list)
		})
	}
	return cmd
}

func healthCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "health", Short: "Succeed if a server is up and can use its database", Args: takes()}
	server := serverFlags(cmd, usualServer())
	cmd.RunE = func(*cobra.Command, []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		return server.with(func(c *client.Client) error {
			health, err := healthpb.NewHealthClient(c.Connection()).Check(ctx, new(healthpb.HealthCheckRequest))
			if err == nil && health.GetStatus() != healthpb.HealthCheckResponse_SERVING {
				err = errors.New("the server is up but not serving; its log says why")
			}
			return err
		})
	}
	return cmd
}
