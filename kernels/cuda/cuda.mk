# Rules that need the CUDA toolkit, to be included from the repository's root. See docs/gpu.md.

CUDA_HOME ?= /usr/local/cuda
CUDA_INCLUDE = $(abspath $(CUDA_HOME)/include)
CUDA_LIB = $(abspath $(dir $(firstword $(wildcard $(CUDA_HOME)/lib64/libcublas.so $(CUDA_HOME)/lib/libcublas.so))))

# CUDA_ENV goes before any command that builds with -tags gpu. The stubs stand in for the driver at
# link time only, and --enable-new-dtags lets LD_LIBRARY_PATH override the run path.
CUDA_ENV = CGO_ENABLED=1 \
	CGO_CFLAGS="-O2 -Wno-deprecated-declarations -I$(CURDIR)/kernels/cuda/compat -I$(CUDA_INCLUDE)" \
	CGO_LDFLAGS="-L$(CUDA_LIB) -L$(CUDA_LIB)/stubs -Wl,-rpath,$(CUDA_LIB),--enable-new-dtags,--allow-shlib-undefined"

# EMULATOR_ENV goes before a command that should run on the emulator, whose kernels get a cache of their own.
EMULATOR = $(CURDIR)/bin/emulator
EMULATOR_ENV = LD_LIBRARY_PATH=$(EMULATOR) XDG_CACHE_HOME=$(EMULATOR)/cache

.PHONY: gpu emulator test-gpu-code cuda-toolkit cuda-env

cuda-env:
	@echo '$(CUDA_ENV)'

gpu: cuda-toolkit
	$(CUDA_ENV) go build -tags gpu -o bin/hjlearn-cuda ./cmd/hjlearn-cuda

test-gpu-code: emulator
	$(CUDA_ENV) CUDA_HOME=$(CUDA_HOME) go test -tags gpu ./kernels/cuda/internal/...
	$(CUDA_ENV) go test -tags gpu -count 1 -exec "env $(EMULATOR_ENV)" ./kernels/cuda

cuda-toolkit:
	@for file in $(addprefix $(CUDA_INCLUDE)/,cuda.h cublas_v2.h nvrtc.h) \
		$(addprefix $(or $(CUDA_LIB),$(CUDA_HOME)/lib64)/,libcublas.so libnvrtc.so stubs/libcuda.so); do \
		test -e $$file || { \
			echo "$$file is missing: set CUDA_HOME to a CUDA toolkit, a folder with include and lib or lib64 (see docs/gpu.md)" >&2; \
			exit 1; }; \
	done

EMULATOR_SOURCE = kernels/cuda/testdata/emulator
EMULATOR_CXX = $(CXX) -std=c++17 -O2 -ftree-vectorize -march=native -Wall -Werror -fPIC -shared -isystem $(CUDA_INCLUDE)

# $(call emulate,LIBRARY,INPUTS) builds a stand-in under the name by which programs ask for the real library.
emulate = name=$$(objdump -p $(CUDA_LIB)/$(1) | awk '$$1 == "SONAME" { print $$2 }') && \
	$(EMULATOR_CXX) -Wl,-soname,$$name,--default-symver -o $(EMULATOR)/$$name $(2) && \
	ln -sf $$name $(EMULATOR)/$(notdir $(1))

emulator: $(EMULATOR)/built

# cu refers to most of the driver, so what the emulator lacks is there too, and fails.
$(EMULATOR)/built: $(wildcard $(EMULATOR_SOURCE)/*) kernels/cuda/cuda.mk | cuda-toolkit
	rm -rf $(EMULATOR) && mkdir -p $(EMULATOR)
	nm -D --defined-only $(CUDA_LIB)/stubs/libcuda.so | awk '$$3 ~ /^cu/ { print "UNSUPPORTED(" $$3 ")" }' > $(EMULATOR)/symbols.h
	$(call emulate,stubs/libcuda.so,-I$(EMULATOR) $(addprefix $(EMULATOR_SOURCE)/,driver.cpp streams.cpp unsupported.cpp) -ldl)
	$(call emulate,libcublas.so,$(EMULATOR_SOURCE)/cublas.cpp -L$(EMULATOR) -lcuda)
	$(call emulate,libnvrtc.so,-DPRELUDE='"$(CURDIR)/$(EMULATOR_SOURCE)/prelude.h"' -DCOMPILER='"$(CXX)"' $(EMULATOR_SOURCE)/nvrtc.cpp)
	touch $@
