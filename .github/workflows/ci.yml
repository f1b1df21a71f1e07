name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python-version: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python-version }}
      - run: .ci/run

  # Neither system has run this job yet. Its commands have passed on Linux only.
  smoke:
    name: Smoke test on ${{ matrix.os }} (not yet run)
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install ".[dask]"
      - name: Cluster one file, and a pattern into an empty folder
        working-directory: ${{ runner.temp }}
        run: |
          gpuclust info
          gpuclust demo
          mkdir parts out
          python - <<'END'
          from sklearn.datasets import load_iris
          table = load_iris(as_frame=True).data
          table.to_csv("whole.csv")
          table[:75].to_csv("parts/1.csv")
          table[75:].to_csv("parts/2.csv")
          END
          gpuclust fit whole.csv -o labelled.parquet --plot clusters.png
          gpuclust fit "parts/*.csv" -o out --workers 2
          python - <<'END'
          import pandas as pd
          parts = pd.concat(map(pd.read_csv, ["out/1.csv", "out/2.csv"]))
          whole = pd.read_parquet("labelled.parquet")
          assert parts["cluster"].tolist() == whole["cluster"].tolist()
          assert whole["cluster"].max() > 0
          END
