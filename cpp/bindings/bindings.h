// What the parts of the Python module share. They translate, and do no work of their own.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/planes.h"
#include "core/span.h"
#include "core/workers.h"

namespace gradwood {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
Span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

template <class T>
Span<const T> view(const std::optional<Array<T>>& array) {
  return array ? view(*array) : Span<const T>();
}

// An array to write to. As an argument it needs noconvert(), lest a copy be written to.
template <class T>
using Writable = py::array_t<T, py::array::c_style>;

template <class T>
Span<T> in_place(Writable<T>& array) {
  return {array.mutable_data(), static_cast<size_t>(array.size())};
}

// A copy with one row for each output.
inline Array<double> to_array(const Planes<double>& planes) {
  Array<double> array({planes.outputs(), planes.rows()});
  for (size_t output = 0; output < planes.outputs(); ++output) {
    std::copy_n(planes[output], planes.rows(), array.mutable_data() + output * planes.rows());
  }
  return array;
}

inline Array<double> to_array(const std::vector<double>& values) {
  return Array<double>(static_cast<py::ssize_t>(values.size()), values.data());
}

using WithoutGil = py::call_guard<py::gil_scoped_release>;

// An engine value with the Python objects whose memory it reads.
template <class T>
struct Borrowing {
  T value;
  py::object owners;
};

// Workers for a call that releases the GIL, and that Ctrl-C can stop.
Workers interruptible_workers(size_t threads);

void bind_data(py::module_& module);
void bind_batches(py::module_& module);
void bind_forest(py::module_& module);
void bind_derived(py::module_& module);
void bind_model(py::module_& module);
void bind_objective(py::module_& module);
void bind_target_encoder(py::module_& module);
void bind_training(py::module_& module);
void bind_optim(py::module_& module);
void bind_descent(py::module_& module);

}  // namespace gradwood
