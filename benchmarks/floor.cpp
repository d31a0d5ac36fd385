// The engine's histogram loop on one thread, beside its floor: the same additions with every row
// and cell in the fastest cache. floor.py builds and runs this.
#include <chrono>
#include <cstdio>

#include "core/random.h"
#include "grow/add_rows.h"
#include "grow/fixed_gradients.h"

using namespace gradwood;

namespace {

constexpr size_t kRows = 1'000'000;

struct Case {
  const char* name;
  size_t slots;
  size_t nodes;     // among which the rows are dealt
  size_t distinct;  // rows
  std::vector<std::vector<RowId>> rows;
  std::vector<double> nanoseconds;
};

double time_an_addition(const Case& each, const uint8_t* codes, NarrowCells pairs) {
  static Buffer<NarrowCell> cells(kMaxGroupSlots * kSlotCells, 0);
  const auto start = std::chrono::steady_clock::now();
  for (const std::vector<RowId>& rows : each.rows) {
    for_batches({rows.data(), rows.size() - kRowsAhead}, pairs,
                [&](const auto& batch) { add_bytes(batch, codes, each.slots, cells.data()); });
  }
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / static_cast<double>(kRows * each.slots);
}

}  // namespace

int main() {
  auto random = [drawn = uint64_t{0}]() mutable { return RandomKey(0).with(drawn++).bits(); };
  Buffer<uint8_t> codes(kRows * kMaxGroupSlots);
  Buffer<uint32_t> pairs(kRows, 1);
  std::generate_n(codes.data(), codes.size(), [&] { return static_cast<uint8_t>(random()); });
  std::vector<Case> cases{{"floor", 12, 1, 64, {}, {}},
                          {"root", 28, 1, kRows, {}, {}},
                          {"a quarter of the rows", 28, 4, kRows, {}, {}},
                          {"a 32nd of the rows", 28, 32, kRows, {}, {}}};
  for (Case& each : cases) {
    each.rows.resize(each.nodes);
    for (size_t row = 0; row < kRows; ++row)
      each.rows[random() % each.nodes].push_back(static_cast<RowId>(row % each.distinct));
    for (std::vector<RowId>& rows : each.rows) rows.resize(rows.size() + kRowsAhead);
  }
  for (int repeat = 0; repeat < 31; ++repeat) {
    for (Case& each : cases)
      each.nanoseconds.push_back(time_an_addition(each, codes.data(), {pairs.data(), 0xFFFF}));
  }
  for (Case& each : cases) {
    std::sort(each.nanoseconds.begin(), each.nanoseconds.end());
    std::printf("%-22s %.2f ns an addition\n", each.name, each.nanoseconds[15]);
  }
}
