#pragma once

#include <sstream>
#include <stdexcept>

namespace somforge {

// Throws std::invalid_argument with the concatenation of `parts` as its message.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void throw_invalid_argument(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

}  // namespace somforge
