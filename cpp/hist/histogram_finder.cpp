#include "hist/histogram_finder.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kStripeBins = 1536;

}  // namespace

// A node to add up from its rows, and perhaps its sibling to get by subtraction.
struct HistogramFinder::Job {
  static constexpr size_t kAdded = 0;
  static constexpr size_t kRemainder = 1;

  NodeId node = 0;
  size_t rows = 0;                          // in the page at hand
  std::array<const OpenLeaf*, 2> leaves{};  // null for one that needs no search
  std::array<Histogram, 2> histograms;
};

// One group of features of one job. Its bins are locked in stripes, so that several workers can
// drain their sums into it at once.
struct HistogramFinder::Block {
  static constexpr size_t kMostStripes = 8;
  struct Stripe {
    std::mutex mutex;
    bool is_begun = false;
  };

  Job* job = nullptr;
  size_t group = 0;
  std::array<Stripe, kMostStripes> stripes;
  std::atomic<size_t> rows_added{0};
  std::array<Split, 2> best;
};

struct HistogramFinder::Task {
  Block* block;
  Range rows;  // by position among the node's
};

HistogramFinder::HistogramFinder(const FinderContext& context, bool sums_positive)
    : table_(context.bins),
      gradients_(context.gradients),
      rows_(context.rows),
      params_(context.params),
      workers_(context.workers),
      sums_positive_(sums_positive),
      pool_(table_.layout().histogram_bins),
      accumulators_(workers_.each([&] { return Accumulator(table_); })),
      scanners_(workers_.each([&] { return Scanner(table_, params_); })) {}

void HistogramFinder::start(const Regulariser& regulariser, Span<const uint8_t> features) {
  regulariser_ = regulariser;
  pool_.restart({gradients_.units().counted, sums_positive_});
  const std::vector<Group>& groups = table_.layout().groups;
  const auto is_wanted = [&](FeatureId id) { return features.empty() || features[id] != 0; };
  groups_.clear();
  for (size_t index = 0; index < groups.size(); ++index) {
    const std::vector<FeatureId>& ids = groups[index].features;
    if (std::any_of(ids.begin(), ids.end(), is_wanted)) groups_.push_back(index);
  }
}

size_t HistogramFinder::batch_size() const {
  constexpr size_t kBatchBytes = size_t{16} << 20U;
  constexpr size_t kMostNodes = 256;
  return std::min(histograms_in(kBatchBytes), kMostNodes);
}

void HistogramFinder::divide(const Tree& tree, Span<const NodeId> parents) {
  rows_.divide(tree, parents);
  divided_.assign(parents.begin(), parents.end());
}

// Where the rows cannot be counted yet, their hessians serve. A sibling that is not open is too
// light for one.
bool HistogramFinder::is_smaller(NodeId node, NodeId sibling, Span<const OpenLeaf> theirs) {
  if (rows_.is_whole()) return rows_.whole().size(node) < rows_.whole().size(sibling);
  int64_t excess = 0;
  for (const OpenLeaf& leaf : theirs)
    excess += leaf.node == node ? leaf.sums.hess : -leaf.sums.hess;
  return excess < 0;
}

std::vector<HistogramFinder::Job> HistogramFinder::plan_jobs(const Tree& tree,
                                                             Span<const OpenLeaf> leaves) {
  std::vector<Job> jobs;
  jobs.reserve(leaves.size());
  const auto add_job = [&](NodeId node, const OpenLeaf* leaf) -> Job& {
    return jobs.emplace_back(Job{node, 0, {leaf, nullptr}, {pool_.acquire(), {}}});
  };
  for (const OpenLeaf* leaf = leaves.begin(); leaf != leaves.end();) {
    Histogram whole = pool_.take(leaf->parent);
    if (!whole.exists()) {
      add_job(leaf->node, leaf);
      ++leaf;
      continue;
    }
    const NodeId parent = leaf->parent;
    NodeId small = tree.nodes[parent].left;
    NodeId large = tree.nodes[parent].right();
    const bool has_both = leaf + 1 != leaves.end() && leaf[1].parent == parent;
    if (is_smaller(large, small, {leaf, has_both ? 2U : 1U})) std::swap(small, large);
    Job& job = add_job(small, nullptr);
    for (; leaf != leaves.end() && leaf->parent == parent; ++leaf) {
      job.leaves[leaf->node == small ? Job::kAdded : Job::kRemainder] = leaf;
    }
    job.histograms[Job::kRemainder] = std::move(whole);
  }
  for (const NodeId parent : divided_) pool_.release(pool_.take(parent));
  divided_.clear();
  return jobs;
}

std::vector<HistogramFinder::Task> HistogramFinder::plan_tasks(Span<Block> blocks,
                                                               size_t& cost) const {
  // Every task clears and drains all of a group's bins, so it must bring enough additions.
  constexpr size_t kAdditionsPerBin = 8;
  constexpr size_t kTasksPerWorker = 4;
  const auto group_of = [&](const Block& block) -> const Group& {
    return table_.layout().groups[block.group];
  };
  const auto additions = [&](const Block& block) {
    return block.job->rows * (1 + group_of(block).additions_per_row);
  };
  cost = 0;
  for (const Block& block : blocks) cost += additions(block) / 2 + 2 * group_of(block).bins.size();
  const size_t workers = workers_.count_for(cost);
  const size_t share = workers == 1 ? SIZE_MAX : 2 * cost / (workers * kTasksPerWorker);

  std::vector<Task> tasks;
  tasks.reserve(blocks.size());
  for (Block& block : blocks) {
    const size_t least = kAdditionsPerBin * group_of(block).bins.size();
    const size_t parts = std::min(1 + additions(block) / std::max(share, least), block.job->rows);
    for (size_t part = 0; part < parts; ++part)
      tasks.push_back({&block, piece(block.job->rows, parts, part)});
  }
  return tasks;
}

void HistogramFinder::run(const Task& task, const PagedRows::Page& page, size_t worker) {
  Block& block = *task.block;
  Job& job = *block.job;
  Accumulator& accumulator = accumulators_[worker];
  const Range bins = table_.layout().groups[block.group].bins;
  const size_t stripes = std::clamp<size_t>(bins.size() / kStripeBins, 1, Block::kMostStripes);
  const auto add = [&](Range positions, bool is_positive) {
    accumulator.add_up(page.bins, block.group, positions, gradients_);
    for (size_t turn = 0; turn < stripes; ++turn) {
      const size_t index = (worker + turn) % stripes;
      const Range own = piece(bins.size() / kBinAlignment, stripes, index);
      Block::Stripe& stripe = block.stripes[index];
      std::unique_lock lock(stripe.mutex, std::defer_lock);
      if (task.rows.size() < job.rows) lock.lock();
      accumulator.drain(
          block.group,
          {bins.begin + own.begin * kBinAlignment, bins.begin + own.end * kBinAlignment},
          gradients_, std::exchange(stripe.is_begun, true), is_positive,
          job.histograms[Job::kAdded]);
    }
  };
  for (size_t first = task.rows.begin; first < task.rows.end; first += kCellRows) {
    const size_t count = std::min(kCellRows, task.rows.end - first);
    page.rows.copy(job.node, {first, first + count}, accumulator.room_for(count));
    const size_t positives =
        sums_positive_ ? accumulator.bring_positive_forward(count, gradients_) : 0;
    if (sums_positive_) add({0, positives}, true);
    if (positives < count) add({positives, count}, false);
  }
  const size_t added = block.rows_added += task.rows.size();
  if (rows_.is_whole() && added == job.rows) finish(block, worker);
}

// A sparse table's rare features are one large group, whose scan idle workers help with.
void HistogramFinder::finish(Block& block, size_t worker) {
  Job& job = *block.job;
  const Group& group = table_.layout().groups[block.group];
  if (job.leaves[Job::kRemainder] != nullptr) {
    dispatch([&](auto) {
      job.histograms[Job::kRemainder].subtract(job.histograms[Job::kAdded], group.bins);
    });
  }
  const Span<const FeatureId> features = features_to_scan(block.group);
  const size_t parts = std::min(workers_.count_for(group.bins.size()), features.size());
  for (const size_t side : {Job::kAdded, Job::kRemainder}) {
    if (job.leaves[side] == nullptr) continue;
    const auto scan = [&](Range own, size_t scanner) {
      return scanners_[scanner].scan(*regulariser_, *job.leaves[side],
                                     features.slice(own.begin, own.size()), job.histograms[side]);
    };
    if (parts <= 1) {
      block.best[side] = scan({0, features.size()}, worker);
      continue;
    }
    std::vector<Split> found(parts);
    workers_.for_each(parts, SIZE_MAX, [&](size_t part, size_t helper) {
      found[part] = scan(piece(features.size(), parts, part), helper);
    });
    for (Split& each : found) block.best[side].improve(each);
  }
}

// All of each block's sums travel in one message.
void HistogramFinder::add_peers(Span<Block> blocks) {
  std::vector<Span<int64_t>> parts;
  for (Block& block : blocks) {
    for (const Span<int64_t> part :
         block.job->histograms[Job::kAdded].sums_in(table_.layout().groups[block.group].bins)) {
      if (!block.stripes[0].is_begun) std::fill(part.begin(), part.end(), 0);
      parts.push_back(part);
    }
  }
  if (workers_.peers().is_alone()) return;
  message_.clear();
  for (const Span<int64_t> part : parts) message_.insert(message_.end(), part.begin(), part.end());
  workers_.peers().add_up(message_);
  const int64_t* next = message_.data();
  for (const Span<int64_t> part : parts) {
    std::copy_n(next, part.size(), part.data());
    next += part.size();
  }
}

// Leaves each block with its best splits.
void HistogramFinder::add_up(const Tree& tree, Span<Job> jobs, Span<Block> blocks) {
  rows_.visit_pages(tree, [&](const PagedRows::Page& page) {
    gradients_.turn_to({page.first_row, page.first_row + page.bins.rows()}, workers_);
    for (Job& job : jobs) job.rows = page.rows.size(job.node);
    size_t cost = 0;
    const std::vector<Task> tasks = plan_tasks(blocks, cost);
    workers_.for_each(tasks.size(), cost,
                      [&](size_t index, size_t worker) { run(tasks[index], page, worker); });
  });
  if (rows_.is_whole()) return;
  add_peers(blocks);
  workers_.for_each(blocks.size(), 4 * jobs.size() * table_.layout().histogram_bins,
                    [&](size_t index, size_t worker) { finish(blocks[index], worker); });
}

std::vector<Split> HistogramFinder::find(const Tree& tree, Span<const OpenLeaf> leaves) {
  std::vector<Job> jobs = plan_jobs(tree, leaves);
  std::vector<Block> blocks(jobs.size() * groups_.size());
  for (size_t i = 0; i < blocks.size(); ++i) {
    blocks[i].job = &jobs[i % jobs.size()];
    blocks[i].group = groups_[i / jobs.size()];
  }
  if (!blocks.empty()) add_up(tree, jobs, blocks);

  std::vector<Split> splits(leaves.size());
  std::vector<Histogram*> histograms(leaves.size());
  for (const size_t side : {Job::kAdded, Job::kRemainder}) {
    for (size_t index = 0; index < jobs.size(); ++index) {
      if (jobs[index].leaves[side] == nullptr) continue;
      const auto leaf = static_cast<size_t>(jobs[index].leaves[side] - leaves.data());
      histograms[leaf] = &jobs[index].histograms[side];
      for (size_t block = index; block < blocks.size(); block += jobs.size())
        splits[leaf].improve(blocks[block].best[side]);
    }
  }
  if (!leaves.empty()) refine(leaves, histograms, splits);

  for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    if (leaves[leaf].is_last || !splits[leaf].exists()) continue;
    pool_.hold(leaves[leaf].node, std::exchange(*histograms[leaf], {}));
  }
  for (Job& job : jobs) {
    for (Histogram& histogram : job.histograms) pool_.release(std::move(histogram));
  }
  return splits;
}

}  // namespace gradwood
