// Checked kernels are compiled with GCC's sanitizers but not linked with their libraries, so the
// calls that the compiler plants at each access and each undefined operation arrive here.
#pragma once

#include "memory.h"

#define CALLER __builtin_return_address(0)

namespace emulator {

static void check_read(char* address, size_t size, bool is_volatile, void* code) {
  check_access({address, size, true, false, is_volatile, code});
}

static void check_write(char* address, size_t size, bool is_volatile, void* code) {
  check_access({address, size, false, true, is_volatile, code});
}

void check_atomic(const void* address, int size, void* code) {
  check_access({static_cast<const char*>(address), size_t(size), true, true, true, code});
}

void check_launch_bounds(int most_threads, int) {
  if (launch->threads > most_threads) {
    fail(CALLER, "%d threads exceed __launch_bounds__(%d)", launch->threads, most_threads);
  }
}

#define ACCESS_HOOKS(size)                                                          \
  void __tsan_read##size(char* at) { check_read(at, size, false, CALLER); }         \
  void __tsan_write##size(char* at) { check_write(at, size, false, CALLER); }       \
  void __tsan_volatile_read##size(char* at) { check_read(at, size, true, CALLER); } \
  void __tsan_volatile_write##size(char* at) { check_write(at, size, true, CALLER); }

extern "C" {

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

void __tsan_init() {}
void __tsan_read_range(char* at, size_t size) { check_read(at, size, false, CALLER); }
void __tsan_write_range(char* at, size_t size) { check_write(at, size, false, CALLER); }

void __ubsan_handle_out_of_bounds() { fail(CALLER, "out-of-bounds index into an array"); }
void __ubsan_handle_type_mismatch_v1() { fail(CALLER, "misaligned access"); }
void __ubsan_handle_shift_out_of_bounds() { fail(CALLER, "shift by the whole width or more"); }
void __ubsan_handle_add_overflow() { fail(CALLER, "signed overflow in a sum"); }
void __ubsan_handle_sub_overflow() { fail(CALLER, "signed overflow in a difference"); }
void __ubsan_handle_mul_overflow() { fail(CALLER, "signed overflow in a product"); }
void __ubsan_handle_negate_overflow() { fail(CALLER, "signed overflow in a negation"); }
void __ubsan_handle_divrem_overflow() { fail(CALLER, "integer division by zero, or overflow"); }
void __ubsan_handle_float_cast_overflow() { fail(CALLER, "float does not fit the integer"); }

}  // extern "C"

}  // namespace emulator
