// Makes one kernel callable from Python. The compiler itself reports the parameters' types, so
// nothing has to parse the source.
#pragma once

namespace emulator {

// Repeated as a ctypes structure in kernel.py.
struct Parameter {
  char kind;  // NumPy's letter: b, f, i, u, or V for a struct.
  int item_size;
  bool is_array;
  bool is_writable;
};

template <class Value, bool IS_STRUCT = __is_class(Value)>
struct Describe {
  static constexpr char number_kind = Value(0.5) != 0 ? 'f' : Value(-1) < 0 ? 'i' : 'u';
  static constexpr Parameter value = {__is_same(Value, bool) ? 'b' : number_kind, sizeof(Value)};
};

template <class Struct>
struct Describe<Struct, true> {
  static constexpr Parameter value = {'V', sizeof(Struct)};
};

template <class Item>
struct Describe<Item*, false> {
  static constexpr Parameter item = Describe<decltype(Item())>::value;
  static constexpr bool is_writable = !__is_same(Item, const Item);
  static constexpr Parameter value = {item.kind, item.item_size, true, is_writable};
};

template <class... Values>
EMULATOR_UNCHECKED int describe(void (*)(Values...), Parameter* parameters) {
  static_assert(sizeof...(Values) <= MOST_ARGUMENTS);
  int count = 0;
  ((parameters[count++] = Describe<Values>::value), ...);
  return count;
}

template <class Value>
EMULATOR_UNCHECKED Value read_argument(void** addresses, int number) {
  return *static_cast<Value*>(addresses[number]);
}

template <class... Values>
inline void call(void (*kernel)(Values...), void** addresses) {
  struct Call {
    Call(void (*kernel)(Values...), Values... values) { kernel(values...); }
  };
  int number = 0;
  Call{kernel, read_argument<Values>(addresses, number++)...};  // Braces go from left to right.
}

}  // namespace emulator

// Variadic, because a template's arguments hold commas. Flattening inlines every call, which
// spares each switch of fibers a mispredicted return.
#define EMULATOR_EXPORT(...)                                                  \
  extern "C" int emulator_describe(emulator::Parameter* parameters) {         \
    return emulator::describe(&__VA_ARGS__, parameters);                      \
  }                                                                           \
  extern "C" __attribute__((flatten)) void emulator_entry(void** addresses) { \
    emulator::call(&__VA_ARGS__, addresses);                                  \
  }
