// A table with what the split finders need of it. It is made once and serves any number of
// trainings. Its bins are pages of consecutive rows: one in memory, or any number in files.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "binning/binned_table.h"
#include "binning/column_blocks.h"
#include "binning/page_files.h"

namespace gradwood {

// Calls its argument on each batch of a table's rows, in order.
using Batches = std::function<void(const std::function<void(const Table&)>&)>;

// What is known of a whole table, of which a process may have only some rows.
struct Outline {
  size_t rows = 0;
  std::vector<ColumnStats> stats;
  Cuts cuts;
};

struct Paging {
  std::string folder;  // empty to keep the bins in memory
  size_t page_bytes = 0;
};

class TrainingTable {
 public:
  // For the histogram method. `values` must outlive this.
  TrainingTable(const Table& values, Span<const double> weights, Span<const uint32_t> categories,
                uint32_t max_bin, const Workers& workers);

  // For the exact and approximate methods.
  TrainingTable(const Table& values, Span<const uint32_t> categories, const Workers& workers);

  // For the histogram method on some rows of `whole`, whose values are `values`.
  TrainingTable(const Table& values, const TrainingTable& whole, Span<const RowId> rows,
                const Workers& workers);

  // Only to send down the trees of `like`.
  TrainingTable(const Table& values, const TrainingTable& like, const Workers& workers);

  // For the histogram method on so many rows that come in batches.
  TrainingTable(Batches batches, size_t rows, const Outline& outline, const Paging& paging,
                const Workers& workers);

  size_t rows() const { return rows_; }
  size_t features() const { return bins().cuts().size(); }

  // Null for a table that came in batches.
  const Table* values() const { return values_; }
  void visit_values(const std::function<void(const Table&)>& visit) const {
    values_ == nullptr ? batches_(visit) : visit(*values_);
  }

  const ColumnBlocks& blocks() const { return blocks_.value(); }

  // The first page, whose cuts and layout are those of all.
  const BinnedTable& bins() const { return pages_.front(); }
  const std::deque<BinnedTable>& pages() const { return pages_; }

  // Null if the one page is in memory.
  PageFiles* files() const { return files_.get(); }

 private:
  size_t rows_;
  const Table* values_ = nullptr;
  Batches batches_;
  std::optional<ColumnBlocks> blocks_;
  std::deque<BinnedTable> pages_;
  std::unique_ptr<PageFiles> files_;
};

}  // namespace gradwood
