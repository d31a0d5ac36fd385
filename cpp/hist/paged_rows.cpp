#include "hist/paged_rows.h"

namespace gradwood {

PagedRows::PagedRows(const TrainingTable& table, const Workers& workers)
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

PagedRows::PagedRows(const Table& values, const BinnedTable& bins, const Workers& workers)
    : workers_(workers) {
  pages_.push_back({0, bins, {&values, bins, workers}});
}

void PagedRows::reset(Span<const uint8_t> marks, uint8_t wanted) {
  undivided_.clear();
  for (Page& page : pages_)
    page.rows.reset(marks.empty() ? marks : marks.slice(page.first_row, page.bins.rows()), wanted);
}

void PagedRows::divide(const Tree& tree, Span<const NodeId> parents) {
  if (files_ == nullptr) return whole().divide(tree, parents);
  undivided_.insert(undivided_.end(), parents.begin(), parents.end());
}

void PagedRows::find_leaves(const Tree& tree, NodeId* leaves, Span<const uint8_t> skipped) {
  reset(skipped, 0);
  std::vector<NodeId> parents;
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    if (!tree.nodes[id].is_leaf()) parents.push_back(id);
  }
  divide(tree, parents);
  label_rows(tree, {}, leaves);
}

void PagedRows::visit_pages(const Tree& tree, const std::function<void(const Page&)>& visit) {
  if (files_ == nullptr) return visit(pages_.front());
  files_->visit_all(workers_, [&](size_t index) {
    if (!undivided_.empty()) pages_[index].rows.divide(tree, undivided_);
    visit(pages_[index]);
  });
  undivided_.clear();
}

void PagedRows::label_rows(const Tree& tree, Span<const NodeId> leaf_labels, NodeId* labels) {
  visit_pages(tree, [&](const Page& page) {
    page.rows.label_rows(tree, leaf_labels, labels + page.first_row);
  });
}

}  // namespace gradwood
