#pragma once

// Test support: assertions that abort the program, and generated data.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "somforge/somforge.hpp"

#define CHECK(...) testing::check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
// Asserts that the expression throws std::invalid_argument with `text` in its message.
#define CHECK_THROWS(text, ...) \
  CHECK(testing::throws_invalid_argument(text, [&] { (void)(__VA_ARGS__); }))

namespace testing {

using somforge::Index;

inline void check(bool condition, const char* text, const char* file, int line) {
  if (condition) return;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
  std::abort();
}

template <class Call>
bool throws_invalid_argument(std::string_view text, Call call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return std::string_view(error.what()).find(text) != std::string_view::npos;
  }
  return false;
}

inline bool is_close(double a, double b, double tolerance = 1e-12) {
  return std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b));
}

// Owns the values that a Rows views.
template <class T>
struct Table {
  Index features;
  std::vector<T> values;

  [[nodiscard]] Index count() const { return static_cast<Index>(values.size()) / features; }
  [[nodiscard]] somforge::Rows rows() const {
    return somforge::Rows::of(values.data(), count(), features);
  }
};

// Generates noisy points on a curved 2-D surface.
template <class T>
Table<T> make_surface(Index count, Index feature_count, unsigned seed = 0) {
  std::mt19937 engine(seed);
  const auto draw_uniform = [&] { return static_cast<double>(engine()) / std::mt19937::max(); };
  Table<T> table{feature_count, {}};
  for (Index row = 0; row < count; ++row) {
    const double u = draw_uniform();
    const double v = draw_uniform();
    for (Index j = 0; j < feature_count; ++j) {
      const auto phase = static_cast<double>(j);
      const double projection = (u * std::cos(phase)) + (v * std::sin(phase));
      table.values.push_back(static_cast<T>(std::sin(projection) + (0.01 * draw_uniform())));
    }
  }
  return table;
}

template <class T>
std::vector<T> copy_codebook(const somforge::Map& map) {
  const auto* values = static_cast<const T*>(map.codebook().values);
  return {values, values + (map.units() * map.features())};
}

}  // namespace testing
