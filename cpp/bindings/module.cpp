#include <chrono>

#include "bindings/bindings.h"
#include "core/cpu_quota.h"
#include "simd/isa.h"

namespace gradwood {

Workers interruptible_workers(size_t threads) {
  using Clock = std::chrono::steady_clock;
  return Workers(threads, [last = Clock::now()]() mutable {
    // Waiting for the GIL can take milliseconds when other Python threads are busy.
    if (Clock::now() - last < std::chrono::milliseconds(100)) return;
    const py::gil_scoped_acquire gil;
    last = Clock::now();
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
}

}  // namespace gradwood

PYBIND11_MODULE(_core, module) {
  using namespace gradwood;
  module.attr("version") = GRADWOOD_VERSION;
  module.attr("openmp") = built_with_openmp();
  module.def("default_threads", [] { return Workers(0).count(); });
  module.def("cpu_quota", cpu_quota);
  module.def("active_isa", [] { return isa_name(active_isa()); });
  module.def("supported_isas", [] {
    py::list names;
    for (const Isa isa : supported_isas()) names.append(isa_name(isa));
    return names;
  });
  bind_data(module);
  bind_batches(module);
  bind_forest(module);
  bind_model(module);
  bind_objective(module);
  bind_derived(module);
  bind_target_encoder(module);
  bind_training(module);
  bind_optim(module);
  bind_descent(module);
}
