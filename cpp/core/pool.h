// Large scratch space that tasks borrow. There are only as many as have been in use at once.
#pragma once

#include <list>
#include <mutex>

namespace gradwood {

template <class Item>
class Pool {
 public:
  // Calls use(item), on one that is made from the arguments if none is free.
  template <class Use, class... Arguments>
  void lend(const Use& use, const Arguments&... arguments) {
    std::list<Item> borrowed;
    if (const std::scoped_lock lock(mutex_); !free_.empty())
      borrowed.splice(borrowed.begin(), free_, free_.begin());
    use(borrowed.empty() ? borrowed.emplace_back(arguments...) : borrowed.front());
    const std::scoped_lock lock(mutex_);
    free_.splice(free_.begin(), borrowed);
  }

 private:
  std::mutex mutex_;
  std::list<Item> free_;
};

}  // namespace gradwood
