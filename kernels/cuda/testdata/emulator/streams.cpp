// Streams, events, capture and graphs.
#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "emulator.h"

using namespace emulator;

using Nodes = std::set<size_t>;

struct CUgraph_st {
  struct Node {
    Work work;
    Nodes after;
  };
  std::vector<Node> nodes;
  // While it is being captured:
  CUstream origin;
  std::map<const void *, CUstream> workspaceUsers;
  bool spoilt;
};

struct CUgraphExec_st {
  std::shared_ptr<std::vector<Work>> order;  // launches keep it alive
};

struct CUstream_st {
  std::vector<Work> pending;
  CUgraph capture;
  Nodes last;  // what the stream's next node follows
};

struct CUevent_st {
  CUgraph capture;
  Nodes last;
};

static std::set<CUstream> streams;
static thread_local CUgraph threadCapture;

#define ENTER_STREAM(stream) \
  ENTER;                     \
  REQUIRE(streams.count(stream), CUDA_ERROR_INVALID_HANDLE)

static CUresult requireNoCapture(CUgraph capture) {
  if (capture) capture->spoilt = true;
  REQUIRE(!capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return CUDA_SUCCESS;
}

CUresult emulator::unsafeCall() { return requireNoCapture(threadCapture); }

bool emulator::capturing(CUstream stream) { return streams.count(stream) && stream->capture; }

CUresult emulator::enqueue(CUstream stream, Work work, const void *workspace) {
  ENTER_STREAM(stream);
  CUgraph graph = stream->capture;
  if (!graph) {
    stream->pending.push_back(work);
    return CUDA_SUCCESS;
  }
  REQUIRE(!graph->spoilt, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  REQUIRE(!workspace || graph->workspaceUsers.emplace(workspace, stream).first->second == stream, CUDA_ERROR_ILLEGAL_STATE);
  graph->nodes.push_back({work, stream->last});
  stream->last = {graph->nodes.size() - 1};
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  ENTER;
  REQUIRE(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_NOT_SUPPORTED);
  streams.insert(*stream = new CUstream_st{});
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER_STREAM(stream);
  TRY(requireNoCapture(stream->capture));
  for (const Work &work : std::exchange(stream->pending, {})) work();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  ENTER;
  for (CUstream stream : streams) TRY(cuStreamSynchronize(stream));
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  ENTER_STREAM(stream);
  TRY(cuStreamSynchronize(stream));
  streams.erase(stream);
  delete stream;
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned) {
  ENTER;
  *event = new CUevent_st{};
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  ENTER;
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ENTER_STREAM(stream);
  REQUIRE(stream->capture, CUDA_ERROR_NOT_SUPPORTED);
  *event = {stream->capture, stream->last};
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  ENTER_STREAM(stream);
  REQUIRE(event->capture && event->capture == threadCapture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  REQUIRE(!stream->capture || stream->capture == event->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  stream->capture = event->capture;
  stream->last.insert(event->last.begin(), event->last.end());
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  ENTER_STREAM(stream);
  REQUIRE(mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && !threadCapture, CUDA_ERROR_NOT_SUPPORTED);
  REQUIRE(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
  threadCapture = stream->capture = new CUgraph_st{{}, stream};
  return CUDA_SUCCESS;
}

// Reports whether the given nodes come after all others.
static bool endsWith(const CUgraph_st &graph, Nodes last) {
  for (const auto &node : graph.nodes) last.insert(node.after.begin(), node.after.end());
  return last.size() == graph.nodes.size();
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *result) {
  ENTER_STREAM(stream);
  *result = nullptr;
  REQUIRE(stream->capture, CUDA_ERROR_ILLEGAL_STATE);
  REQUIRE(stream->capture == threadCapture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
  REQUIRE(stream->capture->origin == stream, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  std::unique_ptr<CUgraph_st> graph(std::exchange(threadCapture, nullptr));
  const bool joined = endsWith(*graph, stream->last);
  for (CUstream s : streams) {
    if (s->capture == graph.get()) s->capture = nullptr, s->last.clear();
  }
  REQUIRE(!graph->spoilt, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  REQUIRE(joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  *result = graph.release();
  return CUDA_SUCCESS;
}

// Of the nodes that may run, the one captured last goes first, which shows up a missing dependency.
CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags) {
  ENTER;
  REQUIRE(graph && flags == 0, CUDA_ERROR_INVALID_VALUE);
  std::vector<Nodes> waitsFor, followers(graph->nodes.size());
  Nodes ready;
  for (size_t i = 0; i < graph->nodes.size(); i++) {
    waitsFor.push_back(graph->nodes[i].after);
    for (size_t before : waitsFor[i]) followers[before].insert(i);
    if (waitsFor[i].empty()) ready.insert(i);
  }
  auto order = std::make_shared<std::vector<Work>>();
  while (!ready.empty()) {
    const size_t i = ready.extract(std::prev(ready.end())).value();
    order->push_back(graph->nodes[i].work);
    for (size_t next : followers[i]) {
      waitsFor[next].erase(i);
      if (waitsFor[next].empty()) ready.insert(next);
    }
  }
  *exec = new CUgraphExec_st{order};
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
  ENTER_STREAM(stream);
  TRY(requireNoCapture(stream->capture));
  return enqueue(stream, [order = exec->order] {
    for (const Work &work : *order) work();
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  ENTER;
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
  ENTER;
  delete exec;
  return CUDA_SUCCESS;
}
