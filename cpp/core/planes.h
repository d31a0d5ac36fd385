// A matrix kept as one array for each output, so that a pass over one output's rows is contiguous.
#pragma once

#include <cstddef>

#include "core/buffer.h"

namespace gradwood {

template <class T>
class Planes {
 public:
  Planes() = default;
  Planes(size_t outputs, size_t rows)
      : outputs_(outputs),
        rows_(rows),
        stride_(staggered_stride<T>(rows)),
        values_(outputs * stride_) {}

  size_t outputs() const { return outputs_; }
  size_t rows() const { return rows_; }
  size_t stride() const { return stride_; }
  T* operator[](size_t output) { return values_.data() + output * stride_; }
  const T* operator[](size_t output) const { return values_.data() + output * stride_; }

  // Copies the first rows, each with all its outputs side by side.
  void copy_by_row(size_t count, T* out) const {
    for (size_t output = 0; output < outputs_; ++output) {
      for (size_t i = 0; i < count; ++i) out[i * outputs_ + output] = (*this)[output][i];
    }
  }

 private:
  size_t outputs_ = 0;
  size_t rows_ = 0;
  size_t stride_ = 0;
  Buffer<T> values_;
};

}  // namespace gradwood
