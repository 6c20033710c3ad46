package server

import (
	"bytes"
	"cmp"
	"context"
	"image/png"

	"github.com/hjlearn/hjlearn/internal/plot"
	"github.com/hjlearn/hjlearn/internal/view"
)

// viewRequest names a plane of a model, as plot's flags do.
type viewRequest struct {
	Model string             `json:"model"`
	Axes  []string           `json:"axes"`
	At    map[string]float64 `json:"at"`

	Quick  bool        `json:"quick"`  // for a slice while a slider moves
	Start  *plot.Point `json:"start"`  // of a path
	Format string      `json:"format"` // of a download: an extension, or none for the file itself
}

// onPlane calls use with the request's plane and a core. Its errors come from the request or the model.
func (s *modelsService) onPlane(ctx context.Context, request viewRequest, use func(loaded, view.Plane) error) error {
	_, m, err := s.load(ctx, "model", request.Model)
	if err != nil {
		return err
	}
	plane, mistake := view.NewPlane(m.file, m.Model, request.Axes, request.At)
	if mistake == nil {
		err = holding(ctx, s.cores, 1, func() { mistake = use(m, plane) })
	}
	return cmp.Or(err, malformed(mistake))
}

type axisReply struct {
	plot.Span
	Ticks []plot.Tick `json:"ticks"`
}

type sliceReply struct {
	Coordinates []plot.Span  `json:"coordinates"`
	At          []float64    `json:"at"`
	Axes        []string     `json:"axes"`
	X           axisReply    `json:"x"`
	Y           axisReply    `json:"y"`
	Aspect      float64      `json:"aspect"`
	Image       []byte       `json:"image"`
	Bar         plot.Bar     `json:"bar"`
	Layers      []plot.Layer `json:"layers"`
	Warnings    []string     `json:"warnings"`
}

func (s *modelsService) slice(ctx context.Context, request viewRequest) (reply sliceReply, err error) {
	seconds := 0.3
	if request.Quick {
		seconds = 0.015
	}
	err = s.onPlane(ctx, request, func(m loaded, plane view.Plane) error {
		cut := plane.Cut(plane.Nodes(seconds))
		scale := plane.Scale(cut)
		var image bytes.Buffer
		err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&image, scale.Paint(cut.Field))
		reply = sliceReply{
			Coordinates: plane.Coordinates, At: plane.At, Axes: []string{cut.X.Name},
			X: axisReply{cut.X, cut.X.Ticks()}, Y: axisReply{cut.Y, cut.Y.Ticks()},
			Aspect: plane.Aspect(), Image: image.Bytes(), Bar: scale.Bar(), Layers: cut.Layers, Warnings: warnings(m.Model),
		}
		if plane.Y != view.NoAxis {
			reply.Axes = append(reply.Axes, cut.Y.Name)
		}
		return err
	})
	return reply, err
}

func (r viewRequest) starts(plane view.Plane) (starts view.Points) {
	if r.Start != nil {
		plane.Add(&starts, float64(r.Start[0]), float64(r.Start[1]))
	}
	return starts
}

type pathReply struct {
	Layer   plot.Layer `json:"layer"`
	Outcome string     `json:"outcome"`
}

func (s *modelsService) path(ctx context.Context, request viewRequest) (reply pathReply, err error) {
	if request.Start == nil {
		return reply, invalid("a path needs a start")
	}
	err = s.onPlane(ctx, request, func(_ loaded, plane view.Plane) error {
		paths, err := plane.Follow(ctx, request.starts(plane))
		if err == nil {
			reply = pathReply{plane.Draw(paths[0]), plane.Tell(paths[0])}
		}
		return err
	})
	return reply, err
}
