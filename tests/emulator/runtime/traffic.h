// Counts the reads of global memory, and how well a warp's reads coalesce.
#pragma once

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "state.h"

namespace emulator {

// A GPU fetches global memory in aligned pieces of this size.
constexpr size_t SECTOR_BYTES = 32;

struct Load {
  void* code;
  Argument* argument;
  size_t offset;
  size_t size;
};

// Each thread's loads since its warp last met.
static std::vector<Load> pending_loads[MOST_THREADS];

static void record_load(const Load& load) {
  load.argument->bytes_read += load.size;
  pending_loads[current_thread()].push_back(load);
}

// A request is the loads that a warp would issue at once: for each lane, its n-th execution of
// one instruction.
using RequestKey = std::tuple<void*, int, Argument*>;

struct Request {
  std::set<size_t> sectors;
  std::map<size_t, size_t> size_at_offset;  // Lanes that read one address share the fetch.
};

static void add_to_requests(std::vector<Load>& loads, std::map<RequestKey, Request>& requests) {
  std::map<void*, int> executions;
  for (const Load& load : loads) {
    Request& request = requests[{load.code, executions[load.code]++, load.argument}];
    request.size_at_offset[load.offset] = load.size;
    const size_t last_sector = (load.offset + load.size - 1) / SECTOR_BYTES;
    for (size_t sector = load.offset / SECTOR_BYTES; sector <= last_sector; ++sector) {
      request.sectors.insert(sector);
    }
  }
  loads.clear();
}

// Call this where `lanes` have met, so that they count executions from a common point.
static void settle_loads(int warp, unsigned lanes) {
  std::map<RequestKey, Request> requests;
  for_each_lane(lanes, [&](int lane) {
    add_to_requests(pending_loads[warp * WARP_LANES + lane], requests);
  });
  for (const auto& [key, request] : requests) {
    size_t wanted_bytes = 0;
    for (const auto& [offset, size] : request.size_at_offset) {
      wanted_bytes += size;
    }
    Argument* argument = std::get<Argument*>(key);
    argument->sectors_touched += request.sectors.size();
    argument->fewest_sectors += (wanted_bytes + SECTOR_BYTES - 1) / SECTOR_BYTES;
  }
}

static void settle_block_loads() {
  for (int warp = 0; warp < block.warp_count; ++warp) {
    settle_loads(warp, EVERY_LANE);
  }
}

}  // namespace emulator
