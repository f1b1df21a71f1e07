"""Replacing a function of a Cython module for the other Cython modules that call it.

They take its address from the table `__pyx_capi__` when they are imported, so this must come first.
"""

import ctypes
import re

_TYPES = {
    "PyObject *": ctypes.py_object,
    "int": ctypes.c_int,
    "unsigned int": ctypes.c_uint,
    "size_t": ctypes.c_size_t,
    "intptr_t": ctypes.c_ssize_t,
}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))

failures = []
"""What the stand-ins raised. No exception can pass through their C callers."""


def replace(module, name, function):
    setattr(module, name, function)
    if name not in module.__pyx_capi__:
        return
    signature = _name_of(module.__pyx_capi__[name])
    result, listed = re.fullmatch(r"(.+?) ?\((.*)\)", signature.decode()).groups()
    parameters = [word for word in listed.split(", ") if word != "void" and "dispatch" not in word]

    def answer(*arguments):
        try:
            return function(*arguments)
        except Exception as error:
            failures.append(error)
            return None if "*" in result else 0

    # Any other result is a pointer to an object. The flag that Cython adds last goes unread.
    kind = ctypes.PYFUNCTYPE(_TYPES.get(result, ctypes.py_object), *map(_TYPES.get, parameters))
    callback = kind(answer)
    # A capsule owns neither its function nor its name, and CuPy frees memory until Python exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((callback, signature)))
    address = ctypes.cast(callback, ctypes.c_void_p)
    module.__pyx_capi__[name] = _new_capsule(address, signature, None)
