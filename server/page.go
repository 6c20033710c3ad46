package server

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/hjlearn/hjlearn/internal/job"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

//go:embed page
var pageFiles embed.FS

// pagePolicy lets a page load only our own files, and lets no script turn text into markup.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Parsing takes many times a request's size, so only CreateJob has room for the largest spec as JSON.
const maxPageRequest, maxCreateRequest = 1 << 20, job.MaxSpecBytes * 3 / 2

// mountPage adds the web page. Its files hold no data, and a browser cannot give a token for them.
// Its calls are private, and are no API: they change with the page.
func (p *process) mountPage(public, private *http.ServeMux) {
	files, _ := fs.Sub(pageFiles, "page")
	public.Handle("GET /page/", http.StripPrefix("/page", http.FileServerFS(files)))
	public.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if !p.access.admits(r.Header.Get("Authorization")) { // a browser shows the page all the same, which asks for the token
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
		}
		index, _ := fs.ReadFile(files, "index.html")
		_, _ = w.Write(index)
	})
	calls := map[string]pageCall{
		"Builtins": jsonCall(builtins), "Follow": jsonCall(p.followJob), "Files": jsonCall(p.problemFiles),
		"Slice": jsonCall(p.models.slice), "Path": jsonCall(p.models.path), "Download": p.models.download,
	}
	for _, method := range pb.Jobs_ServiceDesc.Methods {
		calls[method.MethodName] = func(ctx context.Context, body []byte, w http.ResponseWriter) error {
			reply, err := method.Handler(p.jobs, ctx, func(request any) error { return malformed(protojson.Unmarshal(body, request.(proto.Message))) }, nil)
			if err != nil {
				return err
			}
			return writeJSON(w, message{reply.(proto.Message)})
		}
	}
	for name, call := range calls {
		limit := int64(maxPageRequest)
		if name == "CreateJob" {
			limit = maxCreateRequest
		}
		private.Handle("POST /call/"+name, p.answering("/page/"+name, limit, call))
	}
}

// pageCall answers a request's body. If it fails, it has written nothing.
type pageCall func(ctx context.Context, body []byte, w http.ResponseWriter) error

var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument: http.StatusBadRequest, codes.NotFound: http.StatusNotFound, codes.AlreadyExists: http.StatusConflict,
	codes.FailedPrecondition: http.StatusConflict, codes.ResourceExhausted: http.StatusTooManyRequests, codes.Unavailable: http.StatusServiceUnavailable,
}

func (p *process) answering(method string, limit int64, call pageCall) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := p.observe(r.Context(), method, func() error {
			// No other site's form can send this type, even in a browser that does not say where a request is from.
			if r.Header.Get("Content-Type") != "application/json" {
				return invalid("the Content-Type must be application/json")
			}
			body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
			if err != nil {
				return invalid("the request is broken off, or larger than %d MiB", limit>>20)
			}
			return call(r.Context(), body, w)
		})
		if err != nil {
			http.Error(w, status.Convert(err).Message(), cmp.Or(httpStatuses[status.Code(err)], http.StatusInternalServerError))
		}
	}
}

func jsonCall[Request, Reply any](answer func(context.Context, Request) (Reply, error)) pageCall {
	return func(ctx context.Context, body []byte, w http.ResponseWriter) error {
		var request Request
		if err := json.Unmarshal(body, &request); err != nil {
			return malformed(err)
		}
		reply, err := answer(ctx, request)
		if err != nil {
			return err
		}
		return writeJSON(w, reply)
	}
}

func malformed(err error) error {
	if err == nil {
		return nil
	}
	return invalid("%.400v", err)
}

func writeJSON(w http.ResponseWriter, reply any) error {
	text, err := json.Marshal(reply)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(text) // nobody is left to tell
	}
	return err
}

// message is one of the API's, in its own JSON.
type message struct{ proto.Message }

func (m message) MarshalJSON() ([]byte, error) { return protojson.Marshal(m.Message) }
