// Which of this process's rows have reached which node, with a RowPartition for each page. Reading
// a page is dear, so its rows are divided only when it is next visited.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "binning/training_table.h"
#include "hist/row_partition.h"

namespace gradwood {

class PagedRows {
 public:
  struct Page {
    size_t first_row;
    const BinnedTable& bins;
    RowPartition rows;
  };

  PagedRows(const TrainingTable& table, const Workers& workers);

  // Of one page in memory.
  PagedRows(const Table& values, const BinnedTable& bins, const Workers& workers);

  // Whether every row of the training is at hand, and so in whole().
  bool is_whole() const { return is_whole_; }
  RowPartition& whole() { return pages_.front().rows; }

  // As for a RowPartition. The tree may grow between the calls.
  void reset(Span<const uint8_t> marks, uint8_t wanted);
  void divide(const Tree& tree, Span<const NodeId> parents);
  void label_rows(const Tree& tree, Span<const NodeId> leaf_labels, NodeId* labels);

  // Starts afresh, and sets the leaf of each row but those that are marked as `skipped`.
  void find_leaves(const Tree& tree, NodeId* leaves, Span<const uint8_t> skipped = {});

  void visit_pages(const Tree& tree, const std::function<void(const Page&)>& visit);

 private:
  const Workers& workers_;
  bool is_whole_ = true;
  PageFiles* files_ = nullptr;
  std::deque<Page> pages_;
  std::vector<NodeId> undivided_;
};

}  // namespace gradwood
