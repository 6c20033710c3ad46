package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hjlearn/hjlearn/internal/atomicfile"
	"github.com/hjlearn/hjlearn/internal/export"
	"github.com/hjlearn/hjlearn/internal/plot"
	"github.com/hjlearn/hjlearn/internal/view"
)

var downloadFormats = slices.Concat([]string{string(plot.PNG), string(plot.SVG)}, export.Extensions)

// download gives a stored file, a picture of it or an export. It is whole and checked before any of it is sent.
func (s *modelsService) download(ctx context.Context, body []byte, w http.ResponseWriter) error {
	var request viewRequest
	if err := cmp.Or(malformed(json.Unmarshal(body, &request)), fileName.check("model", request.Model)); err != nil {
		return err
	}
	if request.Format != "" && !slices.Contains(downloadFormats, request.Format) {
		return invalid("format must be one of %s", strings.Join(downloadFormats, ", "))
	}
	folder, err := os.MkdirTemp(s.dir.Scratch, "download")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "model")
	if request.Format == "" {
		err = s.store.Fetch(ctx, request.Model, path)
	} else {
		err = s.onPlane(ctx, request, func(m loaded, plane view.Plane) error {
			path = filepath.Join(folder, fmt.Sprintf("%.60s%s", notPlain.ReplaceAllString(m.Name(), "_"), request.Format)) // C takes its names from the file's
			if err := convert(ctx, path, m, view.Figure{Planes: []view.Plane{plane}, Starts: request.starts(plane)}); err != nil {
				return errors.New(strings.ReplaceAll(err.Error(), folder+string(filepath.Separator), ""))
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	_, _ = io.Copy(w, file) // the browser refuses a file that falls short of its length
	return nil
}

var notPlain = regexp.MustCompile(`\W+`)

func convert(ctx context.Context, path string, m loaded, figure view.Figure) error {
	format, err := plot.FormatOf(path)
	if err != nil {
		_, err = export.Save(ctx, path, m.file, m.Model, export.Options{})
		return err
	}
	sheet, err := figure.Sheet(ctx)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error { return sheet.Write(w, format) })
}
