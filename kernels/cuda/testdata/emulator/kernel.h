// What the stand-in for NVRTC hands to the stand-in for the driver.
#pragma once

// An image is this header and then a shared library, which has a symbol emulated_NAME for each kernel.
struct ImageHeader {
  static constexpr unsigned long long expectedMagic = 0x656d756c61746564;
  unsigned long long magic, bytes;
};

struct CUfunc_st {
  int arity;
  void (*run)(const unsigned *shape, const long long *args);  // the shape is grid x, grid y, block x
};
