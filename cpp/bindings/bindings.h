// What the parts of the Python module share. They translate, and do no work of their own.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <vector>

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

// An engine value with the Python objects whose memory it reads.
template <class T>
struct Borrowing {
  T value;
  py::object owners;
};

// Workers for a call that releases the GIL, and that Ctrl-C can stop.
Workers interruptible_workers(size_t threads);

void bind_data(py::module_& module);
void bind_model(py::module_& module);
void bind_training(py::module_& module);

}  // namespace gradwood
