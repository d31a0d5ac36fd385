// A stable counting sort of rows into groups, shared among the workers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/planes.h"
#include "core/workers.h"

namespace gradwood {

constexpr size_t kNoGroup = SIZE_MAX;

// Fills `items` with item_of(row) of each row that has a group. Returns where each group starts
// among them, and where the last ends.
template <class Item, class GroupOf, class ItemOf>
std::vector<size_t> group_rows(size_t rows, size_t groups, const GroupOf& group_of,
                               const ItemOf& item_of, const Workers& workers, Buffer<Item>& items) {
  const size_t parts = workers.count_for(2 * rows);
  Planes<size_t> next(parts, groups);
  const auto for_rows = [&](const auto& visit) {
    workers.for_each(parts, 2 * rows, [&](size_t part, size_t) {
      for (auto [row, end] = piece(rows, parts, part); row < end; ++row) {
        if (const size_t group = group_of(row); group != kNoGroup) visit(row, next[part][group]++);
      }
    });
  };
  std::fill_n(next[0], parts * next.stride(), 0);
  for_rows([](size_t, size_t) {});
  std::vector<size_t> starts{0};
  for (size_t group = 0, count = 0; group < groups; ++group) {
    for (size_t part = 0; part < parts; ++part) count += std::exchange(next[part][group], count);
    starts.push_back(count);
  }
  items = Buffer<Item>(starts.back());
  for_rows([&](size_t row, size_t place) { items[place] = item_of(row); });
  return starts;
}

}  // namespace gradwood
