// A value that is made when first wanted. It takes no lock, and so is safe across a fork too:
// threads that race each make one, and all use the first.
#pragma once

#include <atomic>
#include <memory>

namespace gradwood {

template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class... Arguments>
  const T& get(const Arguments&... arguments) const {
    const T* known = value_.load();
    if (known != nullptr) return *known;
    auto made = std::make_unique<const T>(arguments...);
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace gradwood
