//go:build linux

package server_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"image/png"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"google.golang.org/grpc/codes"

	"github.com/hjlearn/hjlearn/client"
	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/model"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the web page")

// tab is a page in Chromium.
type tab struct {
	t         testing.TB
	ctx       context.Context
	downloads string
	console   transcript
}

func browse(t testing.TB, url string) *tab {
	t.Helper()
	binary, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	b := &tab{t: t, downloads: t.TempDir()}
	ctx, quit := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(binary), chromedp.WSURLReadTimeout(patience(t)),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() {
		if b.ctx = ctx; t.Failed() {
			b.shoot("failure")
			t.Log("the console said:\n", b.console.String())
		}
		_ = chromedp.Cancel(ctx)
		quit()
	})
	check(t, chromedp.Do(ctx, chromedp.EmulateViewport(1360, 860)))
	limited, stop := context.WithTimeout(ctx, patience(t))
	t.Cleanup(stop)
	b.ctx = limited
	must(chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.downloads}))(t)
	messages := chromedp.Console(b.ctx)
	go func() {
		for message, err := range messages {
			if err == nil {
				_, _ = fmt.Fprintln(&b.console, message.Text)
			}
		}
	}()
	b.do(chromedp.Navigate(url))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *tab, script string) T {
	b.t.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise)))(b.t)
}

func (b *tab) click(selector string) {
	b.do(chromedp.Click(chromedp.CSS(selector), chromedp.NodeVisible))
}

// press gives an element the focus, and types.
func (b *tab) press(selector, keys string) {
	b.do(chromedp.Focus(chromedp.CSS(selector), chromedp.NodeVisible), chromedp.KeyEvent(keys))
}

// shows waits until an element is visible and its text matches, and returns the pattern's groups.
func (b *tab) shows(selector, pattern string) (groups []string) {
	b.t.Helper()
	eventually(b.t, selector+" shows "+pattern, func() bool {
		if trouble := evaluate[string](b, `trouble.textContent`); trouble != "" && selector != "#trouble" {
			b.t.Fatalf("waiting for %s to show %s, the page says %q", selector, pattern, trouble)
		}
		text := evaluate[string](b, fmt.Sprintf(`(e => e?.checkVisibility() ? "\n" + (e.innerText ?? e.outerHTML) : "")(document.querySelector(%q))`, selector))
		groups = regexp.MustCompile(pattern).FindStringSubmatch(text)
		return text != "" && groups != nil
	})
	return groups
}

func (b *tab) open(job, state string) {
	b.t.Helper()
	b.click(`#jobs a[href="#` + job + `"]`)
	b.shows("#report", job+".*"+state)
}

func (b *tab) downloaded(format, name string) (content []byte) {
	b.t.Helper()
	b.click(fmt.Sprintf("[data-format=%q]", format))
	eventually(b.t, name+" is downloaded", func() bool {
		content, _ = os.ReadFile(filepath.Join(b.downloads, name))
		return len(content) > 0
	})
	return content
}

func (b *tab) shoot(name string) {
	if *screenshots != "" {
		picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b.t)
		check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}

// unsafeShare is how much of the heat map is orange.
const unsafeShare = `{
	const copy = new OffscreenCanvas(heat.width, heat.height).getContext("2d");
	copy.drawImage(heat, 0, 0);
	const { data } = copy.getImageData(0, 0, heat.width, heat.height);
	data.filter((red, i) => i % 4 == 0 && red > data[i + 2]).length * 4 / data.length;
}`

// TestPage does all that a user can, in one browser since that is slow to start.
func TestPage(t *testing.T) {
	const token, name = "correct-horse-battery", `<img src=x onerror=alert>`
	web, tokenFile := freeAddress(t), filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(tokenFile, []byte(token), 0o600))
	s := serveIn(t, t.TempDir(), []string{oneCore}, "--http", web, "--token-file", tokenFile)
	s.Client = connect(t, s.address, client.Options{Token: token})
	b := browse(t, "http://"+web)

	b.press("#token", "wrong"+kb.Enter)
	b.shows("#refusal", "refused")
	b.shoot("token")
	b.press("#token", token+kb.Enter)
	b.shows("#verdict", "No mistakes")

	// A mistake shows at its line, and the draft outlives a reload.
	b.press("#builtin", "d")
	eventually(t, "dubins is in the editor", func() bool { return evaluate[string](b, `filename.value`) == "dubins" })
	evaluate[any](b, `source.focus(), source.setSelectionRange(0, 0)`)
	b.do(chromedp.KeyEvent(kb.ArrowDown + "fail('<b>no')" + kb.Enter))
	b.shows("#verdict", "Line 2: .*<b>no")
	b.do(chromedp.Reload())
	b.shows("#gutter li:nth-child(2).wrong", "")
	b.shoot("editor")
	b.click("#to-line")
	b.do(chromedp.KeyEvent(kb.Delete))
	b.shows("#verdict", "No mistakes")

	// A problem goes with its files, and shows its checkpoint and curves while it trains.
	evaluate[any](b, `filename.value = ""`)
	b.press("#filename", name)
	evaluate[any](b, `source.value = source.value.replace("theta: u", 'theta: u * field("grip.csv", {x: (-1, 1)})')`)
	b.press("#preset", "a")
	b.shows("#verdict", "grip.csv")
	grip := filepath.Join(t.TempDir(), "grip.csv")
	check(t, os.WriteFile(grip, []byte("1,0.5,1\n"), 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{grip}))
	b.press("#params", "radius=0.5"+kb.Enter)
	b.shows("#title", name)
	b.shows("#warnings", "unfinished")
	b.shows("#curves", `step [1-9]`)
	b.shoot("training")
	first := evaluate[string](b, `location.hash.slice(1)`)
	if spec := s.job(first).GetSpec(); spec.GetProblem().GetParams()["radius"] != 0.5 || spec.GetPreset() != "accurate" {
		t.Errorf("the job is for %v", spec)
	}

	unwanted, trained := s.submit(tiny(endless)), s.submit(tiny(1500))
	b.open(unwanted, "queued")
	b.click("#cancel")
	b.shows("#state", "cancelled")
	evaluate[any](b, `confirm = () => true, null`)
	b.click("#delete")
	b.shows("#editor", "")
	refused(t, errorOf(s.Job(t.Context(), unwanted)), codes.NotFound)

	// The page follows a job from the queue to its end.
	b.open(trained, "queued")
	b.shows("#no-slice", "first checkpoint")
	must(s.Cancel(t.Context(), first))(t)
	b.shows("#report", "Verdict from")
	b.shows("#jobs", name+`\s+cancelled`)
	eventually(t, "the finished model is drawn", func() bool {
		return evaluate[bool](b, `sliders.lastChild?.lastChild.value == 1 && !warnings.textContent.includes("unfinished")`)
	})
	content := s.download(trained)
	if !bytes.Equal(b.downloaded("", "dubins.safetensors"), content) {
		t.Error("the download is not the job's model")
	}
	curves := filepath.Join(t.TempDir(), "curves.svg")
	hjlearn(t, "jobs", "curves", trained, "-o", curves, "--server", s.address, "--token-file", tokenFile)
	mentions(t, string(must(os.ReadFile(curves))(t)), ">dubins<", ">step<")
	mentions(t, string(b.downloaded(".c", "dubins.c")), "dubins_")

	// With no time to go, the unsafe set is the failure set, whose area is known.
	b.press(`[aria-label="time to go"]`, kb.Home)
	eventually(t, "the slider has redrawn the slice", func() bool { return math.Abs(evaluate[float64](b, unsafeShare)-math.Pi*0.25*0.25/4) < 0.001 })
	b.do(chromedp.KeyEvent(kb.End))

	// A path begins where the mouse or the keys point.
	evaluator := must(model.Read(bytes.NewReader(content)))(t).NewEvaluator()
	b.press("#panel", strings.Repeat(kb.ArrowLeft, 3)+kb.ArrowUp+kb.Enter)
	b.shows("#outcome", `x = -0.12, y = 0.04 .* FAILS`)
	box := evaluate[[]float64](b, `(r => [r.left, r.top, r.width])(heat.getBoundingClientRect())`)
	b.do(chromedp.MouseClickXY(box[0]+0.1*box[2], box[1]+0.4*box[2]))
	var told []float64
	for _, number := range b.shows("#outcome", `x = (\S+), y = (\S+) the value is (\S+)\. The path keeps safe`)[1:] {
		told = append(told, must(strconv.ParseFloat(number, 64))(t))
	}
	if want := []float64{-0.8, 0.2, evaluator.Evaluate(1, []float64{-0.8, 0.2, 0}).Value}; !slices.EqualFunc(told, want, func(a, b float64) bool { return math.Abs(a-b) < 0.01 }) {
		t.Errorf("the page says %v, want %v", told, want)
	}
	b.shows("#path path", `d="M0\.(09|10)`)
	b.shoot("path")
	must(png.Decode(bytes.NewReader(b.downloaded(".png", "dubins.png"))))(t)
	b.press("#y-axis", "t")
	b.shows("#y-ticks", "π/2")
	b.shows("#sliders", `^\sy\s`)

	b.press("#epsilon", kb.Home)
	b.click("#certify")
	b.shows("#report", "With confidence")
	b.shows("#legend", "certified level")
	b.shoot("certificate")
	b.do(chromedp.EmulateViewport(400, 800))
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}))(t)
	if width := evaluate[int](b, `document.documentElement.scrollWidth`); width > 400 {
		t.Errorf("on a narrow screen the page is %d wide", width)
	}
	b.shoot("narrow")
	b.do(chromedp.EmulateViewport(1360, 860))

	law := s.submit(&pb.JobSpec{Subject: builtin("vanderpol"), Model: "polynomial", Method: "points", Degree: 4, Steps: 5, Batch: 32})
	b.open(law, "")
	b.shows("#legend", "closed-loop flow")
	b.press("#panel", kb.Enter)
	b.shows("#outcome", "y1 = .* limits")
	b.shoot("law")

	// A copy has the job's parameters and files, and its slice is to scale.
	b.do(chromedp.Reload()) // which empties the file chooser
	b.open(first, "cancelled")
	b.click("#copy")
	b.shows("#verdict", "No mistakes")
	evaluate[any](b, `source.value = source.value.replace('"x", -1, 1', '"x", -1, 2'), null`)
	b.click("#train")
	b.shows("#x-ticks", "2")
	copied := s.job(evaluate[string](b, `location.hash.slice(1)`))
	must(s.Cancel(t.Context(), copied.GetName()))(t)
	if got, want := copied.GetSpec().GetProblem(), s.job(first).GetSpec().GetProblem(); !maps.Equal(got.GetFileSha256(), want.GetFileSha256()) || !maps.Equal(got.GetParams(), want.GetParams()) {
		t.Errorf("the copy is of %v, want %v", got, want)
	}
	if aspect := evaluate[float64](b, `heat.clientWidth / heat.clientHeight`); math.Abs(aspect-1.5) > 0.01 {
		t.Errorf("a slice of 3 by 2 has the shape %g", aspect)
	}
	b.shoot("copy")

	// Fifty newer jobs push those to a second page. The first holds the slot, so that none of them trains.
	s.submit(tiny(endless))
	for range 49 {
		s.submit(tiny(1))
	}
	b.click("#older")
	b.shows("#jobs", name)
	b.click("#newer")
	eventually(t, "the newest jobs are back", func() bool { return evaluate[bool](b, `jobs.children.length == 50 && newer.hidden`) })

	b.do(chromedp.Navigate("http://" + web + "/#jobs/none"))
	b.shows("#trouble", "jobs/none")
	for line := range strings.Lines(b.console.String()) { // such as an exception, or what the policy blocked
		if !strings.Contains(line, "the server responded with a status of 4") {
			t.Errorf("the console says %s", line)
		}
	}
}

// pageCall returns the status and the body. The headers are names and values in turn.
func pageCall(t testing.TB, url, body string, headers ...string) string {
	t.Helper()
	return fetch(t, http.DefaultClient, http.MethodPost, url, body, append([]string{"Content-Type", "application/json"}, headers...)...)
}

func TestPageCallsAreGuarded(t *testing.T) {
	web, tokenFile := freeAddress(t), filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(tokenFile, []byte("correct-horse-battery"), 0o600))
	serve(t, "--http", web, "--token-file", tokenFile, "--cpu-slots=0")
	mentions(t, get(t, http.DefaultClient, "http://"+web), "401", "needs its token")
	for _, method := range []string{"Builtins", "Follow", "Files", "Slice", "Path", "Download", "CreateJob", "GetJob", "ListJobs", "CancelJob", "DeleteJob"} {
		mentions(t, pageCall(t, "http://"+web+"/call/"+method, "{}", "Authorization", "Bearer wrong"), "401")
	}

	web = freeAddress(t)
	s := serve(t, "--http", web, "--cpu-slots=0")
	url := "http://" + web + "/call/"
	const create = `{"spec": {"problem": {"builtin": "dubins"}}}`
	for _, headers := range [][]string{{"Host", "rebound.example"}, {"Origin", "http://other.example"}, {"Sec-Fetch-Site", "cross-site"}} {
		mentions(t, pageCall(t, url+"CreateJob", create, headers...), "403")
	}
	mentions(t, pageCall(t, url+"CreateJob", create, "Content-Type", "text/plain"), "400", "application/json")
	mentions(t, get(t, http.DefaultClient, url+"CreateJob"), "405")
	if jobs := pageCall(t, url+"ListJobs", "{}"); jobs != "200 OK\n{}" {
		t.Errorf("the refused calls left %s", jobs)
	}

	upload := must(s.UploadFile(t.Context(), "../testdata/format3/braking.safetensors"))(t)
	about := func(more string) string { return `{"model": "` + upload + `", ` + more + `}` }
	mentions(t, pageCall(t, url+"Path", about(`"start": [0.9, 0.1]`)), "200", "keeps safe")
	mentions(t, pageCall(t, url+"Slice", about(`"axes": ["z"]`)), "400", "choose from")
	mentions(t, pageCall(t, url+"Slice", about(`"at": {"t": -1}`)), "400", "outside")
	mentions(t, pageCall(t, url+"Download", about(`"format": ".gif"`)), "400", ".png, .svg, .onnx")
	mentions(t, pageCall(t, url+"Download", `{"model": "../token"}`), "400", "jobs/ID")
	mentions(t, pageCall(t, url+"Slice", `{"model": 1`), "400")
	padding := strings.Repeat(" ", 1<<20)
	mentions(t, pageCall(t, url+"Slice", about(padding+`"quick": true`)), "400", "larger than 1 MiB")
	mentions(t, pageCall(t, url+"CreateJob", padding+`{"speck": {}}`), "400", "speck")

	// The names in C are those that export gives to a file with the problem's name.
	file, renamed := must(modelfile.Load("../testdata/format2/riccati.safetensors"))(t), new(bytes.Buffer)
	file.System.Name = "../car-2"
	check(t, file.Write(renamed))
	path := filepath.Join(t.TempDir(), "model")
	check(t, os.WriteFile(path, renamed.Bytes(), 0o600))
	upload = must(s.UploadFile(t.Context(), path))(t)
	mentions(t, pageCall(t, url+"Download", about(`"format": ".c"`)), " car_2_evaluate(")

	response := must(http.Get("http://" + web))(t)
	defer func() { _ = response.Body.Close() }()
	mentions(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	mentions(t, string(must(io.ReadAll(response.Body))(t)), "<title>hjlearn")
}

// BenchmarkSlider times a slider's move until the frame after the new slice is drawn, for a network of the default size.
func BenchmarkSlider(b *testing.B) {
	web := freeAddress(b)
	s := serve(b, "--http", web)
	page := browse(b, "http://"+web+"/#"+s.ends(s.submit(&pb.JobSpec{Subject: builtin("air3d"), Steps: 300}), pb.JobState_SUCCEEDED).GetName())
	page.shows("#legend", "value = 0")
	var times []float64
	for b.Loop() {
		times = append(times, evaluate[float64](page, `new Promise((done) => {
			const slider = document.querySelector("[aria-label=theta]"), began = performance.now();
			new MutationObserver((_, self) => {
				self.disconnect();
				requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)));
			}).observe(layers, { childList: true });
			slider.value = (slider.valueAsNumber + 7) % 200;
			slider.dispatchEvent(new Event("input"));
		})`))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2], "ms-median")
	b.ReportMetric(times[len(times)*95/100], "ms-p95")
}
