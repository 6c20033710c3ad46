package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hjlearn/hjlearn/internal/job"
	"github.com/hjlearn/hjlearn/kernels"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// launcher runs a command's job: here, in hjlearn-cuda or on a server.
type launcher struct {
	app    App
	cmd    *cobra.Command
	spec   *pb.JobSpec
	seed   *uint64
	server *remote
	detach *bool
	show   func(report) error
}

// launcherFlags adds the flags that all jobs share.
func (a App) launcherFlags(cmd *cobra.Command, spec *pb.JobSpec) launcher {
	deviceFlag(cmd, &spec.Device)
	return launcher{
		app: a, cmd: cmd, spec: spec, seed: seedFlag(cmd), server: serverFlags(cmd, ""), show: jsonFlag(cmd),
		detach: cmd.Flags().Bool("detach", false, "with --server, print the job's name and leave it running"),
	}
}

// launch returns the watcher that followed the job, or nil if the job was detached or never launched.
func (l launcher) launch(place job.Place) (*watcher, error) {
	flags, spec := l.cmd.Flags(), l.spec
	for _, name := range []string{"steps", "width", "depth", "batch", "degree", "sobolev"} {
		if flags.Changed(name) && l.cmd.Flag(name).Value.String() == "0" { // a spec takes 0 for "not given"
			return nil, fmt.Errorf("%s must be at least 1", name)
		}
	}
	if flags.Changed("seed") {
		spec.Seed = l.seed
	}
	ctx, stop := interruptible(l.cmd)
	defer stop()
	if *l.detach {
		return nil, l.server.detach(ctx, spec, place, l.show)
	}
	w := newWatcher(l.cmd.ErrOrStderr())
	defer w.endLine()
	if flags.Changed("server") {
		return w, l.server.run(ctx, spec, place, w)
	}
	return w, l.app.dispatch(l.cmd, spec.GetDevice(),
		func(device kernels.Device) error { return job.Run(ctx, device, spec, place, w.see) },
		func(binary string) error { return job.Child{Binary: binary}.Run(ctx, spec, place, w.see) })
}
