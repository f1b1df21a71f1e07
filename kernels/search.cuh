// What the searches and their builders agree on. The values repeat search_protocol.py.
#pragma once
#include "common.cuh"

constexpr int NOT_FOUND = -1;
constexpr int MIXED_GROUPS = -1;

// Stands for "no limit". It is finite, so that infinite padding never passes it.
constexpr double LARGEST_KEY = 0x1.fffffffffffffp+1023;

// More than a float64 sum of squares can lose to underflow.
constexpr double TINY_SQUARE = 1e-300;

// One term of the deciding distance. --fmad=false keeps it from fusing with the sum.
__device__ inline double square(double value) { return value * value; }
