#include "binning/training_table.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace gradwood {
namespace {

// A page must bring many more rows than its histograms have bins for each feature. So a row counts
// for at most kMostWidth bytes, and a wide table's pages are larger than `page_bytes`.
size_t page_rows(const Layout& layout, size_t page_bytes) {
  constexpr size_t kBytesPerEntry = 9;
  constexpr size_t kMostWidth = 64;
  size_t width = 0;
  for (const Group& group : layout.groups) {
    if (group.storage == Storage::kBytes) width += row_width(group.slots.size());
    if (group.storage == Storage::kWords) width += sizeof(uint32_t);
    if (group.storage == Storage::kList) width += kBytesPerEntry * group.additions_per_row;
  }
  return 1 + page_bytes / std::clamp<size_t>(width, kMaxGroupSlots, kMostWidth);
}

}  // namespace

TrainingTable::TrainingTable(const Table& values, Span<const double> weights,
                             Span<const uint32_t> categories, uint32_t max_bin,
                             const Workers& workers)
    : rows_(values.rows()), values_(&values) {
  pages_.emplace_back(values, weights, categories, max_bin, workers);
}

TrainingTable::TrainingTable(const Table& values, Span<const uint32_t> categories,
                             const Workers& workers)
    : rows_(values.rows()), values_(&values), blocks_(std::in_place, values, categories, workers) {
  pages_.emplace_back(values, blocks_->cuts(), blocks_->stats(), workers, &*blocks_);
}

TrainingTable::TrainingTable(const Table& values, const TrainingTable& whole,
                             Span<const RowId> rows, const Workers& workers)
    : rows_(values.rows()), values_(&values) {
  pages_.emplace_back(whole.bins(), rows, workers);
}

TrainingTable::TrainingTable(const Table& values, const TrainingTable& like, const Workers& workers)
    : rows_(values.rows()), values_(&values) {
  pages_.emplace_back(values, like.bins(), workers);
}

TrainingTable::TrainingTable(Batches batches, size_t rows, const Outline& outline,
                             const Paging& paging, const Workers& workers)
    : rows_(rows), batches_(std::move(batches)) {
  if (rows > kMaxRows) fail("a process takes at most ", kMaxRows, " rows, but got ", rows);
  if (!paging.folder.empty()) files_ = std::make_unique<PageFiles>(paging.folder);
  const auto cuts = std::make_shared<const Cuts>(outline.cuts);
  std::optional<Layout> layout;
  size_t done = 0;
  batches_([&](const Table& batch) {
    if (batch.rows() > rows - done || batch.features() != cuts->size())
      fail("the batches have more rows or other columns than before");
    if (!layout) layout = plan_layout(batch, outline.rows, *cuts, outline.stats);
    for (size_t first = 0; first < batch.rows();) {
      if (pages_.empty() || pages_.back().filled() == pages_.back().rows()) {
        const size_t most = files_ ? page_rows(*layout, paging.page_bytes) : rows;
        pages_.emplace_back(std::min(most, rows - done), cuts, *layout);
      }
      BinnedTable& page = pages_.back();
      const size_t count = std::min(batch.rows() - first, page.rows() - page.filled());
      page.append(batch, {first, first + count}, workers);
      first += count;
      done += count;
      if (page.filled() < page.rows()) continue;
      page.finish(workers);
      if (files_) files_->store(page.compact());
    }
  });
  if (done < rows || rows == 0) fail("the batches have fewer rows than before");
  if (files_) return_free_memory();
}

}  // namespace gradwood
