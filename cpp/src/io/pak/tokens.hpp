#pragma once

// Token rules shared by the reader and the writer.

#include <algorithm>
#include <string>
#include <string_view>

#include "data/validation.hpp"

namespace somforge::pak {

inline constexpr std::string_view kWeightPrefix = "weight=";
inline constexpr std::string_view kFixedPrefix = "fixed=";
// Nine digits round-trip a float only if the reader parses them as float32.
inline constexpr std::string_view kFloat32Comment = " precision: float32";

constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

inline bool is_token(std::string_view text) {
  return !text.empty() &&
         std::none_of(text.begin(), text.end(), [](char c) { return c == ' ' || is_control(c); });
}

// Quotes user input for an error message: truncated, with non-printable and non-ASCII bytes
// escaped.
inline std::string quote_token(std::string_view token) {
  constexpr std::size_t kMaxLength = 40;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "'";
  for (const char c : token.substr(0, kMaxLength)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~') {
      text += c;
    } else {
      text += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return text + (token.size() > kMaxLength ? "...'" : "'");
}

inline void check_missing_token(std::string_view token) {
  if (!is_token(token) || token.starts_with('#')) {
    throw_invalid_argument(
        "the missing-value token must be one word that does not start with '#', not ",
        quote_token(token));
  }
}

}  // namespace somforge::pak
