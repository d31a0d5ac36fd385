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

  PagedRows(const TrainingTable& table, const Workers& workers)
      : workers_(workers),
        is_whole_(table.files() == nullptr && workers.peers().is_alone()),
        files_(table.files()) {
    size_t first_row = 0;
    for (const BinnedTable& bins : table.pages()) {
      const RowPartition* like = pages_.empty() ? nullptr : &pages_.front().rows;
      pages_.push_back({first_row, bins, {table.values(), bins, workers, like}});
      first_row += bins.rows();
    }
  }

  // Of one page in memory.
  PagedRows(const Table& values, const BinnedTable& bins, const Workers& workers)
      : workers_(workers) {
    pages_.push_back({0, bins, {&values, bins, workers}});
  }

  // Whether every row of the training is at hand, and so in whole().
  bool is_whole() const { return is_whole_; }
  RowPartition& whole() { return pages_.front().rows; }

  // As for a RowPartition. The tree may grow between the calls.
  void reset(Span<const uint8_t> marks, uint8_t wanted) {
    undivided_.clear();
    for (Page& page : pages_)
      page.rows.reset(marks.empty() ? marks : marks.slice(page.first_row, page.bins.rows()),
                      wanted);
  }

  void divide(const Tree& tree, Span<const NodeId> parents) {
    if (files_ == nullptr) return whole().divide(tree, parents);
    undivided_.insert(undivided_.end(), parents.begin(), parents.end());
  }

  void label_rows(const Tree& tree, Span<const NodeId> leaf_labels, NodeId* labels) {
    visit_pages(tree, [&](const Page& page) {
      page.rows.label_rows(tree, leaf_labels, labels + page.first_row);
    });
  }

  // Starts afresh, and sets the leaf of each row but those that are marked as `skipped`.
  void find_leaves(const Tree& tree, NodeId* leaves, Span<const uint8_t> skipped = {}) {
    reset(skipped, 0);
    std::vector<NodeId> parents;
    for (NodeId id = 0; id < tree.nodes.size(); ++id) {
      if (!tree.nodes[id].is_leaf()) parents.push_back(id);
    }
    divide(tree, parents);
    label_rows(tree, {}, leaves);
  }

  void visit_pages(const Tree& tree, const std::function<void(const Page&)>& visit) {
    if (files_ == nullptr) return visit(pages_.front());
    files_->visit_all(workers_, [&](size_t index) {
      if (!undivided_.empty()) pages_[index].rows.divide(tree, undivided_);
      visit(pages_[index]);
    });
    undivided_.clear();
  }

 private:
  const Workers& workers_;
  bool is_whole_ = true;
  PageFiles* files_ = nullptr;
  std::deque<Page> pages_;
  std::vector<NodeId> undivided_;
};

}  // namespace gradwood
