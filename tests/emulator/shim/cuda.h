// Lets g++ compile a .cu file. Whatever these headers do not declare is a compile error.
//
// To add an intrinsic, write it as a plain inline function in the header for its kind, with the
// signature that CUDA gives it. The NVRTC test fails if real CUDA lacks it.
#pragma once

#include "../runtime/interface.h"

// The two modes pose as different GPUs, so that both sides of an `#if __CUDA_ARCH__` get run.
#ifdef EMULATOR_CHECKED
#define __CUDA_ARCH__ 750
#else
#define __CUDA_ARCH__ 900
#endif

// Static, so that only the one exported kernel and its shared memory are compiled.
#define __global__ static
#define __device__
#define __host__
#define __constant__ const
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

// All fibers run on one host thread, so they share its thread-local storage, and the loader tells
// the runtime where that lies.
#define __shared__ thread_local

// For the emulator's own accesses, which are not the kernel's to answer for.
#ifdef EMULATOR_CHECKED
#define EMULATOR_UNCHECKED __attribute__((no_sanitize("thread"), noinline))
#else
#define EMULATOR_UNCHECKED inline
#endif

using size_t = decltype(sizeof 0);

extern "C" const uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

#include "atomics.h"
#include "bits.h"
#include "export.h"
#include "maths.h"
#include "ptx.h"
#include "synchronisation.h"
#include "vectors.h"
