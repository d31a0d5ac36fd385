// The engine's histogram loop on one thread, beside its floor: as many additions to cells in the
// fastest cache, with no rows, codes or gradients to read. floor.py builds and runs this.
#include <chrono>
#include <cstdio>
#include <functional>

#include "core/random.h"
#include "grow/fixed_gradients.h"
#include "hist/add_rows.h"

using namespace gradwood;

namespace {

constexpr size_t kRows = 1'000'000;
constexpr size_t kSlots = 28;
using Nodes = std::vector<std::vector<RowId>>;

struct Case {
  const char* name;
  std::function<void()> run;
  std::vector<double> nanoseconds;
};

uint64_t random_bits() {
  static uint64_t drawn = 0;
  return RandomKey(0).with(drawn++).bits();
}

Nodes deal_rows(size_t count) {
  Nodes nodes(count);
  for (RowId row = 0; row < kRows; ++row) nodes[random_bits() % count].push_back(row);
  for (std::vector<RowId>& rows : nodes) rows.resize(rows.size() + kRowsAhead);
  return nodes;
}

void add_without_reading(volatile NarrowCell* cells) {
  for (size_t row = 0; row < 2 * kRows; ++row) {
    volatile NarrowCell* const first = cells + row * 37 % kByteCodes;
    for (size_t slot = 0; slot < kSlots / 2; ++slot) first[slot * kSlotCells] += 1;
  }
}

double time_an_addition(const Case& each) {
  const auto start = std::chrono::steady_clock::now();
  each.run();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / (kRows * kSlots);
}

}  // namespace

int main() {
  Buffer<uint8_t> codes(kRows * kMaxGroupSlots);
  Buffer<uint32_t> pairs(kRows, 1);
  Buffer<NarrowCell> cells(kSlots * kSlotCells, 0);
  std::generate_n(codes.data(), codes.size(), [] { return static_cast<uint8_t>(random_bits()); });
  const auto in_nodes = [&](size_t count) {
    return [&, nodes = deal_rows(count)] {
      for (const std::vector<RowId>& rows : nodes) {
        for_batches(
            {rows.data(), rows.size() - kRowsAhead}, NarrowCells{pairs.data(), 0xFFFF},
            [&](const auto& batch) { add_bytes(batch, codes.data(), kSlots, cells.data()); });
      }
    };
  };
  std::vector<Case> cases{{"floor", [&] { add_without_reading(cells.data()); }, {}},
                          {"root", in_nodes(1), {}},
                          {"a quarter of the rows", in_nodes(4), {}},
                          {"a 32nd of the rows", in_nodes(32), {}}};
  for (int repeat = 0; repeat < 31; ++repeat) {
    for (Case& each : cases) each.nanoseconds.push_back(time_an_addition(each));
  }
  for (Case& each : cases) {
    std::sort(each.nanoseconds.begin(), each.nanoseconds.end());
    std::printf("%-22s %.2f ns an addition\n", each.name, each.nanoseconds[15]);
  }
}
