// Compiles CUDA C as host C++.
#include <nvrtc.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "kernel.h"

struct _nvrtcProgram {
  std::string source, log, image;
};

static std::string readFile(const std::string &path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

// Kernels are the functions whose line starts with KERNEL.
static std::string exports(const std::string &source) {
  const std::string mark = "\nKERNEL ";
  std::string lines;
  for (size_t at = 0; (at = source.find(mark, at)) != std::string::npos;) {
    at += mark.size();
    lines += "EXPORT(" + source.substr(at, source.find('(', at) - at) + ")\n";
  }
  return lines;
}

// No real NVRTC has this version, so a cache keeps their images apart.
nvrtcResult nvrtcVersion(int *major, int *minor) {
  *major = *minor = 0;
  return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult) { return "the emulated NVRTC failed"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *, int headers, const char *const *,
                               const char *const *) {
  if (headers != 0) return NVRTC_ERROR_INVALID_INPUT;
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  if (count != 1 || strcmp(options[0], "--gpu-architecture=sm_89") != 0) return NVRTC_ERROR_INVALID_OPTION;
  std::string folder = std::filesystem::temp_directory_path() / "emulated-nvrtc-XXXXXX";
  if (!mkdtemp(folder.data())) return NVRTC_ERROR_INTERNAL_ERROR;
  std::ofstream(folder + "/module.cpp") << program->source << exports(program->source);
  const std::string command = "cd '" + folder + "' && " COMPILER " -std=c++17 -O2 -march=native -fno-math-errno -fPIC -shared "
                              "-Wl,-Bsymbolic -include '" PRELUDE "' -o module.so module.cpp 2> log";
  const bool compiled = system(command.c_str()) == 0;
  program->log = readFile(folder + "/log");
  const std::string library = readFile(folder + "/module.so");
  const ImageHeader header{ImageHeader::expectedMagic, library.size()};
  program->image = std::string(reinterpret_cast<const char *>(&header), sizeof header) + library;
  std::filesystem::remove_all(folder);
  return compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
  strcpy(log, program->log.c_str());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
  *size = program->image.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
  program->image.copy(cubin, program->image.size());
  return NVRTC_SUCCESS;
}
