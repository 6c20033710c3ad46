package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/hjlearn/hjlearn/client"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// Train a model on a server, follow it, fetch it and ask it about two states.
func Example() {
	ctx := context.Background()
	c, err := client.New(os.Getenv("HJLEARN_SERVER"), client.Options{Token: os.Getenv("HJLEARN_TOKEN")})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = c.Close() }()

	job, err := c.Submit(ctx, &pb.JobSpec{
		Subject: &pb.JobSpec_Problem{Problem: &pb.Problem{Origin: &pb.Problem_Builtin{Builtin: "dubins"}}},
		Width:   24, Steps: 500,
	})
	if err != nil {
		log.Panic(err)
	}
	for event, err := range c.Watch(ctx, job.GetName(), 0) {
		if err != nil {
			log.Panic(err)
		}
		if change := event.GetState(); change != nil {
			fmt.Println(change.GetState())
		}
	}

	dir, err := os.MkdirTemp("", "models")
	if err == nil {
		err = c.DownloadFile(ctx, job.GetName(), filepath.Join(dir, "dubins.safetensors"))
	}
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	answers, err := c.Evaluate(ctx, job.GetName(), []float64{0, 0, 0, 0.9, 0, 0}, nil)
	if err != nil {
		log.Panic(err)
	}
	for _, value := range answers.GetValues() {
		fmt.Println("safe:", value > 0)
	}
	// Output:
	// QUEUED
	// RUNNING
	// SUCCEEDED
	// safe: false
	// safe: true
}

// Stop a job that is taking too long, and keep the model so far.
func ExampleClient_Cancel() {
	ctx := context.Background()
	c, err := client.New(os.Getenv("HJLEARN_SERVER"), client.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = c.Close() }()

	job, err := c.Submit(ctx, &pb.JobSpec{
		Subject: &pb.JobSpec_Problem{Problem: &pb.Problem{Origin: &pb.Problem_Builtin{Builtin: "air3d"}}},
		Steps:   1_000_000,
	})
	if err != nil {
		log.Panic(err)
	}
	for event, err := range c.Watch(ctx, job.GetName(), 0) {
		if event.GetMetrics() != nil {
			job, err = c.Cancel(ctx, job.GetName())
		}
		if err != nil {
			log.Panic(err)
		}
	}
	model, err := c.Model(ctx, pb.ArtifactName(job.GetName(), pb.CheckpointFile))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(model.GetStates(), model.GetWarnings())
	// Output: [x y theta] [the model is unfinished]
}
