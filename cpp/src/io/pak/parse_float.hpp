#pragma once

#include <charconv>
#include <version>

#ifndef __cpp_lib_to_chars
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>
#include <type_traits>
#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif
#endif

namespace somforge::pak {

// std::from_chars for float and double. libc++ lacks those overloads before LLVM 20 and macOS 26,
// so there the same contract is implemented with strtod_l.
template <class T>
std::from_chars_result parse_float(const char* first, const char* last, T& value) {
#ifdef __cpp_lib_to_chars
  return std::from_chars(first, last, value);
#else
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  // Unlike from_chars, strtod accepts a leading '+' and hexadecimal numbers.
  std::string text(first, last);
  text = text.substr(0, text.starts_with('+') ? 0 : text.find_first_of("xX"));
  char* end = nullptr;
  errno = 0;
  const T result = std::is_same_v<T, float> ? strtof_l(text.c_str(), &end, c_locale)
                                            : strtod_l(text.c_str(), &end, c_locale);
  const char* const parsed_end = first + (end - text.c_str());
  if (parsed_end == first) return {first, std::errc::invalid_argument};
  // A subnormal result also sets ERANGE, but is valid.
  if (errno == ERANGE && (result == 0 || std::isinf(result)))
    return {parsed_end, std::errc::result_out_of_range};
  value = result;
  return {parsed_end, std::errc()};
#endif
}

}  // namespace somforge::pak
