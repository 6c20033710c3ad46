# From the repository's root: docker build -f deploy/Dockerfile -t hjlearn .
# The two CUDA images must have the same major version, and the host's driver at least that.
ARG GO_IMAGE=golang:1.26
ARG CUDA_DEVEL_IMAGE=nvidia/cuda:13.0.0-devel-ubuntu24.04
ARG CUDA_RUNTIME_IMAGE=nvidia/cuda:13.0.0-runtime-ubuntu24.04

FROM ${GO_IMAGE} AS go

FROM ${CUDA_DEVEL_IMAGE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates gcc libc6-dev make
COPY --from=go /usr/local/go /usr/local/go
ARG GOPROXY
ENV PATH=/usr/local/go/bin:$PATH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build gpu

FROM ${CUDA_RUNTIME_IMAGE}
COPY --from=build /src/bin/hjlearn /src/bin/hjlearn-cuda /usr/local/bin/
RUN install -d -m 700 -o 65532 -g 65532 /data
USER 65532:65532
# These make /data/hjlearn the default data directory, and keep compiled kernels beside it.
ENV XDG_DATA_HOME=/data XDG_CACHE_HOME=/data/cache HJLEARN_CERT=/data/hjlearn/cert.pem
VOLUME /data
EXPOSE 50051 50052
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["hjlearn", "health"]
ENTRYPOINT ["hjlearn"]
CMD ["serve", "--listen", ":50051", "--http", ":50052"]
