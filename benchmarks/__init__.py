"""Run each as a module from the root of the repository; docs/benchmarks.md has the commands."""
