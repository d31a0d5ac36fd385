// The processes that share one training's rows. Each runs the same code on its own rows, and they
// meet wherever a sum over rows is taken. Only integers travel, so the order of adding is free and
// every process ends with the same model. A process by itself is the simplest case.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include "core/index.h"
#include "core/span.h"

namespace gradwood {

struct Communicator {
  // Replaces the words by their sums over the processes. Empty for a process by itself.
  std::function<void(Span<int64_t>)> add_up;
  size_t rank = 0;  // the first has the table's first row
  size_t count = 1;

  // The numbers in the whole table of this process's training rows, in their order here.
  std::vector<Range> own_rows;

  bool is_alone() const { return !add_up; }

  // `Words` is a struct of 64-bit integers.
  template <class Words>
  void sum(Span<Words> values) const {
    static_assert(sizeof(Words) % sizeof(int64_t) == 0);
    if (is_alone()) return;
    std::vector<int64_t> words(values.size() * sizeof(Words) / sizeof(int64_t));
    std::memcpy(words.data(), values.data(), words.size() * sizeof(int64_t));
    add_up(words);
    std::memcpy(static_cast<void*>(values.data()), words.data(), words.size() * sizeof(int64_t));
  }

  // Every process's values, by rank. All must give equally many.
  template <class Value>
  std::vector<Value> gather(Span<const Value> own) const {
    std::vector<Value> all(count * own.size());
    std::memset(static_cast<void*>(all.data()), 0, all.size() * sizeof(Value));
    std::memcpy(static_cast<void*>(&all[rank * own.size()]), own.data(),
                own.size() * sizeof(Value));
    sum<Value>(all);
    return all;
  }
};

}  // namespace gradwood
