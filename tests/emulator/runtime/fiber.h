// A fiber is a stack and a place to resume from. Every CUDA thread of a block gets one.
#pragma once

#ifdef __x86_64__

namespace emulator {

struct Context {
  void* stack_pointer;
  void* frame_pointer;
  void* resume_address;
};

inline void prepare_context(Context& context, char* stack, unsigned long size, void (*start)()) {
  // `start` expects the stack as a call leaves it: one return address below 16-byte alignment.
  context.stack_pointer = stack + size - sizeof(void*);
  context.frame_pointer = nullptr;
  context.resume_address = reinterpret_cast<void*>(start);
}

// Every lane switches at every shuffle, so this sets the emulator's speed. Inlined with all
// registers clobbered, it saves only the live ones, and a jump is predicted where a return is not.
__attribute__((always_inline)) inline void switch_context(Context* from, Context* to) {
  asm volatile(
      "leaq 1f(%%rip), %%rax\n"
      "movq %%rsp, 0(%0)\n"
      "movq %%rbp, 8(%0)\n"
      "movq %%rax, 16(%0)\n"
      "movq 0(%1), %%rsp\n"
      "movq 8(%1), %%rbp\n"
      "jmpq *16(%1)\n"
      "1:\n"
      : "+D"(from), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
        "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
        "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
}

}  // namespace emulator

#else  // Much slower, since each switch makes a system call.

#include <ucontext.h>

namespace emulator {

using Context = ucontext_t;

inline void prepare_context(Context& context, char* stack, unsigned long size, void (*start)()) {
  getcontext(&context);
  context.uc_stack.ss_sp = stack;
  context.uc_stack.ss_size = size;
  context.uc_link = nullptr;
  makecontext(&context, start, 0);
}

inline void switch_context(Context* from, Context* to) {
  if (from != to) swapcontext(from, to);
}

}  // namespace emulator

#endif
