// Which rows have reached which node. The rows are dealt into shards of consecutive ids, and within
// a shard each node is a range of one array. So workers divide a node without exchanging any rows,
// and a node's rows stay in ascending order.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "binning/binned_table.h"
#include "core/buffer.h"
#include "core/span.h"
#include "core/workers.h"
#include "hist/route.h"
#include "model/tree.h"

namespace gradwood {

class RowPartition {
 public:
  // `table` has the bins of `values`, which are read only for a threshold that is not a cut. A
  // partition borrows the scratch space of one that it is `like`, which must be no smaller.
  RowPartition(const Table* values, const BinnedTable& table, const Workers& workers,
               const RowPartition* like = nullptr);

  // Puts in the root the rows whose mark is `wanted`, or all rows if there are no marks.
  void reset(Span<const uint8_t> marks, uint8_t wanted);

  // Sends the rows of each parent, in turn, to its children.
  void divide(const Tree& tree, Span<const NodeId> parents);

  // For each row in the partition, sets labels[row] to its leaf, or to that leaf's label if any.
  void label_rows(const Tree& tree, Span<const NodeId> leaf_labels, NodeId* labels) const;

  // Marks each node's rows with its position plus 1, or clears those marks again.
  void mark_rows(Span<const NodeId> nodes, bool clears, uint8_t* marks) const;

  size_t size(NodeId node) const { return sizes_[node]; }

  // Copies some of a node's rows, by their position among its rows.
  void copy(NodeId node, Range positions, RowId* out) const;

 private:
  struct Positions {
    RowId begin = 0;
    RowId end = 0;
  };
  struct alignas(kCacheLine) Shard {
    Range ids;
    std::vector<Positions> nodes;  // in rows_
  };

  size_t count_rows(NodeId node) const;
  size_t separate(const Node& node, const Route& route, const Shard& shard, Span<RowId> rows,
                  RowId* spare);

  const Table* values_;
  const BinnedTable& table_;
  const Workers& workers_;
  std::vector<Shard> shards_;
  std::vector<size_t> sizes_;  // of each node
  std::vector<Route> routes_;  // of the nodes being divided
  Buffer<RowId> rows_;
  Buffer<uint8_t> listed_;  // a listed feature's column, all zero between uses
  std::shared_ptr<std::vector<Buffer<RowId>>> spares_;  // for each worker
};

}  // namespace gradwood
