#include <array>
#include <charconv>
#include <cmath>

#include "data/row_conversion.hpp"
#include "io/pak/tokens.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "somforge/pak.hpp"

namespace somforge::pak {
namespace {

constexpr Index kPakMaxLineLength = 9999;
constexpr Index kPakMaxHeaderValue = 32767;

// Appends the shortest representation that round-trips as T.
template <class T>
void append_number(std::string& text, T value) {
  std::array<char, 32> digits{};
  text.append(digits.data(),
              std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

template <class T>
void append_values(std::string& text, const T* row, Index feature_count,
                   const std::string& missing) {
  for (Index j = 0; j < feature_count; ++j) {
    if (j > 0) text += ' ';
    if (std::isnan(row[j])) {
      text += missing;
      continue;
    }
    const std::size_t start = text.size();
    append_number(text, row[j]);
    if (std::string_view(text).substr(start) == missing) {
      text.insert(start + (std::signbit(row[j]) ? 1 : 0), 1,
                  '0');  // A leading 0 distinguishes the number from the missing-value token.
    }
  }
}

void append_weight(std::string& text, double weight, Index row) {
  if (weight == 1) return;
  if (!std::isfinite(weight) || weight <= 0) {
    throw_invalid_argument("row ", row, " has weight ", weight,
                           ", and the format holds only positive weights");
  }
  append_number(text.append(" ").append(kWeightPrefix), weight);
}

void append_fixed(std::string& text, const Index* coordinates, Index row) {
  if (coordinates[0] == -1 && coordinates[1] == -1) return;
  if (std::min(coordinates[0], coordinates[1]) < 0 ||
      std::max(coordinates[0], coordinates[1]) >= Grid::kMaxUnits) {
    throw_invalid_argument("row ", row, " is fixed at ", coordinates[0], ",", coordinates[1],
                           ", which is outside the range of any grid");
  }
  append_number(text.append(" ").append(kFixedPrefix), coordinates[0]);
  append_number(text.append(","), coordinates[1]);
}

void check_label(std::string_view label) {
  const char* problem = nullptr;
  if (!is_token(label)) problem = "a label is one word, with no space or control character";
  if (label.starts_with(kWeightPrefix) || label.starts_with(kFixedPrefix))
    problem = "it reads as a qualifier";
  if (std::ssize(label) > kMaxLabelBytes) problem = "it is too long";
  if (problem != nullptr)
    throw_invalid_argument("the SOM_PAK format cannot hold the label ", quote_token(label), ": ",
                           problem);
}

std::string format_grid_fields(const Grid& grid, Kind kind) {
  if (grid.wrap()) throw_invalid_argument("the SOM_PAK format cannot hold a torus (wrap=True)");
  if (grid.lattice() == Lattice::kRect && !grid.diagonals()) {
    throw_invalid_argument("the SOM_PAK format cannot hold a grid with diagonals=False");
  }
  return (grid.lattice() == Lattice::kHex ? " hexa " : " rect ") + std::to_string(grid.cols()) +
         " " + std::to_string(grid.rows()) + (kind == Kind::kBubbleMap ? " bubble" : " gaussian");
}

}  // namespace

Writer::Writer(const std::vector<std::vector<std::string>>& label_lists, std::string missing)
    : missing_(std::move(missing)) {
  check_missing_token(missing_);
  for (const std::vector<std::string>& list : label_lists) {
    std::string& text = label_texts_.emplace_back();
    for (const std::string& label : list) {
      check_label(label);
      text.append(" ").append(label);
    }
  }
}

void Writer::end_line(std::string& text, std::size_t start, Index features) {
  const auto length = static_cast<Index>(text.size() - start);
  if (length > max_line_bytes(features)) {
    throw_invalid_argument("a line of ", length, " bytes exceeds the limit of ",
                           max_line_bytes(features));
  }
  if (length >= kPakMaxLineLength) suits_originals_ = false;
  text += '\n';
}

std::string Writer::head(const Header& header, const Rows& rows,
                         const std::vector<std::string>& comments) {
  if (rows.features < 1 || rows.features > kMaxFeatures) {
    throw_invalid_argument("the format holds 1 to ", kMaxFeatures, " features, not ",
                           rows.features);
  }
  std::string text = std::to_string(rows.features);
  Index max_header_value = rows.features;
  if (header.kind == Kind::kLvq) {
    text += " lvq";
  } else if (header.kind != Kind::kData) {
    if (!header.grid) throw_invalid_argument("header.grid must be set for a map");
    text += format_grid_fields(*header.grid, header.kind);
    max_header_value = std::max({max_header_value, header.grid->rows(), header.grid->cols()});
  }
  if (max_header_value > kPakMaxHeaderValue) suits_originals_ = false;
  text += '\n';
  for (const std::string& comment : comments) {
    if (comment.find_first_of("\r\n") != std::string::npos) {
      throw_invalid_argument("the comment ", quote_token(comment), " has more than one line");
    }
    if (comment == kFloat32Comment) continue;
    const std::size_t start = text.size();
    end_line(text.append("#").append(comment), start, rows.features);
  }
  if (rows.precision() == Precision::kFloat32) text.append("#").append(kFloat32Comment) += '\n';
  return text;
}

std::string Writer::lines(const Rows& rows, const Extras& extras) {
  std::string text;
  with_precision(rows.precision(), [&]<class T>(T) {
    Buffer<T> conversion_buffer;
    const T* values = get_contiguous_rows(rows, conversion_buffer);
    check_values(values, rows.count, rows.features, rows.first_row, "the table");
    for (Index row = 0; row < rows.count; ++row) {
      const std::size_t start = text.size();
      append_values(text, values + (row * rows.features), rows.features, missing_);
      if (extras.labels != nullptr) text += label_texts_.at(extras.labels[row]);
      append_weight(text, rows.weight(row), rows.first_row + row);
      if (extras.fixed != nullptr) append_fixed(text, &extras.fixed[2 * row], rows.first_row + row);
      end_line(text, start, rows.features);
    }
  });
  return text;
}

}  // namespace somforge::pak
