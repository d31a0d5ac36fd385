// The engine's one error type. A message gives the value, the rule and the fix.
#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>

namespace gradwood {

class InvalidInput : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream message;
  message.imbue(std::locale::classic());
  (message << ... << parts);
  throw InvalidInput(message.str());
}

}  // namespace gradwood
