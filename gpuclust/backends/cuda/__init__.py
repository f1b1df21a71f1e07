"""The primitives as launchers of the kernels in kernels/, over a narrow Device."""
